//! Why a run or a check failed, and what to do about it.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// Enough for a provider's message or the end of a stack trace, and small enough for a tool's diagnostic.
const MAX_DETAIL_BYTES: usize = 2000;

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, rename = "OpencodeCategory")]
pub enum Category {
    NotInstalled,
    TooOld,
    Misconfigured,
    BadDirectory,
    NotLoggedIn,
    /// The quota is spent, or the provider asks for a long wait.
    Quota,
    ModelUnavailable,
    /// Any other error from the model's provider.
    Provider,
    Stalled,
    EmptyAnswer,
    Refused,
    OutputLimit,
    /// opencode kept asking for things that were rejected.
    Rejected,
    SessionGone,
    SessionBusy,
    Crashed,
    /// opencode sent something that we can't make sense of.
    Protocol,
}

impl Category {
    /// Advice for the model that delegated.
    pub fn next_step(self) -> &'static str {
        match self {
            Self::NotInstalled => {
                "Ask the user to run `npm install -g @opencode/cli`, or to set the command in the OpenCode settings."
            }
            Self::TooOld => "Ask the user to upgrade with `npm install -g @opencode/cli`.",
            Self::Misconfigured => "Ask the user to correct the OpenCode settings or opencode's own configuration.",
            Self::BadDirectory => "Correct what is wrong with the directory, or delegate from another one.",
            Self::NotLoggedIn => {
                "Ask the user to run `opencode auth login`, or to add the provider's key to the environment in the \
                 OpenCode settings."
            }
            Self::Quota => "Do not retry now. Ask the user to wait, add credit or choose another OpenCode model.",
            Self::ModelUnavailable => "Ask the user to choose an available model in the OpenCode settings.",
            Self::Provider => "Try once more. If it fails again, tell the user or do the task yourself.",
            Self::Stalled | Self::Crashed => "Check what was already changed, then continue with a follow-up.",
            Self::EmptyAnswer => "Check what was changed, or ask for a summary in a follow-up.",
            Self::Refused => "Tell the user that opencode's model declined the task.",
            Self::OutputLimit => "Ask for the rest, or for a shorter answer, in a follow-up.",
            Self::Rejected => "Do not work around the rejections. Tell the user what opencode needed.",
            Self::SessionGone => "Start a new delegation, with all the context that it needs.",
            Self::SessionBusy => "Wait for the running delegation to end, then send the follow-up.",
            Self::Protocol => "Ask the user to run the health check in the OpenCode settings.",
        }
    }
}

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize, thiserror::Error, TS)]
#[error("{detail}\n{}", category.next_step())]
#[ts(export, rename = "OpencodeFailure")]
pub struct Failure {
    pub category: Category,
    /// What happened, in English. It may quote opencode or a provider.
    pub detail: String,
}

impl Failure {
    pub fn new(category: Category, detail: impl AsRef<str>) -> Self {
        Self { category, detail: shorten(detail.as_ref(), MAX_DETAIL_BYTES) }
    }
}

pub(crate) fn shorten(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes { text.into() } else { format!("{}…", &text[..text.floor_char_boundary(max_bytes)]) }
}
