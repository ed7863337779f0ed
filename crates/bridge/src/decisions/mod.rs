//! The one mediator for approvals, questions and plan reviews.

mod request;

use std::sync::Arc;

pub use request::{Answer, Approval, Asker, Choice, Question, Subject, Verdict};

use crate::{app::App, conversation::Request, core::Core};

pub const QUESTIONS: &[crate::host::questions::Question] = &[];
pub const BUTTONS: &[crate::buttons::Action] = &[];
pub const COMMANDS: &[crate::commands::Command] = &[];

#[derive(Default)]
pub struct Decisions {}

/// Waits for a person, for as long as it takes. Dropping the future expires the request.
pub async fn approve(_core: &Arc<Core>, _asker: Asker, _approval: Approval) -> Verdict {
    Verdict::Rejected("Nobody can be asked.".into())
}

/// One answer for each question, or a sentence for the model that says why there are none. Drop it to expire it.
pub async fn ask(_core: &Arc<Core>, _asker: Asker, _questions: Vec<Question>) -> Result<Vec<Answer>, String> {
    Err("Nobody can be asked.".into())
}

/// Takes a message as the typed answer to an open question, if it is one.
pub async fn take_answer(_app: &Arc<App>, _request: &Request) -> bool {
    false
}

/// Expires the cards that the last run left open.
pub fn recover(_app: &Arc<App>) {}

/// Expires the open cards of an app that is closing.
pub fn suspend(_app: &Arc<App>) {}

/// Rejects what was waiting in a chat that the bot has left.
pub fn chat_left(_app: &Arc<App>, _chat: &lark::ChatId) {}
