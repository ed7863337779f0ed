//! What the model is given for a chat message.

use cards::{Text, text};

use crate::{
    app::App,
    conversation::Request,
    host::agents::{PromptContent, SessionSpec},
};

pub struct Composed {
    pub content: PromptContent,
    /// Shown on the turn's card, such as that a picture was not seen.
    pub notes: Vec<Text>,
}

/// An error is the reason why the message cannot run.
pub async fn compose(_app: &App, request: &Request, _session: &SessionSpec) -> Result<Composed, Text> {
    let text = request.body.text.clone();
    if text.trim().is_empty() {
        return Err(text!(
            "There is no text in this message. Say what you need.",
            "这条消息没有文字，请说明你的需求。"
        ));
    }
    Ok(Composed { content: PromptContent { text }, notes: Vec::new() })
}
