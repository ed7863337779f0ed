//! The one mediator for approvals, questions and plan reviews.

use std::sync::Arc;

use crate::{app::App, conversation::Request};

pub const QUESTIONS: &[crate::host::questions::Question] = &[];
pub const BUTTONS: &[crate::buttons::Action] = &[];
pub const COMMANDS: &[crate::commands::Command] = &[];

#[derive(Default)]
pub struct Decisions {}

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
