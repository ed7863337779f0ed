//! Everything that we send to Lark, in two lanes.
//!
//! Progress is disposable: a running turn's card gets only the newest state, at the chat's [`Pace`].
//! Answers and notices are stored first, never wait for progress, and are retried or degraded until they arrive,
//! across restarts too. Each conversation has lanes of its own, so one chat's trouble never delays another.

mod answer;
mod backoff;
mod comment;
mod continued;
mod fallback;
mod notices;
mod pace;
mod progress;
mod reply;
mod sending;
mod sheets;

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    ops::Deref,
    sync::Arc,
    time::Duration,
};

pub use backoff::Backoff;
use lark::{ChatId, Client, ErrorKind, MessageId};
pub use pace::Pace;
pub use reply::{Reply, ReplyHead};

use crate::{core::Core, lanes::Lanes, quota::Quota, secrets::Secrets, store::Store, tasks::Tasks};

/// A reaction that would come later than this says nothing that the card has not.
const REACT_WITHIN: Duration = Duration::from_secs(3);

/// Lark undoes an edit of a card that reaches it before the answer to the click.
pub const AFTER_THE_TOAST: Duration = Duration::from_millis(300);

#[derive(Clone)]
pub struct Delivery(Arc<Shared>);

pub struct Shared {
    core: Arc<Core>,
    client: Client,
    store: Store,
    secrets: Secrets,
    quota: Arc<Quota>,
    app: Arc<str>,
    tasks: Tasks,
    answers: Lanes,
    notices: Lanes,
}

impl Deref for Delivery {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Delivery {
    pub fn new(core: Arc<Core>, client: Client, quota: Arc<Quota>, app: Arc<str>) -> Self {
        let (answers, notices) = Default::default();
        let (store, secrets) = (core.store.clone(), core.secrets.clone());
        Self(Arc::new(Shared { core, client, store, secrets, quota, app, tasks: Tasks::new(), answers, notices }))
    }

    /// The quickest sign of life: one round trip. It reads well afterwards too, which saves the call to remove it.
    pub fn acknowledge(&self, message: &MessageId) {
        if !self.quota.ceiling().streams_text() {
            return;
        }
        let (client, message) = (self.client.clone(), message.clone());
        self.tasks.spawn("reaction", async move {
            if let Ok(Err(error)) = tokio::time::timeout(REACT_WITHIN, client.react(&message, "OnIt")).await {
                tracing::debug!(%error, "no reaction");
            }
        });
    }

    pub async fn close(&self, grace: Duration) {
        // A revision's task starts only when its write has run.
        let _ = self.store.run(|_| Ok(())).await;
        let _ = tokio::time::timeout(grace, self.tasks.drained()).await;
        self.tasks.close().await;
    }

    /// Nothing is sent to a chat that the bot has left.
    fn ensure_member(&self, chat: &ChatId) -> Result<(), lark::Error> {
        if self.core.app().is_some_and(|app| app.access.has_left(chat)) {
            return Err(lark::Error::new(ErrorKind::ChatGone, "send", "the bot has left the chat"));
        }
        Ok(())
    }
}

/// The same in every run of one build, which is as long as Lark remembers a send.
fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
