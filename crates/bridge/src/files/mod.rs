//! Files and pictures, in and out.

use std::sync::Arc;

use crate::{app::App, conversation::Request};

pub const QUESTIONS: &[crate::host::questions::Question] = &[];
pub const COMMANDS: &[crate::commands::Command] = &[];

#[derive(Default)]
pub struct Files {}

/// Keeps a file or picture for the question that follows it, if that is all the message is.
pub async fn hold(_app: &Arc<App>, _request: &Request) -> bool {
    false
}

/// Sees a group message that does not address the bot.
pub fn overhear(_app: &Arc<App>, _message: &lark::Message) {}

/// Uploads the pictures that a finished answer links from its workspace.
pub async fn show_pictures(
    _client: &lark::Client,
    _head: &crate::delivery::ReplyHead,
    _view: &mut cards::turn::TurnView,
) {
}

/// Starts the clean-up of old downloads.
pub fn start(_app: &Arc<App>) {}
