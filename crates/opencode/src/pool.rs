//! The warm processes: one guarded and one free, each started on first use.
//!
//! A process is *retired* when it has idled, grown or misbehaved, or its settings have changed. It then takes no new
//! runs, and stops when its last [`Lease`] is dropped.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    sync::{oneshot, watch},
    time::{sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    Category, Failure, Settings,
    acp::{self, Connection},
    process::{Launch, Process, memory},
};

/// opencode keeps about 8 MB for each directory that it has seen, and a little for each session. These two limits
/// also hold where its memory can't be measured, and when it is never without a run.
const MAX_DIRECTORIES: usize = 48;
const MAX_SESSIONS: usize = 1000;
/// How long an exit may lag behind the end of the output, or the other way round.
const EXIT_LAG: Duration = Duration::from_millis(300);
/// Memory is measured in a pause between runs, when no command adds to it.
const PAUSE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Pool {
    /// By whether they are guarded.
    workers: Mutex<HashMap<bool, Arc<Worker>>>,
    pub closing: CancellationToken,
    pub tasks: TaskTracker,
}

struct Worker {
    launch: Launch,
    load: watch::Sender<Load>,
    ready: watch::Sender<Option<Ready>>,
    ended: watch::Sender<Option<Failure>>,
}

#[derive(Clone)]
pub struct Ready {
    pub connection: Connection,
    pub version: String,
}

#[derive(Default)]
struct Load {
    leases: usize,
    sessions: usize,
    directories: HashSet<PathBuf>,
    retired: bool,
    idle_limit: Duration,
    grace: Duration,
    memory_limit_mib: u64,
}

/// Keeps a process running.
pub struct Lease(Arc<Worker>);

impl Pool {
    /// Whether a process of this kind is running and has seen the directory.
    pub fn is_warm(&self, guarded: bool, directory: &Path) -> bool {
        self.workers.lock().get(&guarded).is_some_and(|worker| {
            let load = worker.load.borrow();
            !load.retired && load.directories.contains(directory)
        })
    }

    pub fn lease(&self, launch: Launch, settings: &Settings, directory: &Path) -> Lease {
        let admit = |load: &mut Load| {
            if load.retired {
                return false;
            }
            load.leases += 1;
            load.sessions += 1;
            load.directories.insert(directory.into());
            load.retired = load.sessions >= MAX_SESSIONS || load.directories.len() >= MAX_DIRECTORIES;
            load.idle_limit = Duration::from_secs(settings.idle_seconds);
            load.grace = settings.shutdown_grace();
            load.memory_limit_mib = settings.memory_limit_mib;
            true
        };
        let mut workers = self.workers.lock();
        if let Some(worker) = workers.get(&launch.guarded) {
            if worker.launch == launch && worker.load.send_if_modified(admit) {
                return Lease(worker.clone());
            }
            worker.retire();
        }
        let mut load = Load::default();
        admit(&mut load);
        let (ready, ended) = Default::default();
        let worker = Arc::new(Worker { launch, load: watch::Sender::new(load), ready, ended });
        workers.insert(worker.launch.guarded, worker.clone());
        self.tasks.spawn(worker.clone().supervise(self.closing.clone()));
        Lease(worker)
    }
}

impl Lease {
    pub async fn ready(&self) -> Result<Ready, Failure> {
        tokio::select! {
            biased;
            failure = once_set(&self.0.ended) => Err(failure),
            ready = once_set(&self.0.ready) => Ok(ready),
        }
    }

    pub fn launch(&self) -> &Launch {
        &self.0.launch
    }

    pub fn retire(&self) {
        self.0.retire();
    }

    /// Retires a process that has stopped responding, so there is no use in waiting for it to exit.
    pub fn condemn(&self) {
        self.0.load.send_modify(|load| (load.retired, load.grace) = (true, Duration::ZERO));
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.0.load.send_modify(|load| load.leases -= 1);
    }
}

impl Worker {
    fn retire(&self) {
        self.load.send_modify(|load| load.retired = true);
    }

    async fn supervise(self: Arc<Self>, closing: CancellationToken) {
        let failure = self.live(&closing).await;
        tracing::debug!(guarded = self.launch.guarded, category = ?failure.category, "opencode has ended");
        self.retire();
        self.ready.send_replace(None);
        self.ended.send_replace(Some(failure));
    }

    /// The process's whole life. Returns what to tell those who still wait for it.
    async fn live(&self, closing: &CancellationToken) -> Failure {
        let (mut process, stdin, stdout) = match Process::spawn(&self.launch).await {
            Ok(spawned) => spawned,
            Err(error) => {
                let detail = format!("Can't start {}: {error}", self.launch.program.display());
                return Failure::new(Category::NotInstalled, detail);
            }
        };
        let (connected, connection) = oneshot::channel();
        let mut serving = Box::pin(acp::serve(stdin, stdout, self.ended.subscribe(), connected));
        let pid = process.id();
        let (fault, grace) = tokio::select! {
            result = &mut serving => (result.err(), EXIT_LAG),
            _ = process.exit() => (timeout(EXIT_LAG, &mut serving).await.ok().and_then(Result::err), Duration::ZERO),
            Some(failure) = self.greet(connection) => (Some(failure), Duration::ZERO),
            () = self.unneeded(pid, closing) => (None, self.load.borrow().grace),
        };
        self.retire();
        drop(serving);
        let last_words = process.stop(grace).await;
        fault.unwrap_or_else(|| {
            if self.ready.borrow().is_some() {
                Failure::new(Category::Crashed, format!("opencode ended unexpectedly: {last_words}"))
            } else {
                Failure::new(Category::Misconfigured, format!("opencode ended while starting: {last_words}"))
            }
        })
    }

    async fn greet(&self, connection: oneshot::Receiver<Connection>) -> Option<Failure> {
        let connection = connection.await.ok()?;
        let version = connection.initialize().await;
        version.map(|version| self.ready.send_replace(Some(Ready { connection, version }))).err()
    }

    async fn has_outgrown(&self, pid: Option<u32>) -> bool {
        sleep(PAUSE).await;
        let held = tokio::task::spawn_blocking(move || pid.map_or(0, memory::tree_mib)).await;
        held.is_ok_and(|held| held > self.load.borrow().memory_limit_mib)
    }

    async fn unneeded(&self, pid: Option<u32>, closing: &CancellationToken) {
        let mut changes = self.load.subscribe();
        loop {
            let (unused, retired, idle_limit, grace) = {
                let load = changes.borrow_and_update();
                (load.leases == 0, load.retired, load.idle_limit, load.grace)
            };
            if unused && retired {
                return;
            }
            tokio::select! {
                _ = changes.changed() => {}
                () = sleep(idle_limit), if unused => self.load.send_modify(|load| load.retired |= load.leases == 0),
                true = self.has_outgrown(pid), if unused => self.retire(),
                () = closing.cancelled() => {
                    // The runs were cancelled too, and are putting their sessions in order.
                    let _ = timeout(grace, changes.wait_for(|load| load.leases == 0)).await;
                    return;
                }
            }
        }
    }
}

async fn once_set<T: Clone>(cell: &watch::Sender<Option<T>>) -> T {
    let mut changes = cell.subscribe();
    loop {
        if let Some(value) = changes.borrow_and_update().clone() {
            return value;
        }
        // This can't fail while the sender is borrowed.
        let _ = changes.changed().await;
    }
}
