//! Requests of dsh's own. Each comes with a prompt that the shim holds ready for dsh's UI.

use std::{path::PathBuf, sync::Arc};

use cards::{Text, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use super::{Answer, Approval, Asker, Matter, Question, Response, Subject, mediate};
use crate::{
    core::Core,
    limits::{self, Rights},
};

#[derive(Deserialize, TS)]
#[ts(export)]
pub struct DshApproval {
    prompt: String,
    asker: Asker,
    tool: String,
    /// Null when the request belongs to no tool call that we have seen.
    #[ts(type = "unknown")]
    arguments: Value,
    cwd: PathBuf,
    reason: Option<String>,
}

#[derive(Serialize, TS)]
#[serde(rename_all = "kebab-case")]
#[ts(export)]
pub enum DshOutcome {
    AllowedOnce,
    Rejected,
    Unavailable,
}

#[derive(Deserialize, TS)]
#[ts(export)]
pub struct DshQuestions {
    prompt: String,
    asker: Asker,
    questions: Vec<Question>,
    /// For a plan review, the label of the choice that approves.
    approve: Option<String>,
}

pub async fn approval(core: Arc<Core>, request: DshApproval) -> DshOutcome {
    let DshApproval { prompt, asker, tool, arguments, cwd, reason } = request;
    let sandbox = arguments["sandbox_permissions"].as_str().unwrap_or_default();
    // A member's turn gets no standing permission to leave the sandbox.
    let may_remember = !arguments.is_null() && limits::rights(&core, &asker.session).await == Rights::Full;
    let (reason, is_escalation) = explain(reason, sandbox);
    if is_escalation && limits::take_allowed_escalation(&core, &asker, &tool, &arguments).await {
        return DshOutcome::AllowedOnce;
    }
    let approval = Approval {
        subject: match arguments {
            Value::Null => Subject::Other { input: String::new() },
            _ => Subject::of_call(&tool, &arguments, &cwd),
        },
        rule_scope: may_remember.then(|| format!("dsh {}", if is_escalation { sandbox } else { &reason.en })),
        tool,
        reason,
    };
    match mediate(&core, asker, Matter::Approval(approval), Some(prompt)).await {
        Ok(response) if response.grants() => DshOutcome::AllowedOnce,
        Ok(_) => DshOutcome::Rejected,
        Err(_) => DshOutcome::Unavailable,
    }
}

/// Also says whether the request is for a wider sandbox, whose justification is worded anew each time.
fn explain(reason: Option<String>, sandbox: &str) -> (Text, bool) {
    let Some(reason) = reason else {
        return (text!("dsh asks before this runs.", "dsh 要求先获得批准。"), false);
    };
    match reason.strip_prefix(&format!("escalate sandbox to {sandbox}: ")) {
        Some(why) => (escalation_reason(sandbox, why), true),
        None => (Text::verbatim(reason), false),
    }
}

pub fn escalation_reason(sandbox: &str, why: &str) -> Text {
    text!(
        "This needs more than the sandbox allows ({sandbox}). The agent says: {why}",
        "此操作超出沙箱的限制（{sandbox}）。智能体的理由：{why}"
    )
}

pub async fn questions(core: Arc<Core>, request: DshQuestions) -> Result<Vec<Answer>, String> {
    let DshQuestions { prompt, asker, questions, approve } = request;
    let (matter, approve) = match (&questions[..], approve) {
        ([Question { detail: Some(plan), .. }], Some(approve)) => (Matter::Plan { plan: plan.clone() }, Some(approve)),
        _ => (Matter::Questions { questions }, None),
    };
    Ok(match mediate(&core, asker, matter, Some(prompt)).await? {
        Response::Answers { answers } => answers,
        Response::Allow | Response::AlwaysAllow => vec![Answer { selected: Vec::from_iter(approve), typed: None }],
        Response::Feedback { text } => vec![Answer { selected: Vec::new(), typed: Some(text) }],
        Response::Reject => vec![Answer::default()],
    })
}
