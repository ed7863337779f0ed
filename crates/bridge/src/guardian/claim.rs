//! The plugin's side: it holds the claim while it is loaded, and leaves word of how it ended.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use lark::AppLock;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use super::{Lock, directory, launch::Launch, stands_in};
use crate::{
    clock::now_ms,
    core::Core,
    host::{
        host_call,
        questions::{Question, typed},
    },
};

/// After this the plugin stands by for the app's lock, and names its holder.
const HAND_BACK_WITHIN: Duration = Duration::from_secs(15);
const LONGEST_CAUSE: usize = 600;

/// dsh also unloads its plugins in good order when an error ends it.
pub const QUESTIONS: &[Question] = &[Question {
    name: "guardian.failing",
    answer: |core, request| {
        typed(request, |cause: String| {
            let cause = cards::clip(&core.secrets.masker().mask(&cause), LONGEST_CAUSE);
            if let Some((_, run)) = &mut *core.guardian.claim.0.lock() {
                run.cause.get_or_insert(cause);
                run.write(&core.options.state_dir);
            }
            std::future::ready(())
        })
    },
}];

/// Is answered only by a dsh that has come through its boot.
#[derive(Serialize)]
struct AwaitBoot {}
host_call!(AwaitBoot, "guardian.booted" -> ());

/// On disk from the claim until a deliberate stop. So one that is found without a claim tells of a crash.
#[derive(Serialize, Deserialize)]
pub struct Run {
    pub pid: u32,
    pub since_ms: i64,
    pub cause: Option<String>,
}

impl Run {
    fn path(state_dir: &Path) -> PathBuf {
        directory(state_dir).join("run.json")
    }

    pub fn crashed(state_dir: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(Self::path(state_dir)).ok()?).ok()
    }

    fn write(&self, state_dir: &Path) {
        if let Err(error) = fs::write(Self::path(state_dir), serde_json::json!(self).to_string()) {
            tracing::warn!(%error, "could not record this run for the guardian");
        }
    }
}

#[derive(Default)]
pub struct Claim(Mutex<Option<(AppLock, Run)>>);

impl Claim {
    /// Notes a deliberate stop at once, since dsh may not wait for us. Drop the lock after the app's.
    pub fn give_up(&self, state_dir: &Path) -> Option<AppLock> {
        let (lock, run) = self.0.lock().take()?;
        if run.cause.is_none() {
            let _ = fs::remove_file(Run::path(state_dir));
        }
        Some(lock)
    }
}

/// Stakes the claim, and returns once no guardian stands in.
pub async fn relieve(core: &Arc<Core>) {
    let state_dir = &core.options.state_dir;
    // A dsh that is about to fail its boot must not take the chat from someone who is mending it.
    if stands_in(state_dir) {
        let _ = core.host.call(AwaitBoot {}).await;
    }
    core.tasks.spawn("claim", stake(core.clone()));
    let _ = timeout(HAND_BACK_WITHIN, Lock::Duty.until(state_dir, false)).await;
}

/// A second dsh waits here until the first has gone.
async fn stake(core: Arc<Core>) {
    let state_dir = &core.options.state_dir;
    // The connection reports a state directory that cannot be written.
    let Ok(lock) = Lock::Claim.acquire(state_dir).await else { return };
    let run = Run { pid: std::process::id(), since_ms: now_ms(), cause: None };
    run.write(state_dir);
    *core.guardian.claim.0.lock() = Some((lock, run));
    // A start that worked is never replaced by one that may not.
    if Launch::recorded(state_dir).is_none() || core.host.call(AwaitBoot {}).await.is_ok() {
        let (launch, state_dir) = (Launch::of(&core.options, &core.secrets.masker()), state_dir.clone());
        if let Ok(Err(error)) = tokio::task::spawn_blocking(move || launch.record(&state_dir)).await {
            tracing::warn!(%error, "could not record how dsh was started");
        }
    }
}
