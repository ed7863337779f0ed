//! What a `session/update` means for a run.

use std::time::{Duration, SystemTime};

use agent_client_protocol::v1::schema::{ContentBlock, Meta, SessionUpdate, ToolCallStatus, ToolCallUpdate, ToolKind};
use serde_json::Value;

use super::error::provider_category;
use crate::Failure;

pub struct Update {
    /// The session of one of opencode's own subagents, when the update is theirs.
    pub child: Option<String>,
    pub change: Change,
}

pub enum Change {
    Text(String),
    Thought,
    Tool(ToolChange),
    /// The session's running total.
    Cost(f64),
    Retry {
        wait: Duration,
        cause: Failure,
    },
    Other,
}

/// Only the first change to a call has its name, and only the later ones a telling title.
pub struct ToolChange {
    pub id: String,
    pub name: Option<String>,
    pub title: Option<String>,
    pub state: Option<ToolState>,
    pub is_command: bool,
    /// The work goes on after the call has returned.
    pub in_background: bool,
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum ToolState {
    /// The model is still writing the arguments.
    Pending,
    Running,
    Ended,
}

impl From<SessionUpdate> for Update {
    fn from(update: SessionUpdate) -> Self {
        let (meta, change) = match update {
            SessionUpdate::AgentMessageChunk(chunk) => match chunk.content {
                ContentBlock::Text(content) => (chunk.meta, Change::Text(content.text)),
                _ => (chunk.meta, Change::Other),
            },
            SessionUpdate::AgentThoughtChunk(chunk) => (chunk.meta, Change::Thought),
            SessionUpdate::ToolCall(call) => (call.meta.clone(), tool(call.into())),
            SessionUpdate::ToolCallUpdate(call) => (call.meta.clone(), tool(call)),
            SessionUpdate::UsageUpdate(usage) => {
                (usage.meta, usage.cost.map_or(Change::Other, |cost| Change::Cost(cost.amount)))
            }
            SessionUpdate::SessionInfoUpdate(info) => {
                let change = info.meta.as_ref().and_then(retry).unwrap_or(Change::Other);
                (info.meta, change)
            }
            _ => (None, Change::Other),
        };
        let child = meta.and_then(|meta| Some(meta.get("opencode/child-session")?["id"].as_str()?.to_owned()));
        Self { child, change }
    }
}

fn tool(call: ToolCallUpdate) -> Change {
    let fields = call.fields;
    let (input, output) = (fields.raw_input.unwrap_or_default(), fields.raw_output.unwrap_or_default());
    Change::Tool(ToolChange {
        id: call.tool_call_id.to_string(),
        name: fields.name,
        title: subject(&input).map(str::to_owned).or(fields.title),
        state: fields.status.map(|status| match status {
            ToolCallStatus::Pending => ToolState::Pending,
            ToolCallStatus::InProgress => ToolState::Running,
            _ => ToolState::Ended,
        }),
        is_command: fields.kind == Some(ToolKind::Execute),
        in_background: input["background"] == true || output["metadata"]["status"] == "running",
    })
}

/// The argument that says most about a call. opencode's own title is mostly just the tool's name.
pub fn subject(input: &Value) -> Option<&str> {
    ["command", "pattern", "path", "url", "query", "description"].iter().find_map(|key| input[key].as_str())
}

fn retry(meta: &Meta) -> Option<Change> {
    let retry = meta.get("opencode/retry")?;
    let next = humantime::parse_rfc3339(retry["nextRetryAt"].as_str()?).ok()?;
    let [name, message] = ["type", "message"].map(|key| retry["error"][key].as_str().unwrap_or_default());
    Some(Change::Retry {
        wait: next.duration_since(SystemTime::now()).unwrap_or_default(),
        cause: Failure::new(provider_category(name, message), message),
    })
}
