//! The crate's front door.

use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;
use ts_rs::TS;

use crate::{
    Access, Category, Ending, Failure, Gate, Outcome, Question, Request, Run, Settings, Verdict,
    pool::{Lease, Pool},
    process::Launch,
    run::{self, Afterwards},
};

/// What stays the same for the life of the host.
pub struct Host {
    /// An absolute path for our own files. No agent may be able to write there, so not in the temporary directory.
    pub state_directory: PathBuf,
    /// The host's environment. opencode inherits it without dsh's and Lark's variables.
    pub environment: BTreeMap<String, String>,
    /// Globs such as `**/.env`, matched against absolute paths with `/`, whatever their case. The last that fits
    /// decides, and `!` makes an exception. Unless a run is free, its searches and listings leave these files out.
    pub secret_files: Vec<String>,
}

impl Host {
    pub(crate) fn scratch_directory(&self) -> PathBuf {
        self.state_directory.join("scratch")
    }
}

#[derive(Clone, Debug, Eq, PartialEq, Serialize, TS)]
#[ts(export, rename = "OpencodeModel")]
pub struct Model {
    /// `provider/model`
    pub id: String,
    pub name: String,
}

#[derive(Clone, Debug, Eq, PartialEq, Serialize, TS)]
#[ts(export, rename = "OpencodeModels")]
pub struct Models {
    /// The id of the model that opencode takes when none is set.
    pub default: String,
    pub available: Vec<Model>,
}

#[derive(Clone, Debug, Eq, PartialEq, Serialize, TS)]
#[ts(export, rename = "OpencodeHealth")]
pub struct Health {
    pub program: PathBuf,
    pub version: String,
    /// The model that a run would use.
    pub model: String,
}

/// Starts nothing until it is used. Dropping it is [`Opencode::shutdown`] without the wait.
pub struct Opencode(Arc<Shared>);

pub(crate) struct Shared {
    host: Host,
    pub pool: Pool,
    /// The sessions that have a run.
    pub busy: Mutex<HashSet<String>>,
}

impl Opencode {
    pub fn new(host: Host) -> Self {
        Self(Arc::new(Shared { host, pool: Pool::default(), busy: Mutex::default() }))
    }

    /// Settles within a second of a cancel. Dropping the future cancels the run.
    pub async fn run(&self, settings: &Settings, run: Run) -> Outcome {
        self.start(settings, run, Afterwards::Keep).await
    }

    /// Gets the process and the directory ready for a run that is likely to come. That run reports any failure.
    pub fn warm(&self, settings: &Settings, access: Access, directory: &Path) {
        if self.0.pool.is_warm(access != Access::Free, directory) {
            return;
        }
        let (shared, settings, directory) = (self.0.clone(), settings.clone(), directory.to_owned());
        self.0.pool.tasks.spawn(async move {
            let warmed = async {
                let (lease, directory) = shared.lease(&settings, access, directory).await?;
                let connection = lease.ready().await?.connection;
                connection.delete(&connection.open(&directory).await?.id).await
            };
            if let Err(failure) = warmed.await {
                tracing::debug!(category = ?failure.category, "could not warm opencode");
            }
        });
    }

    /// Checks all that a guarded run needs, short of calling the model.
    pub async fn health(&self, settings: &Settings) -> Result<Health, Failure> {
        let (lease, directory) = self.lease_scratch(settings).await?;
        let ready = lease.ready().await?;
        let session = ready.connection.open(&directory).await?;
        let model = run::configure(&ready.connection, &session, settings, Access::Guarded).await;
        ready.connection.delete(&session.id).await?;
        Ok(Health { program: lease.launch().program.clone(), version: ready.version, model: model? })
    }

    pub async fn models(&self, settings: &Settings) -> Result<Models, Failure> {
        let (lease, directory) = self.lease_scratch(settings).await?;
        let connection = lease.ready().await?.connection;
        let session = connection.open(&directory).await?;
        connection.delete(&session.id).await?;
        Ok(session.models)
    }

    /// Has `model` answer one tiny prompt, and leaves no session behind.
    pub async fn test_model(&self, settings: &Settings, model: &str) -> Outcome {
        let stall_seconds = settings.stall_seconds.min(60);
        let settings = Settings { model: Some(model.into()), stall_seconds, ..settings.clone() };
        let run = Run {
            task: "Reply with the single word OK. Use no tools.".into(),
            directory: self.0.host.scratch_directory(),
            session: None,
            access: Access::ReadOnly,
            gate: Arc::new(Unattended),
            on_progress: Box::new(|_| {}),
            cancel: CancellationToken::new(),
        };
        self.start(&settings, run, Afterwards::Delete).await
    }

    /// Cancels every run, and returns when no process is left.
    pub async fn shutdown(&self) {
        self.0.pool.closing.cancel();
        self.0.pool.tasks.close();
        self.0.pool.tasks.wait().await;
    }

    async fn lease_scratch(&self, settings: &Settings) -> Result<(Lease, PathBuf), Failure> {
        self.0.lease(settings, Access::Guarded, self.0.host.scratch_directory()).await
    }

    /// The run is a task of its own, since it may still be cleaning up after its caller has the outcome.
    async fn start(&self, settings: &Settings, mut run: Run, afterwards: Afterwards) -> Outcome {
        run.cancel = run.cancel.child_token();
        let _cancel_on_drop = run.cancel.clone().drop_guard();
        let (report, outcome) = oneshot::channel();
        self.0.pool.tasks.spawn(run::perform(self.0.clone(), settings.clone(), run, afterwards, report));
        outcome.await.unwrap_or_else(|_| Outcome::new(Ending::Failed(internal_error()), None))
    }
}

impl Drop for Opencode {
    fn drop(&mut self) {
        self.0.pool.closing.cancel();
    }
}

impl Shared {
    /// Also returns the directory's real path.
    pub async fn lease(
        self: &Arc<Self>,
        settings: &Settings,
        access: Access,
        directory: PathBuf,
    ) -> Result<(Lease, PathBuf), Failure> {
        let (shared, owned_settings) = (self.clone(), settings.clone());
        let (launch, directory) = blocking(move || {
            let launch = Launch::prepare(&shared.host, &owned_settings, access != Access::Free)?;
            Ok((launch, run::project::real_directory(&directory)?))
        })
        .await?;
        if self.pool.closing.is_cancelled() {
            return Err(Failure::new(Category::Crashed, "opencode has been shut down."));
        }
        Ok((self.pool.lease(launch, settings, &directory), directory))
    }
}

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    tokio::task::spawn_blocking(work).await.map_err(|_| internal_error())?
}

fn internal_error() -> Failure {
    Failure::new(Category::Crashed, "The delegation ended with an internal error.")
}

struct Unattended;

#[async_trait]
impl Gate for Unattended {
    async fn permit(&self, _: Request) -> Verdict {
        Verdict::Reject("This test needs no tools.".into())
    }

    async fn answer(&self, _: Vec<Question>) -> Option<Vec<Vec<String>>> {
        None
    }
}
