//! One loaded instance of the plugin: what the JavaScript shim talks to.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use futures_util::FutureExt;
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::sync::oneshot;
use ts_rs::TS;

use crate::{
    changes, connection,
    core::Core,
    decisions, delegations, files, guardian, handoff, health,
    host::{
        Host, HostEvent,
        questions::{Answer, Question},
    },
    limits, logging, page, recovery, sessions,
    settings::{self, Environment},
    setup,
};

const QUESTIONS: &[&[Question]] = &[
    changes::QUESTIONS,
    decisions::QUESTIONS,
    delegations::QUESTIONS,
    files::QUESTIONS,
    guardian::QUESTIONS,
    handoff::QUESTIONS,
    limits::QUESTIONS,
    page::QUESTIONS,
    sessions::QUESTIONS,
];

#[derive(Clone, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export)]
pub struct Options {
    pub state_dir: PathBuf,
    pub home_dir: PathBuf,
    #[ts(type = "Record<string, string | undefined>")]
    pub environment: Environment,
    #[serde(default)]
    pub program: guardian::Program,
}

impl Options {
    pub fn dsh_home(&self) -> &Path {
        self.state_dir.parent().unwrap_or(&self.state_dir)
    }

    /// Resolves a leading `~`, which no shell has expanded in a setting or a chat message.
    pub fn expand_home(&self, path: PathBuf) -> PathBuf {
        path.strip_prefix("~").map(|rest| self.home_dir.join(rest)).unwrap_or(path)
    }
}

pub struct Plugin {
    core: Arc<Core>,
    /// Dropping a sender aborts its question.
    open_questions: Arc<Mutex<HashMap<u32, oneshot::Sender<()>>>>,
}

impl Plugin {
    /// Returns at once and connects in the background. Call it inside a tokio runtime.
    pub fn start(options: Options, host: Host) -> Self {
        let core = Core::new(options, host);
        logging::start(&core);
        core.tasks.spawn("publish the link", health::publish(core.clone()));
        settings::start(&core);
        core.tasks.spawn("prune old rows", recovery::prune_daily(core.store.clone()));
        let connecting = core.clone();
        core.tasks.spawn("connection", async move {
            guardian::relieve(&connecting).await;
            connection::maintain(connecting).await;
        });
        setup::start(&core);
        Self { core, open_questions: Arc::default() }
    }

    /// Whether a session's events are of any interest. Asked for every event in dsh, so it must stay cheap.
    pub fn follows(&self, session: &str) -> bool {
        self.core.app().is_some_and(|app| app.sessions.place_of(session).is_some())
    }

    /// Says whether the session is followed. Never waits: this runs on dsh's event loop.
    pub fn on_event(&self, session: &str, event: HostEvent) -> bool {
        let conversation = self.core.app().and_then(|app| Some(app.conversation(&app.sessions.place_of(session)?)));
        conversation.map(|conversation| conversation.on_event(event)).is_some()
    }

    /// Answers the shim's question `name`. [`Self::abort`] with the same `id` drops the work.
    pub fn ask(&self, id: u32, name: &str, request: &str) -> Answer {
        let Some(question) = QUESTIONS.iter().copied().flatten().find(|question| question.name == name) else {
            return std::future::ready(Err(format!("there is no question {name}"))).boxed();
        };
        let ((abort, aborted), (answer, answered)) = (oneshot::channel(), oneshot::channel());
        let (answering, open) = ((question.answer)(self.core.clone(), request), self.open_questions.clone());
        open.lock().insert(id, abort);
        self.core.tasks.spawn(question.name, async move {
            tokio::select! {
                outcome = answering => drop(answer.send(outcome)),
                _ = aborted => {}
            }
            open.lock().remove(&id);
        });
        answered.map(|answer| answer.unwrap_or_else(|_| Err("aborted".into()))).boxed()
    }

    pub fn abort(&self, id: u32) {
        self.open_questions.lock().remove(&id);
    }

    /// Resolves once every socket, task and lock is gone.
    pub async fn close(&self) {
        self.core.tasks.close().await;
        let _claim = self.core.guardian.claim.give_up(&self.core.options.state_dir);
        tokio::join!(self.core.close_app(), self.core.delegations.close());
        self.core.store.close().await;
        logging::stop();
    }
}
