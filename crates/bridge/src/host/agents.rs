//! Calls on dsh's agents.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use super::{HostEvent, host_call};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct ModelChoice {
    pub provider: String,
    pub model: String,
}

/// Enough to find, resume or create a session's agent.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct SessionSpec {
    pub id: String,
    pub cwd: PathBuf,
    /// dsh's default when absent.
    pub model: Option<ModelChoice>,
    /// The id was made just now, so there is nothing to resume.
    pub fresh: bool,
}

/// What the model is given for one chat message.
#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct PromptContent {
    pub text: String,
    /// What [`StorePicture`] answered for each.
    #[ts(type = "unknown[]")]
    pub pictures: Vec<Value>,
}

/// Whether the model that a session will use next takes pictures.
#[derive(Debug, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct AskVision {
    pub session: SessionSpec,
}
host_call!(AskVision, "files.vision" -> Vision);

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Vision {
    pub model: String,
    /// `None` for a model that takes no pictures.
    pub limits: Option<VisionLimits>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct VisionLimits {
    pub count: usize,
    pub bytes: usize,
    pub side: u32,
}

/// Puts a picture into dsh's attachment store, and answers with the reference that a message carries.
#[derive(Debug, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export)]
pub struct StorePicture {
    /// In Base64.
    pub data: String,
    pub media_type: String,
}
host_call!(StorePicture, "files.storePicture" -> Value);

#[derive(Debug, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Prompt {
    pub session: SessionSpec,
    pub message: String,
    pub content: PromptContent,
    /// Join the running turn instead of starting the next.
    pub steer: bool,
}
host_call!(Prompt, "agents.prompt" -> ());

/// Starts a message that was left in the inbox of an agent that has since gone idle.
#[derive(Debug, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Wake {
    pub session: String,
    pub message: String,
}
host_call!(Wake, "agents.wake" -> ());

/// Takes a message back, if no turn has claimed it.
#[derive(Debug, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Withdraw {
    pub session: String,
    pub message: String,
}
host_call!(Withdraw, "agents.withdraw" -> ());

/// Aborts the running turn.
#[derive(Debug, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Cancel {
    pub session: String,
}
host_call!(Cancel, "agents.cancel" -> ());

/// Lets go of an agent that we started. Answers false if it was kept because it still has work.
#[derive(Debug, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Release {
    pub session: String,
    /// End its turn and its background work too.
    pub force: bool,
}
host_call!(Release, "agents.release" -> bool);

/// The logged events of the turn that took a message.
#[derive(Debug, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Replay {
    pub session: String,
    pub message: String,
}
host_call!(Replay, "agents.replay" -> Vec<HostEvent>);
