//! What is known about one run, while it lasts and in the history.

use std::path::PathBuf;

use opencode::{Failure, Usage};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export)]
pub struct Delegation {
    pub id: String,
    /// The run that this one follows up on.
    pub continues: Option<String>,
    /// The dsh session that delegated.
    pub parent: String,
    /// Its beginning, with secrets masked.
    pub task: String,
    pub directory: PathBuf,
    /// opencode's id, as in `opencode --session <id>`.
    pub session: Option<String>,
    pub model: Option<String>,
    pub started_ms: i64,
    pub tool_calls: u32,
    /// This and what follows are set when the run ends.
    pub duration_ms: Option<i64>,
    pub usage: Usage,
    /// In US dollars.
    pub cost: Option<f64>,
    pub outcome: Outcome,
    pub failure: Option<Failure>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, rename = "DelegationOutcome")]
pub enum Outcome {
    Completed,
    Cancelled,
    Failed,
    /// dsh went away. A run is stored like this until it ends, in case that happens without warning.
    #[default]
    Interrupted,
}
