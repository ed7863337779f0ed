//! The runs that are under way, and how their progress is shown.

use std::{collections::HashMap, sync::Arc};

use cards::{Text, clip, secrets::Masker, text};
use lark::OpenId;
use opencode::{Activity, Progress};
use serde::Serialize;
use tokio::{sync::watch, time::Instant};
use tokio_util::sync::CancellationToken;
use ts_rs::TS;

use super::{history, record::Delegation};
use crate::{core::Core, decisions::Asker};

const SUBJECT_CHARS: usize = 70;

#[derive(Clone, Debug, Serialize, TS)]
#[ts(export, rename = "RunningDelegation")]
pub struct Running {
    /// Its `outcome` means nothing yet.
    pub run: Delegation,
    /// What opencode is doing, with secrets masked.
    #[ts(type = "{ en: string, zh: string }")]
    pub activity: Text,
    /// How many of its requests wait for a person.
    pub waiting: u32,
    #[serde(skip)]
    #[ts(skip)]
    cancel: CancellationToken,
    /// A tool call waits for it.
    #[serde(skip)]
    #[ts(skip)]
    awaited: bool,
    #[serde(skip)]
    #[ts(skip)]
    pub started: Instant,
    /// Those behind the turn that delegated.
    #[serde(skip)]
    #[ts(skip)]
    pub people: Vec<OpenId>,
}

pub type Changes = watch::Receiver<HashMap<String, Running>>;

#[derive(Default)]
pub struct Live(watch::Sender<HashMap<String, Running>>);

impl Live {
    pub fn all(&self) -> Vec<Running> {
        self.0.borrow().values().cloned().collect()
    }

    pub fn in_background(&self, session: &str) -> Vec<Running> {
        self.0.borrow().values().filter(|it| !it.awaited && it.run.parent == session).cloned().collect()
    }

    pub fn subscribe(&self) -> Changes {
        self.0.subscribe()
    }

    /// False if there is no such run.
    pub fn cancel(&self, id: &str) -> bool {
        let cancel = self.0.borrow().get(id).map(|running| running.cancel.clone());
        cancel.inspect(CancellationToken::cancel).is_some()
    }
}

/// One run's place among the live ones, and on its parent's card.
#[derive(Clone)]
pub struct Tracker {
    pub core: Arc<Core>,
    pub asker: Asker,
    pub id: String,
    pub cancel: CancellationToken,
}

/// A request that waits for a person, until this is dropped.
pub struct Waiting<'a>(&'a Tracker);

impl Tracker {
    pub fn begin(core: Arc<Core>, asker: Asker, run: Delegation, awaited: bool) -> Self {
        let tracker = Self { core, asker, id: run.id.clone(), cancel: CancellationToken::new() };
        let activity = describe(&Activity::Starting, &Masker::default());
        let (cancel, started) = (tracker.cancel.clone(), Instant::now());
        let running = Running { run, activity, waiting: 0, cancel, awaited, started, people: Vec::new() };
        tracker.core.delegations.live.0.send_modify(|live| drop(live.insert(tracker.id.clone(), running)));
        tracker
    }

    pub fn credit_to(&self, people: Vec<OpenId>) {
        self.update(|running| running.people = people);
    }

    /// Changes the run's record, and stores it.
    pub fn save(&self, change: impl FnOnce(&mut Delegation)) {
        self.update(|running| {
            change(&mut running.run);
            history::save(&self.core.store, running.run.clone());
        });
    }

    pub fn show(&self, progress: Progress) {
        self.update(|running| {
            running.activity = describe(&progress.activity, &self.core.secrets.masker());
            let run = &mut running.run;
            let opened = progress.session_id.clone().filter(|_| run.session.is_none() && run.continues.is_none());
            (run.session, run.model, run.tool_calls) = (progress.session_id, progress.model, progress.tool_calls);
            // Stored now, so that a run that a crash cuts short can still be opened.
            if let Some(id) = opened {
                history::set_session(&self.core.store, self.id.clone(), Some(opencode::Session { id, spent: 0.0 }));
            }
        });
    }

    pub fn waiting(&self) -> Waiting<'_> {
        self.update(|running| running.waiting += 1);
        self.show_on_card(Some(text!("opencode is waiting for a decision", "opencode 正在等待答复")));
        Waiting(self)
    }

    pub fn end(&self) {
        self.core.delegations.live.0.send_modify(|live| drop(live.remove(&self.id)));
        self.show_on_card(None);
    }

    fn update(&self, change: impl FnOnce(&mut Running)) {
        let mut status = None;
        self.core.delegations.live.0.send_if_modified(|live| {
            let Some(running) = live.get_mut(&self.id) else { return false };
            change(running);
            // Meanwhile the mediator says whom the call is waiting for.
            status = (running.waiting == 0).then(|| running.activity.clone());
            true
        });
        if status.is_some() {
            self.show_on_card(status);
        }
    }

    fn show_on_card(&self, status: Option<Text>) {
        if let (Some(app), Some(call)) = (self.core.app(), &self.asker.call)
            && let Some(place) = app.sessions.place_of(&self.asker.session)
        {
            app.conversation(&place).show_progress(call, status);
        }
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.update(|running| running.waiting -= 1);
    }
}

fn describe(activity: &Activity, masker: &Masker) -> Text {
    let shown = |words: &str| clip(&masker.mask(words), SUBJECT_CHARS);
    match activity {
        Activity::Starting => text!("opencode is starting…", "opencode 正在启动…"),
        Activity::Thinking => text!("opencode is thinking…", "opencode 正在思考…"),
        Activity::Writing => text!("opencode is writing…", "opencode 正在回答…"),
        Activity::Tool { name, subject } => {
            let call = shown(&format!("{name} {subject}"));
            text!("opencode is running {call}", "opencode 正在运行 {call}")
        }
        Activity::Retrying { cause } => {
            let cause = shown(cause);
            text!("opencode's model failed and is tried again: {cause}", "opencode 的模型出错，正在重试：{cause}")
        }
    }
}
