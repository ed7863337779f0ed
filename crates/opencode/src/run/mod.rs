//! One run, from finding its process to cleaning up after it.

mod asks;
mod conversation;
pub mod project;
mod transcript;
mod types;

use std::{pin::pin, sync::Arc, time::Duration};

use tokio::{
    sync::oneshot,
    time::{sleep, timeout},
};
pub use types::{Access, Activity, Ending, Outcome, Progress, Run, Session, Usage};

use self::{asks::Arbiter, conversation::Conversation};
use crate::{
    Category, Failure, Settings,
    acp::{Connection, OpenSession},
    client::{Shared, blocking},
    pool::Lease,
    process::config::{GUARDED_MODE, READ_ONLY_MODE},
};

/// How long after a cancel the outcome waits for the clean-up, which goes on without it.
const CANCEL_PATIENCE: Duration = Duration::from_millis(700);

/// What becomes of the session when the run has ended.
#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Afterwards {
    Keep,
    Delete,
}

struct Prepared {
    conversation: Conversation,
    prompt: String,
    lease: Lease,
    _claim: Claim,
}

pub async fn perform(
    shared: Arc<Shared>,
    settings: Settings,
    run: Run,
    afterwards: Afterwards,
    report: oneshot::Sender<Outcome>,
) {
    let cancelled = || async {
        run.cancel.run_until_cancelled(shared.pool.closing.cancelled()).await;
    };
    let mut shown = None;
    let mut show = |progress: Progress| {
        if shown.as_ref() != Some(&progress) {
            (run.on_progress)(shown.insert(progress).clone());
        }
    };
    show(Progress::default());

    let prepared = tokio::select! {
        biased;
        () = cancelled() => Err(Ending::Cancelled),
        prepared = prepare(&shared, &settings, &run) => prepared.map_err(Ending::Failed),
    };
    let mut prepared = match prepared {
        Ok(prepared) => prepared,
        Err(ending) => {
            let _ = report.send(Outcome::new(ending, run.session.clone()));
            return;
        }
    };

    let (prompt, stall_limit) = (std::mem::take(&mut prepared.prompt), Duration::from_secs(settings.stall_seconds));
    let ending = tokio::select! {
        biased;
        () = cancelled() => Ending::Cancelled,
        held = prepared.conversation.hold(prompt, stall_limit, &mut show) => {
            held.map_or_else(Ending::Failed, |()| Ending::Completed)
        }
    };

    let early = prepared.conversation.outcome(ending.clone());
    let mut finished = pin!(finish(prepared, ending, afterwards, settings.shutdown_grace()));
    tokio::select! {
        outcome = &mut finished => drop(report.send(outcome)),
        () = async { cancelled().await; sleep(CANCEL_PATIENCE).await } => {
            let _ = report.send(early);
            finished.await;
        }
    }
}

async fn prepare(shared: &Arc<Shared>, settings: &Settings, run: &Run) -> Result<Prepared, Failure> {
    let claim = run.session.as_ref().map(|session| Claim::new(shared, &session.id)).transpose()?;
    let (lease, directory) = shared.lease(settings, run.access, run.directory.clone()).await?;
    let project = directory.clone();
    let instructions = if run.access == Access::Free {
        String::new()
    } else {
        blocking(move || project::instructions(&project)).await?
    };

    let connection = lease.ready().await?.connection;
    let opened = match &run.session {
        Some(session) => connection.resume(&session.id, &directory).await,
        None => connection.open(&directory).await,
    };
    let opened = opened.inspect_err(|failure| distrust(&lease, failure))?;
    let claim = claim.map_or_else(|| Claim::new(shared, &opened.id), Ok)?;
    let model = match configure(&connection, &opened, settings, run.access).await {
        Ok(model) => model,
        Err(failure) => {
            distrust(&lease, &failure);
            let id = &opened.id;
            let _ = if run.session.is_some() { connection.close(id).await } else { connection.delete(id).await };
            return Err(failure);
        }
    };
    // A session keeps its mode, so ours shows that an earlier prompt had the instructions.
    let is_instructed = run.session.is_some() && [GUARDED_MODE, READ_ONLY_MODE].contains(&opened.mode.as_str());
    // Without the label, a task that starts with a slash is taken for one of opencode's commands.
    let prompt = format!("Task:\n{}{}", run.task, if is_instructed { "" } else { &instructions });
    let session = run.session.clone().unwrap_or(Session { id: opened.id, spent: 0.0 });
    let arbiter = Arbiter { access: run.access, gate: run.gate.clone(), directory, home: lease.launch().home() };
    Ok(Prepared { conversation: Conversation::new(connection, session, model, arbiter), prompt, lease, _claim: claim })
}

/// Sets the session's mode and model, and returns the model.
pub async fn configure(
    connection: &Connection,
    session: &OpenSession,
    settings: &Settings,
    access: Access,
) -> Result<String, Failure> {
    let mode = match access {
        Access::ReadOnly => Some(READ_ONLY_MODE),
        Access::Guarded => Some(GUARDED_MODE),
        // A session that began guarded comes back in a mode that the free process lacks.
        Access::Free => session.modes.first().filter(|_| !session.modes.contains(&session.mode)).map(String::as_str),
    };
    if let Some(mode) = mode {
        if !session.modes.iter().any(|known| known == mode) {
            let detail = "opencode did not load the plugin that makes it ask for permission, so nothing was run.";
            return Err(Failure::new(Category::Misconfigured, detail));
        }
        connection.set_mode(&session.id, mode).await?;
    }
    // opencode would quietly use another model in place of an unknown small one.
    let is_known = |id: &&String| session.models.available.iter().any(|model| model.id == **id);
    if let Some(unknown) = settings.small_model.as_ref().filter(|id| !is_known(id)) {
        return Err(Failure::new(Category::ModelUnavailable, format!("opencode has no small model {unknown}.")));
    }
    let Some(model) = &settings.model else { return Ok(session.models.default.clone()) };
    connection.set_model(&session.id, model).await?;
    Ok(model.clone())
}

/// Lets go of the session and the process before it returns, so that a follow-up can start at once.
async fn finish(mut prepared: Prepared, ending: Ending, afterwards: Afterwards, grace: Duration) -> Outcome {
    let wound_up = timeout(grace, prepared.conversation.wind_up(afterwards)).await;
    prepared.conversation.end_commands().await;
    if let Ending::Failed(failure) = &ending {
        distrust(&prepared.lease, failure);
    }
    let mut outcome = prepared.conversation.outcome(ending);
    if let Ok(Ok(session)) = wound_up {
        outcome.session = session;
    } else {
        // The session may still be at work, and then only the end of its process stops it.
        prepared.lease.condemn();
    }
    outcome
}

/// After these failures, the next run has a better chance in a fresh process.
fn distrust(lease: &Lease, failure: &Failure) {
    if matches!(
        failure.category,
        Category::NotLoggedIn | Category::Misconfigured | Category::Stalled | Category::Protocol
    ) {
        lease.retire();
    }
}

/// A session has one run at a time, whichever process it is in.
struct Claim {
    shared: Arc<Shared>,
    session: String,
}

impl Claim {
    fn new(shared: &Arc<Shared>, session: &str) -> Result<Self, Failure> {
        if !shared.busy.lock().insert(session.into()) {
            return Err(Failure::new(Category::SessionBusy, "That opencode session is still at work."));
        }
        Ok(Self { shared: shared.clone(), session: session.into() })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.shared.busy.lock().remove(&self.session);
    }
}
