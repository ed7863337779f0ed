//! What happens in a session, in one shape for every version of dsh.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[ts(export)]
pub enum HostEvent {
    TurnStarted,
    /// The running turn took a message. One that no person typed is dsh's own, such as a job's result.
    Claimed {
        message: String,
        by_person: bool,
    },
    /// The words of a message that was just claimed, if a person typed it.
    Typed {
        message: String,
        text: String,
    },
    /// A message left the agent's inbox without running.
    Discarded {
        message: String,
    },
    /// A request to the model begins. Text that an unfinished attempt left behind is void.
    AttemptStarted,
    RetryScheduled,
    Reasoning,
    TextDelta {
        text: String,
    },
    /// The step's whole text, which replaces its deltas.
    StepAnswered {
        text: String,
        model: Option<String>,
        usage: Usage,
    },
    ToolCalled {
        id: String,
        name: String,
        arguments: String,
    },
    ToolReturned {
        id: String,
        failed: bool,
    },
    Todos {
        items: Vec<TodoItem>,
    },
    TurnEnded {
        reason: EndReason,
    },
    AgentDisposed,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Usage {
    /// Cached tokens included.
    pub input: u64,
    pub output: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct TodoItem {
    pub content: String,
    pub status: TodoStatus,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export)]
pub enum TodoStatus {
    InProgress,
    Completed,
    #[serde(other)]
    Pending,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
#[ts(export)]
pub enum EndReason {
    Completed,
    OutputLimit,
    Stopped,
    Interrupted,
    Blocked,
    Failed { code: String, message: String },
}
