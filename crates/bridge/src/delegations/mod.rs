//! Tasks handed to opencode.

mod gate;
mod history;
mod live;
mod policy;
mod record;
mod reply;
mod run;
pub mod service;
#[cfg(all(test, unix))]
mod tests;

use std::path::PathBuf;

use opencode::{Host, Opencode};

use crate::{
    Options,
    host::questions::{Question, typed},
    tasks::Tasks,
};

pub const QUESTIONS: &[Question] = &[
    Question { name: "delegations.run", answer: |core, request| typed(request, |request| run::start(core, request)) },
    Question { name: "delegations.warm", answer: |core, parent| typed(parent, |parent| run::warm(core, parent)) },
    Question {
        name: "delegations.stop",
        answer: |core, id| typed(id, |id: String| std::future::ready(core.delegations.live.cancel(&id))),
    },
];

pub struct Delegations {
    opencode: Opencode,
    /// Holds the plugin that makes opencode ask, so opencode may never edit it.
    state_directory: PathBuf,
    live: live::Live,
    /// Never cancelled: a run that is cut short still writes its history.
    tasks: Tasks,
}

impl Delegations {
    pub fn new(options: &Options) -> Self {
        let state_directory = options.state_dir.join("opencode");
        let opencode = client(options, state_directory.clone());
        Self { opencode, state_directory, live: live::Live::default(), tasks: Tasks::new() }
    }

    /// What each run that a dsh session has left in the background is doing.
    pub fn in_background(&self, session: &str) -> Vec<cards::Text> {
        self.live.in_background(session).into_iter().map(|running| running.activity).collect()
    }

    /// Cancels those of them that are `meant`, and counts them. From dsh 0.2.1 on, every run is in the background.
    pub fn stop_in_background(&self, session: &str, meant: impl Fn(&live::Running) -> bool) -> usize {
        self.live.in_background(session).iter().filter(|it| meant(it) && self.live.cancel(&it.run.id)).count()
    }

    /// Where opencode is at work, as real paths.
    pub fn directories(&self) -> Vec<PathBuf> {
        self.live.all().iter().filter_map(|running| dunce::canonicalize(&running.run.directory).ok()).collect()
    }

    /// Cancels every run, and returns when no process is left.
    pub async fn close(&self) {
        tokio::join!(self.opencode.shutdown(), self.tasks.drained());
    }
}

pub fn client(options: &Options, state_directory: PathBuf) -> Opencode {
    Opencode::new(Host {
        state_directory,
        environment: options.environment.iter().map(|(name, value)| (name.into(), value.into())).collect(),
        secret_files: workspace::paths::secret_globs(options.dsh_home()),
    })
}
