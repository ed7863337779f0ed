//! Calls on dsh's stored sessions, models and commands.

use std::{collections::HashSet, path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{
    Call,
    agents::{ModelChoice, SessionSpec},
    host_call,
};

const SLOW_CALL: Duration = Duration::from_mins(10);

/// What dsh knows of a session, or what has just changed in it.
#[derive(Debug, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export)]
pub struct SessionFacts {
    pub id: String,
    pub cwd: PathBuf,
    #[ts(type = "number")]
    pub active_ms: i64,
    #[ts(optional)]
    pub title: Option<String>,
    #[ts(optional)]
    pub model: Option<ModelChoice>,
}

/// Every stored session but those of subagents. Only the logs of those not `known` are read, for their titles.
#[derive(Debug, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct SurveySessions {
    pub known: Vec<String>,
}

impl Call for SurveySessions {
    const NAME: &'static str = "sessions.survey";
    const DEADLINE: Duration = SLOW_CALL;
    type Reply = Vec<SessionFacts>;
}

/// The ids of the sessions that were archived in dsh's UI.
#[derive(Debug, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct ListArchived {}
host_call!(ListArchived, "sessions.archived" -> HashSet<String>);

/// Answers for each session, in the same order.
#[derive(Debug, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct InspectWork {
    pub sessions: Vec<String>,
}
host_call!(InspectWork, "sessions.work" -> Vec<SessionWork>);

#[derive(Debug, Default, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct SessionWork {
    pub running: bool,
    /// The labels of its background jobs and subagents.
    pub jobs: Vec<String>,
}

/// Creates `into` with the finished turns of `from`. Answers false if there are none.
#[derive(Debug, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct ForkSession {
    pub from: String,
    pub into: SessionSpec,
}
host_call!(ForkSession, "sessions.fork" -> bool);

#[derive(Debug, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct ListModels {}
host_call!(ListModels, "models.list" -> Vec<ModelChoice>);

#[derive(Debug, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct DefaultModel {}
host_call!(DefaultModel, "models.default" -> Option<ModelChoice>);

/// Changes a session's model from its next step. Answers false if the model can't read the pictures in its history.
#[derive(Debug, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct SwitchModel {
    pub session: SessionSpec,
    pub model: ModelChoice,
}
host_call!(SwitchModel, "models.switch" -> bool);

/// Only a live agent knows dsh's commands, so there is no answer until one has been seen or `open` names one.
#[derive(Debug, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct ListCommands {
    pub session: Option<String>,
    pub open: Option<SessionSpec>,
}
host_call!(ListCommands, "commands.list" -> Option<Vec<HostCommand>>);

#[derive(Debug, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct HostCommand {
    pub name: String,
    pub usage: String,
    pub description: String,
}

/// Answers nothing if the session has no such command.
#[derive(Debug, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct RunCommand {
    pub session: SessionSpec,
    pub line: String,
    /// What the command says to the agent is claimed under this id.
    pub message: String,
}

impl Call for RunCommand {
    const NAME: &'static str = "commands.run";
    const DEADLINE: Duration = SLOW_CALL;
    type Reply = Option<CommandResult>;
}

#[derive(Debug, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct CommandResult {
    pub failed: bool,
    pub stopped: bool,
    pub text: String,
}

/// Answers with the names of the commands that were running.
#[derive(Debug, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct StopCommands {
    pub session: String,
}
host_call!(StopCommands, "commands.stop" -> Vec<String>);
