//! What can be asked of a person, and what comes back.

use std::path::PathBuf;

use cards::Text;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// Who waits for the answer. The shim builds it with `askerOf`.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct Asker {
    /// The dsh session whose tool call waits, which may be a subagent's.
    pub session: String,
    /// Its nearest ancestor that is no subagent, or else itself. That session's chat is asked, and keeps the rules.
    pub root: String,
    pub call: Option<String>,
}

#[derive(Clone, Debug, Serialize, TS)]
#[ts(export)]
pub struct Approval {
    pub tool: String,
    pub subject: Subject,
    /// Why a person is asked, in one sentence.
    #[ts(type = "{ en: string, zh: string }")]
    pub reason: Text,
    /// Offers Always allow, and lets an earlier one apply. The rule is this scope (the kind of right that is granted,
    /// such as `opencode`), the tool, and the exact command, paths or input. `None` asks every time.
    pub rule_scope: Option<String>,
}

/// Shown exactly and whole.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
#[ts(export, rename = "ApprovalSubject")]
pub enum Subject {
    Command { command: String, directory: Option<PathBuf> },
    Paths { paths: Vec<PathBuf> },
    Diff { paths: Vec<PathBuf>, diff: String },
    Other { input: String },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Allowed,
    /// With a sentence for the model that says why.
    Rejected(String),
}

/// A typed answer is always accepted, as well as the choices.
#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
#[ts(export, rename = "AskedQuestion")]
pub struct Question {
    pub header: Option<String>,
    pub text: String,
    pub detail: Option<String>,
    pub choices: Vec<Choice>,
    pub multiple: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[ts(export, rename = "QuestionChoice")]
pub struct Choice {
    pub label: String,
    pub description: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[ts(export, rename = "QuestionAnswer")]
pub struct Answer {
    /// Labels of choices.
    pub selected: Vec<String>,
    pub typed: Option<String>,
}

#[derive(Clone, Debug, Serialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
#[ts(export, rename = "DecisionMatter")]
pub enum Matter {
    Approval(Approval),
    Questions { questions: Vec<Question> },
    Plan { plan: String },
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
#[ts(export, rename = "DecisionResponse")]
pub enum Response {
    Allow,
    AlwaysAllow,
    Reject,
    /// A rejection that says what to do instead.
    Feedback {
        text: String,
    },
    Answers {
        answers: Vec<Answer>,
    },
}

impl Response {
    pub(super) fn grants(&self) -> bool {
        matches!(self, Self::Allow | Self::AlwaysAllow)
    }

    pub(super) fn into_answers(self) -> Vec<Answer> {
        if let Self::Answers { answers } = self { answers } else { Vec::new() }
    }
}

impl Matter {
    pub(super) fn questions(&self) -> Option<&[Question]> {
        if let Self::Questions { questions } = self { Some(questions) } else { None }
    }

    pub(super) fn takes(&self, response: &Response) -> bool {
        match (self, response) {
            (Self::Questions { questions }, Response::Answers { answers }) => questions.len() == answers.len(),
            (Self::Questions { .. }, _)
            | (_, Response::Answers { .. })
            | (Self::Plan { .. }, Response::AlwaysAllow) => false,
            (Self::Approval(approval), Response::AlwaysAllow) => approval.rule_scope.is_some(),
            _ => true,
        }
    }
}
