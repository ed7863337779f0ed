//! What someone at the desk can see and do about delegation.

use opencode::{Ending, Failure, Health, Models};
use serde::Serialize;
use ts_rs::TS;

pub use super::{
    history::{Filter, Page},
    live::{Changes, Running},
};
use crate::{
    audit::{self, Actor, Entry},
    clock::now_ms,
    core::Core,
    store::StoreError,
};

#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export)]
pub struct ModelTest {
    pub answer: String,
    pub duration_ms: i64,
}

/// Oldest first.
pub fn running(core: &Core) -> Vec<Running> {
    let mut running = core.delegations.live.all();
    running.sort_by(|a, b| (a.run.started_ms, &a.run.id).cmp(&(b.run.started_ms, &b.run.id)));
    running
}

/// Wakes when a run starts, makes progress or moves to the history. A slow reader misses only the states in between.
pub fn changes(core: &Core) -> Changes {
    core.delegations.live.subscribe()
}

/// False if the run has already ended.
pub fn cancel(core: &Core, id: &str) -> bool {
    let cancelled = core.delegations.live.cancel(id);
    if cancelled {
        audit::record(core, Entry::new(Actor::Desk, "cancel delegation").about(id));
    }
    cancelled
}

/// The runs that have ended.
pub async fn history(core: &Core, filter: Filter) -> Result<Page, StoreError> {
    let running = core.delegations.live.all().into_iter().map(|running| running.run.id);
    super::history::page(&core.store, filter, running.collect()).await
}

/// Starts opencode and checks all that a run needs, short of calling the model.
pub async fn health(core: &Core) -> Result<Health, Failure> {
    core.delegations.opencode.health(&core.settings.get().opencode).await.map_err(|failure| masked(core, &failure))
}

pub async fn models(core: &Core) -> Result<Models, Failure> {
    core.delegations.opencode.models(&core.settings.get().opencode).await.map_err(|failure| masked(core, &failure))
}

/// Has the model answer one tiny prompt, which the provider may charge for.
pub async fn test_model(core: &Core, model: &str) -> Result<ModelTest, Failure> {
    let started_ms = now_ms();
    let outcome = core.delegations.opencode.test_model(&core.settings.get().opencode, model).await;
    match outcome.ending {
        Ending::Completed => {
            Ok(ModelTest { answer: cards::clip(&outcome.text, 200), duration_ms: now_ms() - started_ms })
        }
        Ending::Cancelled => Err(Failure::new(opencode::Category::Crashed, "dsh is shutting down.")),
        Ending::Failed(failure) => Err(masked(core, &failure)),
    }
}

/// A failure can quote a provider, and a provider can quote a key.
pub(super) fn masked(core: &Core, failure: &Failure) -> Failure {
    Failure::new(failure.category, core.secrets.masker().mask(&failure.detail))
}
