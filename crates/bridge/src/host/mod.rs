//! The bridge's only view of dsh: typed calls out, and [`HostEvent`]s in.
//! Each call is answered by the function of the same name in the JavaScript shim.

pub mod agents;
mod event;
pub(crate) mod questions;
pub mod sessions;

use std::{fmt::Display, sync::Arc, time::Duration};

pub use event::{EndReason, HostEvent, TodoItem, TodoStatus, Usage};
use serde::{Serialize, de::DeserializeOwned};

/// Carries one call, as JSON text, to the shim and its answer back.
#[async_trait::async_trait]
pub trait Port: Send + Sync {
    async fn call(&self, name: &'static str, request: String) -> Result<String, String>;
}

pub trait Call: Serialize + Send {
    const NAME: &'static str;
    const DEADLINE: Duration = Duration::from_secs(30);
    type Reply: DeserializeOwned;
}

/// Names the shim function that answers a request type, and the type of its answer.
macro_rules! host_call {
    ($request:ty, $name:literal -> $reply:ty) => {
        impl $crate::host::Call for $request {
            const NAME: &'static str = $name;
            type Reply = $reply;
        }
    };
}
pub(crate) use host_call;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{cause} ({call})")]
pub struct HostError {
    pub call: &'static str,
    pub cause: String,
}

impl HostError {
    fn logged(call: &'static str, cause: &dyn Display) -> Self {
        let error = Self { call, cause: cause.to_string() };
        tracing::warn!(%error, "dsh call");
        error
    }
}

#[derive(Clone)]
pub struct Host(pub Arc<dyn Port>);

impl Host {
    pub async fn call<C: Call>(&self, request: C) -> Result<C::Reply, HostError> {
        let request = serde_json::to_string(&request).map_err(|cause| HostError::logged(C::NAME, &cause))?;
        let answer = self.exchange(C::NAME, request, C::DEADLINE).await?;
        serde_json::from_str(&answer).map_err(|cause| HostError::logged(C::NAME, &cause))
    }

    async fn exchange(&self, name: &'static str, request: String, deadline: Duration) -> Result<String, HostError> {
        let late = |_| Err(format!("dsh did not answer within {deadline:?}"));
        let answer = tokio::time::timeout(deadline, self.0.call(name, request)).await.unwrap_or_else(late);
        answer.map_err(|cause| HostError::logged(name, &cause))
    }
}
