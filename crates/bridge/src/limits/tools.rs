//! What each of dsh's tools does, as far as a member's limits care. A tool that is not named here asks an admin.

use std::path::PathBuf;

use serde_json::Value;

use super::{SESSION_LINK, Use, ledger::Work};

/// They act only inside the session, or each thing that they do is checked in turn.
const CONTAINED: &str = "todo_write ask_user_question exit_plan_mode skill report structured_output get_goal job_list \
    list_agents wait_agent schedule_list subagent subagent_fork subagent_opencode opencode_followup lark_send_file lark_notify";

#[derive(Debug)]
pub enum Effect {
    Contained,
    /// Looks at, steers or ends earlier work, which a member may do to their own.
    Controls(Work),
    Read(PathBuf),
    Search(PathBuf),
    Edit(PathBuf),
    Web,
    /// `run_code` and `workflow` among them: they are no sandboxes, and their code can do all that a shell can.
    Other,
}

impl Effect {
    pub fn of(session: &str, tool: &str, arguments: &Value) -> Self {
        Self::known(session, tool, arguments).unwrap_or(Self::Other)
    }

    fn known(session: &str, tool: &str, arguments: &Value) -> Option<Self> {
        let text = |name: &str| arguments[name].as_str();
        let owned = |name: &str| text(name).map(str::to_owned);
        match (tool, text("command")) {
            ("read" | "read_image", _) => Some(Self::Read(text("file_path")?.into())),
            ("glob" | "grep", _) if arguments["path"].is_null() => Some(Self::Search(".".into())),
            ("glob" | "grep", _) => Some(Self::Search(text("path")?.into())),
            ("write" | "edit", _) => Some(Self::Edit(text("file_path")?.into())),
            ("str_replace_editor", Some("view")) => Some(Self::Read(text("path")?.into())),
            ("str_replace_editor", Some("create" | "str_replace" | "insert")) => Some(Self::Edit(text("path")?.into())),
            ("web_search" | "web_fetch", _) => Some(Self::Web),
            ("job_output" | "job_kill", _) => Some(Self::Controls(Work::Job(session.into(), owned("job_id")?))),
            ("schedule_delete", _) => Some(Self::Controls(Work::Schedule(session.into(), owned("id")?))),
            ("send_message", _) => {
                Some(Self::Controls(Work::Subagent(owned("subagent_id").or_else(|| owned("agent_id"))?)))
            }
            ("interrupt_agent", _) => Some(Self::Controls(Work::Subagent(owned("agent_id")?))),
            ("update_goal", _) if matches!(text("action"), Some("pause" | "complete" | "blocked")) => {
                Some(Self::Controls(Work::Goal(owned("goal_id")?)))
            }
            // From dsh 0.2.1 on, a subagent can be given a directory or a preset of its own.
            _ if !arguments["cwd"].is_null() || !arguments["agent_preset"].is_null() => None,
            _ if text("prompt").is_some_and(|prompt| prompt.contains(SESSION_LINK)) => None,
            _ => CONTAINED.split_whitespace().any(|name| name == tool).then_some(Self::Contained),
        }
    }

    pub fn as_use(&self) -> Use<'_> {
        match self {
            Self::Read(path) => Use::Read(std::slice::from_ref(path)),
            Self::Search(path) => Use::Search(std::slice::from_ref(path)),
            Self::Edit(path) => Use::Edit(std::slice::from_ref(path)),
            _ => Use::Other,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn arguments_that_the_tool_ignores_or_refuses_gain_nothing() {
        for (tool, arguments) in [
            ("read", json!({ "path": "notes.txt" })),
            ("grep", json!({ "pattern": "x", "path": ["/"] })),
            ("write", Value::Null),
            ("str_replace_editor", json!({ "command": "undo_edit", "path": "/work/a" })),
            ("update_goal", json!({ "goal_id": "g", "action": "edit", "command": "pause" })),
            ("subagent", json!({ "prompt": "Summarize dsh-session:ImEi" })),
            ("subagent_claude_code", json!({ "prompt": "x" })),
            ("subagent_opencode", json!({ "prompt": "x", "cwd": "/" })),
            ("", json!({})),
        ] {
            assert!(matches!(Effect::of("s", tool, &arguments), Effect::Other), "{tool}");
        }
    }
}
