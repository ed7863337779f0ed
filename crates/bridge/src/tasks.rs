//! Background work that ends with its owner, and whose panics go no further than a log line.

use std::panic::AssertUnwindSafe;

use futures_util::{FutureExt, future::BoxFuture};
use tokio::runtime::Handle;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

#[derive(Clone)]
pub struct Tasks {
    /// Host events arrive on JavaScript's thread, outside the runtime.
    runtime: Handle,
    tracker: TaskTracker,
    closing: CancellationToken,
}

impl Tasks {
    pub fn new() -> Self {
        Self { runtime: Handle::current(), tracker: TaskTracker::new(), closing: CancellationToken::new() }
    }

    pub fn spawn(&self, name: &'static str, work: impl Future<Output = ()> + Send + 'static) {
        self.supervise(name, work.boxed());
    }

    /// Not generic, so that the addon holds one copy of tokio's task code and not one for each caller.
    fn supervise(&self, name: &'static str, work: BoxFuture<'static, ()>) {
        let work = self.closing.clone().run_until_cancelled_owned(AssertUnwindSafe(work).catch_unwind());
        let watched = work.map(move |ended| {
            if let Some(Err(_)) = ended {
                tracing::error!(task = name, "a task panicked");
            }
        });
        self.tracker.spawn_on(watched, &self.runtime);
    }

    /// Waits until the tasks have ended by themselves.
    pub async fn drained(&self) {
        self.tracker.close();
        self.tracker.wait().await;
    }

    pub async fn close(&self) {
        self.closing.cancel();
        self.drained().await;
    }
}
