//! The shim's calls into Rust that need an answer, such as "may this tool run?".

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};
use serde::{Serialize, de::DeserializeOwned};

use crate::core::Core;

/// JSON text, or a message for the shim to throw.
pub type Answer = BoxFuture<'static, Result<String, String>>;

pub struct Question {
    pub name: &'static str,
    /// Runs on dsh's event loop, in order with the events. Only the future that it returns may wait.
    pub answer: fn(Arc<Core>, &str) -> Answer,
}

/// Wraps a typed function as a [`Question::answer`].
pub fn typed<Q, A, F>(request: &str, answer: impl FnOnce(Q) -> F) -> Answer
where
    Q: DeserializeOwned,
    A: Serialize,
    F: Future<Output = A> + Send + 'static,
{
    let answering = serde_json::from_str(request).map(answer);
    async move { serde_json::to_string(&answering?.await) }.map(|json| json.map_err(|cause| cause.to_string())).boxed()
}
