//! One delegation, from the shim's request to its reply.

use std::{path::PathBuf, sync::Arc};

use cards::clip;
use opencode::{Category, Ending, Failure, Outcome, Run, Session, Settings};
use serde::Deserialize;
use tokio::sync::oneshot;
use ts_rs::TS;

use super::{
    gate::{ACCESS_WITHDRAWN, Gate},
    history,
    live::Tracker,
    policy::{self, Sandbox},
    record::{self, Delegation},
    reply::Reply,
};
use crate::{
    clock::now_ms,
    core::Core,
    decisions::Asker,
    limits::{self, Rights},
};

const PREVIEW_CHARS: usize = 300;

/// The agent that delegates.
#[derive(Deserialize, TS)]
#[ts(export, rename = "DelegationParent")]
pub struct Parent {
    asker: Asker,
    sandbox: Sandbox,
    /// Where its sandbox lets it write.
    workspace: PathBuf,
    directory: PathBuf,
}

#[derive(Deserialize, TS)]
#[ts(export, rename = "DelegationRequest")]
pub struct Request {
    id: String,
    parent: Parent,
    task: String,
    /// An earlier run's id.
    continues: Option<String>,
    /// A tool call waits for the result, which is not so in the background.
    awaited: bool,
}

impl Parent {
    fn run_directory(&self, settings: &Settings) -> PathBuf {
        settings.directory.as_ref().unwrap_or(&self.directory).clone()
    }
}

pub async fn warm(core: Arc<Core>, parent: Parent) {
    let for_member = limits::rights(&core, &parent.asker.session).await != Rights::Full;
    let settings = &core.settings.get().opencode;
    let access = policy::access(settings.permissions, parent.sandbox, for_member);
    core.delegations.opencode.warm(settings, access, &parent.run_directory(settings));
}

/// The run can be cancelled as soon as this returns. It goes on whether or not the reply is awaited.
pub fn start(core: Arc<Core>, request: Request) -> impl Future<Output = Reply> {
    let settings = core.settings.get().opencode.clone();
    let (id, awaited) = (request.id.clone(), request.awaited);
    let run = Delegation {
        id: id.clone(),
        parent: request.parent.asker.session.clone(),
        directory: request.parent.run_directory(&settings),
        started_ms: now_ms(),
        ..Delegation::default()
    };
    let tasks = core.delegations.tasks.clone();
    let tracker = Tracker::begin(core, request.parent.asker.clone(), run, awaited);
    let (report, outcome) = oneshot::channel();
    tasks.spawn("delegation", async move {
        let mut outcome = perform(&tracker, &settings, request).await.unwrap_or_else(failed);
        if let Ending::Failed(failure) = &mut outcome.ending {
            *failure = super::service::masked(&tracker.core, failure);
        }
        finish(&tracker, &outcome);
        let _ = report.send(outcome);
    });
    async move {
        let lost = |_| failed(Failure::new(Category::Crashed, "The delegation ended with an internal error."));
        Reply::new(&id, outcome.await.unwrap_or_else(lost), awaited)
    }
}

fn failed(failure: Failure) -> Outcome {
    Outcome::new(Ending::Failed(failure), None)
}

async fn perform(tracker: &Tracker, settings: &Settings, request: Request) -> Result<Outcome, Failure> {
    let (core, Request { parent, task, continues, .. }) = (&tracker.core, request);
    let speakers = limits::speakers(core, &parent.asker.session).await;
    tracker.credit_to(speakers.people());
    let earlier = match continues {
        Some(run) => resume(core, run, &parent).await.map(Some),
        None => Ok(None),
    };
    let found = earlier.as_ref().ok().and_then(Option::as_ref).map(|(run, _)| run);
    let directory = found.map_or_else(|| parent.run_directory(settings), |run| run.directory.clone());
    let preview = clip(&core.secrets.masker().mask(&task), PREVIEW_CHARS);
    tracker.save(|run| {
        run.task = preview;
        run.continues = found.map(|earlier| earlier.id.clone());
        run.directory.clone_from(&directory);
    });
    let session = earlier?.map(|(_, session)| session);

    // The defaults may allow more than the file that can't be read.
    if let Some(problem) = core.settings.unknowable() {
        return Err(Failure::new(Category::Misconfigured, problem.en));
    }
    let access = match speakers.rights(core) {
        Rights::Withdrawn => return Err(Failure::new(Category::Rejected, ACCESS_WITHDRAWN)),
        rights => policy::access(settings.permissions, parent.sandbox, rights != Rights::Full),
    };
    let (policy, workspace, shown) = (settings.permissions, parent.workspace, tracker.clone());
    let run = Run {
        gate: Arc::new(Gate { tracker: tracker.clone(), speakers, policy, workspace, directory: directory.clone() }),
        on_progress: Box::new(move |progress| shown.show(progress)),
        cancel: tracker.cancel.clone(),
        session: session.clone(),
        task,
        directory,
        access,
    };
    let outcome = core.delegations.opencode.run(settings, run).await;
    // A follow-up that was turned away must not undo what the session's other run has stored meanwhile.
    if outcome.session != session {
        history::set_session(&core.store, tracker.id.clone(), outcome.session.clone());
    }
    Ok(outcome)
}

async fn resume(core: &Core, run: String, parent: &Parent) -> Result<(Delegation, Session), Failure> {
    let unknown = format!("This conversation has no run {} that can be continued.", clip(&run, 60));
    let found = history::resumable(&core.store, run.trim().into(), parent.asker.session.clone()).await;
    let found = found.map_err(|error| format!("The history can't be read: {error}")).and_then(|run| run.ok_or(unknown));
    found.map_err(|detail| Failure::new(Category::SessionGone, detail))
}

fn finish(tracker: &Tracker, outcome: &Outcome) {
    tracker.save(|run| {
        run.duration_ms = Some((now_ms() - run.started_ms).max(0));
        (run.tool_calls, run.usage, run.cost) = (outcome.tool_calls, outcome.usage, outcome.cost);
        run.outcome = match &outcome.ending {
            Ending::Completed => record::Outcome::Completed,
            Ending::Cancelled if tracker.cancel.is_cancelled() => record::Outcome::Cancelled,
            Ending::Cancelled => record::Outcome::Interrupted,
            Ending::Failed(failure) => {
                run.failure = Some(failure.clone());
                record::Outcome::Failed
            }
        };
        tracing::info!(run = run.id, outcome = ?run.outcome, "delegation ended");
    });
    tracker.end();
}
