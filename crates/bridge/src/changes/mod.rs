//! What each turn changed in a git workspace: its summary, its diff, and undoing it.
//!
//! A turn's first tool call takes a snapshot, and its end takes another. Both hold the conversation's lane, for which
//! every tool call waits. Whatever reads or writes a checkout as a whole also holds that checkout's lane.

mod commands;
mod diff;
mod histories;
mod news;
mod recording;
mod records;
mod undo;
mod words;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use cards::{Text, text};
pub use commands::{BUTTONS, COMMANDS};
use histories::Histories;
use news::News;
use parking_lot::Mutex;
pub use recording::{QUESTIONS, Recording};
use records::Records;
use serde::Serialize;
pub use words::{explain, listed};

use crate::{
    core::Core,
    delivery::Delivery,
    host::host_call,
    lanes::{Lanes, Ticket},
    routing::Place,
    sessions::dsh_failed,
    store::StoreError,
    tasks::Tasks,
};

const KEPT_DAYS: u64 = 7;
const DAY: Duration = Duration::from_hours(24);

/// The directory of every agent that is running, in a chat or not.
#[derive(Serialize)]
struct BusyDirectories {}
host_call!(BusyDirectories, "changes.busyDirectories" -> Vec<PathBuf>);

/// A turn between its two snapshots.
struct Open {
    place: Place,
    directory: PathBuf,
    overlapped: bool,
}

pub struct Changes {
    pub news: News,
    core: Arc<Core>,
    delivery: Delivery,
    histories: Histories,
    records: Records,
    open: Mutex<HashMap<String, Open>>,
    conversations: Lanes,
    checkouts: Lanes,
    /// Not the app's, which end before its turns do.
    tasks: Tasks,
}

impl Changes {
    pub async fn load(core: Arc<Core>, app: Arc<str>, delivery: Delivery) -> Result<Arc<Self>, StoreError> {
        let this = Arc::new(Self {
            news: News::load(core.store.clone(), app.clone()).await?,
            histories: Histories::load(core.clone(), app.clone()).await?,
            records: Records { store: core.store.clone(), app },
            open: Mutex::default(),
            conversations: Lanes::default(),
            checkouts: Lanes::default(),
            tasks: Tasks::new(),
            core,
            delivery,
        });
        this.tasks.spawn("prune snapshots", this.clone().prune());
        Ok(this)
    }

    pub async fn close(&self) {
        self.tasks.close().await;
    }

    /// Refuses while a turn or opencode runs in `directory`.
    /// Until the ticket is dropped, no new turn's tools run in its checkout.
    pub async fn reserve(&self, top: &Path, directory: &Path) -> Result<Ticket, Text> {
        let ticket = self.hold(top).await;
        let mut busy = self.core.host.call(BusyDirectories {}).await.map_err(dsh_failed)?;
        busy.extend(self.open.lock().values().map(|open| open.directory.clone()));
        if self.has_delegation(directory) || busy.iter().any(|busy| overlap(busy, directory)) {
            let path = directory.display();
            return Err(text!(
                "A turn is running in {path}, or opencode is. Wait for it to end, or stop it, and try again.",
                "{path} 中有任务正在进行。请等它结束或将其停止后重试。"
            ));
        }
        Ok(ticket)
    }

    /// A run in the background outlives its turn.
    fn has_delegation(&self, directory: &Path) -> bool {
        self.core.delegations.directories().iter().any(|busy| overlap(busy, directory))
    }

    async fn hold(&self, top: &Path) -> Ticket {
        self.checkouts.enter(top.to_string_lossy()).called().await
    }

    async fn prune(self: Arc<Self>) {
        let kept = Duration::from_hours(24 * KEPT_DAYS);
        loop {
            self.records.forget_older_than(kept);
            // A record outlives its first snapshot by as long as its turn ran.
            self.histories.prune(SystemTime::now() - kept - 2 * DAY).await;
            tokio::time::sleep(DAY).await;
        }
    }
}

fn overlap(one: &Path, other: &Path) -> bool {
    one.starts_with(other) || other.starts_with(one)
}
