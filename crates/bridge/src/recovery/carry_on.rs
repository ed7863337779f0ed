//! Continue, on the card of a turn that was cut off.

use cards::{Button, ButtonStyle, Text, text};
use lark::OpenId;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    access::Role,
    buttons::{self, Press},
    delivery::ReplyHead,
    host::agents::Replay,
    limits::{self, Rights},
};

const PROMPT: &str = "Your last turn was cut off. Continue from where it stopped, in the same language. \
                      Check what is already done before you repeat any action.";

#[derive(Serialize, Deserialize)]
struct CutOff {
    message: String,
    asker: Option<OpenId>,
}

pub fn button(head: &ReplyHead) -> Button {
    let turn = json!(CutOff { message: head.message.clone(), asker: head.asker.clone() }).to_string();
    buttons::button(text!("Continue", "继续"), "continue", &head.origin.place, &turn).styled(ButtonStyle::Primary)
}

pub async fn press(press: Press) -> Result<Text, Text> {
    let Press { app, caller, place, argument, .. } = &press;
    let unknown = || {
        text!(
            "The session here has no record of that turn. Send your message again.",
            "当前会话中没有那一轮的记录，请重新发送消息。"
        )
    };
    let CutOff { message, asker } = serde_json::from_str(argument).map_err(|_| unknown())?;
    if !caller.controls(asker.as_slice()) {
        return Err(text!(
            "Only the person who asked, or an admin, can continue it.",
            "只有提问者本人或管理员可以继续。"
        ));
    }
    // It stays the work of all who were behind it, so an admin's press does not lend them the admin's rights.
    let lost_access = || text!("The person who asked no longer has access.", "提问者已没有使用权限。");
    let asker = asker.map(|asker| app.access.authorize(&asker, place, Role::Member, "message"));
    let caller = asker.transpose().map_err(|_| lost_access())?.unwrap_or_else(|| caller.clone());
    let session = app.sessions.session_at(place).ok_or_else(unknown)?;
    if app.core.host.call(Replay { session, message: message.clone() }).await.is_ok_and(|events| events.is_empty()) {
        return Err(unknown());
    }
    let (delivery, card) = (app.delivery.clone(), press.click.message.clone());
    if limits::carry_over(&app.core, message.clone(), card.to_string()).await == Rights::Withdrawn {
        return Err(lost_access());
    }
    Press { caller, ..press }.say(PROMPT.into()).await.inspect(|_| delivery.show_continued(message, card))
}
