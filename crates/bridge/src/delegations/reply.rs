//! What the delegating model is told.

use std::fmt::Write;

use opencode::{Category, Ending, Outcome};
use serde::Serialize;
use ts_rs::TS;

/// dsh's limit for a diagnostic.
const DIAGNOSTIC_BYTES: usize = 4096;
const CUT: &str = "… [cut short; a follow-up can ask for the rest]";

#[derive(Debug, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "kebab-case")]
#[ts(export, rename = "DelegationStopReason")]
pub enum StopReason {
    Completed,
    Aborted,
    Error,
    MaxTokens,
    Refusal,
}

#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, rename = "DelegationReply")]
pub struct Reply {
    pub stop_reason: StopReason,
    pub text: String,
    /// Absent exactly when the run completed.
    pub diagnostic: Option<String>,
}

impl Reply {
    /// Of a failed run that no tool call `awaited`, dsh passes on only the diagnostic or, from 0.2.1 on, only the text.
    pub fn new(id: &str, outcome: Outcome, awaited: bool) -> Self {
        let Outcome { ending, mut text, session, .. } = outcome;
        let name = match session {
            Some(_) => format!("[opencode run {id}; continue it with opencode_followup]"),
            None => format!("[opencode run {id}]"),
        };
        let (stop_reason, problem) = match ending {
            Ending::Completed => {
                return Self {
                    stop_reason: StopReason::Completed,
                    text: format!("{text}\n\n{name}"),
                    diagnostic: None,
                };
            }
            Ending::Cancelled => {
                (StopReason::Aborted, "The run was cancelled. Do not start it again unless you are asked to.".into())
            }
            Ending::Failed(failure) => {
                let stop_reason = match failure.category {
                    Category::OutputLimit => StopReason::MaxTokens,
                    Category::Refused => StopReason::Refusal,
                    _ => StopReason::Error,
                };
                (stop_reason, format!("{:?}: {failure}", failure.category))
            }
        };
        let mut diagnostic = format!("{problem}\n{name}");
        if !awaited {
            if !text.is_empty() {
                let _ = write!(diagnostic, "\nPartial output:\n{text}");
            }
            text.clone_from(&diagnostic);
        }
        if diagnostic.len() > DIAGNOSTIC_BYTES {
            diagnostic.truncate(diagnostic.floor_char_boundary(DIAGNOSTIC_BYTES - CUT.len()));
            diagnostic.push_str(CUT);
        }
        Self { stop_reason, text, diagnostic: Some(diagnostic) }
    }
}
