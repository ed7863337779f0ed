//! Buttons that type a command for whoever presses them, so that a press has that command's rights and no others.

use cards::{Button, ButtonStyle, Text, text};
use futures_util::FutureExt;
use lark::Message;

use super::{Answer, Invocation, invoke, parse::parse_text, reply_id};
use crate::{
    access::Role,
    buttons::{Action, Press, button},
    conversation::Request,
};

pub const BUTTONS: &[Action] = &[Action { name: "command", needs: Role::Member, run: |press| run(press).boxed() }];

impl Invocation {
    /// A button for this command's reply. The reply to `line` takes the card's place.
    pub fn button(&self, label: Text, line: &str) -> Button {
        let origin = &self.request.origin;
        button(label, "command", &origin.place, &format!("{} {line}", origin.message))
    }

    /// One of several choices, of which the `current` one stands out.
    pub fn choice(&self, label: Text, line: &str, current: bool) -> Button {
        let button = self.button(label, line);
        if current { button.styled(ButtonStyle::Primary) } else { button }
    }
}

async fn run(press: Press) -> Result<Text, Text> {
    let Press { app, argument, .. } = &press;
    let (asked, line) = argument.split_once(' ').unwrap_or_default();
    let line = parse_text(line).ok_or_else(|| text!("This button has no command.", "此按钮没有对应的命令。"))?;
    let origin = press.origin(asked.into());
    let message = Message {
        id: asked.into(),
        chat: origin.place.chat.clone(),
        sender: origin.sender.clone(),
        ..Message::default()
    };
    let (card, request) = (reply_id(&origin), Request { body: message.read(&app.bot.open_id), message, origin });
    if let Answer::Notice(notice) = invoke(app.clone(), request, line).await? {
        app.delivery.revise(&card, notice);
    }
    Ok(text!("Done.", "已完成。"))
}
