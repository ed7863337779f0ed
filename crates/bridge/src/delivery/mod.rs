//! Everything that we send to Lark, in two lanes.
//!
//! Progress is disposable: a running turn's card gets only the newest state, at the chat's [`Pace`].
//! Answers and notices are stored first, never wait for progress, and are retried or degraded until they arrive,
//! across restarts too. Each conversation has lanes of its own, so one chat's trouble never delays another.

mod answer;
mod backoff;
mod fallback;
mod notices;
mod pace;
mod progress;
mod reply;
mod sheets;

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    ops::Deref,
    sync::Arc,
    time::Duration,
};

pub use backoff::Backoff;
use lark::{Client, Content, ErrorKind, MessageId, Sent, Target};
pub use pace::Pace;
pub use reply::{Reply, ReplyHead};

use crate::{lanes::Lanes, quota::Quota, routing::Address, secrets::Secrets, store::Store, tasks::Tasks};

#[derive(Clone)]
pub struct Delivery(Arc<Shared>);

pub struct Shared {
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
    pub fn new(client: Client, store: Store, secrets: Secrets, quota: Arc<Quota>, app: Arc<str>) -> Self {
        let (answers, notices) = Default::default();
        Self(Arc::new(Shared { client, store, secrets, quota, app, tasks: Tasks::new(), answers, notices }))
    }

    /// The quickest sign of life: one round trip. It reads well afterwards too, which saves the call to remove it.
    pub fn acknowledge(&self, message: &MessageId) {
        if !self.quota.ceiling().streams_text() {
            return;
        }
        let (client, message) = (self.client.clone(), message.clone());
        self.tasks.spawn("reaction", async move {
            if let Err(error) = client.react(&message, "OnIt").await {
                tracing::debug!(%error, "no reaction");
            }
        });
    }

    pub async fn close(&self, grace: Duration) {
        let _ = tokio::time::timeout(grace, self.tasks.drained()).await;
        self.tasks.close().await;
    }

    /// One attempt, at the first target that still exists. Lark drops a repeat of the same `key` and content.
    pub async fn send_once(&self, address: &Address, content: &Content, key: &str) -> Result<Sent, lark::Error> {
        let mut last = lark::Error::new(ErrorKind::ChatGone, "send", "there is nowhere to send to");
        for target in &address.targets {
            let attempt = |target: Target| async move {
                let uuid = format!("{:016x}", digest((key, serde_json::json!([target, content]).to_string())));
                self.client.send(&target, content, &uuid).await
            };
            let sent = match (attempt(target.clone()).await, target.clone()) {
                (Err(error), Target::Reply { to, chat, in_thread: true }) if error.kind == ErrorKind::NoThread => {
                    attempt(Target::Reply { to, chat, in_thread: false }).await
                }
                (sent, _) => sent,
            };
            match sent {
                Err(error) if matches!(error.kind, ErrorKind::TargetGone | ErrorKind::NoThread) => last = error,
                sent => return sent,
            }
        }
        Err(last)
    }
}

/// The same in every run of one build, which is as long as Lark remembers a send.
fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
