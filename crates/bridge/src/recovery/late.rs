//! A message that is too old to run unasked waits in the inbox, shown with its age, for Run or Discard.

use std::time::Duration;

use cards::{ButtonStyle, Notice, Text, Tone, clip, duration, text};
use lark::{Message, MessageId};

use crate::{
    app::App,
    buttons::{Press, button},
    clock::now_ms,
    endings, intake,
    routing::Address,
};

const PREVIEW_CHARS: usize = 300;

fn notice_id(message: &str) -> String {
    format!("late:{message}")
}

pub async fn offer(app: &App, message: &Message) {
    let origin = app.routing.origin(message).await;
    let age = duration(Duration::from_mins(now_ms().abs_diff(message.created_ms) / 60_000));
    // A comment can show no buttons.
    let place = Some(&origin.place).filter(|place| !place.is_comment());
    let address = place.map_or_else(|| Address::person(&message.sender), |_| origin.reply());
    let choice = |label, action| button(label, action, place, &message.id);
    // Masked first: clipping could cut a secret into something that is no longer recognised.
    let preview = clip(&app.core.secrets.masker().mask(&message.read(&app.bot.open_id).text), PREVIEW_CHARS);
    let mut notice = Notice::titled(Tone::Warning, text!("Sent {} ago", "发送于 {}前", age)).line(text!(
        "dsh could not run this at the time. Do you still want it?",
        "dsh 当时未能执行这条消息。现在还需要吗？"
    ));
    if place.is_none() {
        notice = notice.aside(text!("Your comment on a document.", "你在文档中的评论。"));
    } else if !preview.is_empty() {
        notice = notice.literal(preview);
    }
    let run = choice(text!("Run", "执行"), "run-late").styled(ButtonStyle::Primary);
    let notice = notice.buttons([run, choice(text!("Discard", "丢弃"), "discard-late")]);
    app.delivery.notify(&notice_id(&message.id), &address, notice);
}

pub async fn decide(Press { app, caller, place, argument, .. }: Press, run: bool) -> Result<Text, Text> {
    let ticket = app.intake.queue_for(&place.chat);
    let decided = app.inbox.decide_late(&argument, run, move |sender| caller.controls(std::slice::from_ref(sender)));
    let message = decided.await.map_err(|error| Text::verbatim(error.to_string()))?.ok_or_else(|| {
        text!("That message is no longer waiting, or is someone else's.", "这条消息已不在等待中，或者不是你发送的。")
    })?;
    let fate = if run { text!("Run as asked.", "已按要求执行。") } else { text!("Discarded.", "已丢弃。") };
    app.delivery.revise(&notice_id(&argument), Notice::default().aside(fate.clone()));
    if run {
        let _turn = ticket.called().await;
        intake::dispatch(&app, message).await;
    }
    Ok(fate)
}

pub async fn recall(app: &App, message: &MessageId) {
    if let Ok(Some(_)) = app.inbox.decide_late(message, false, |_| true).await {
        let recalled = endings::recalled();
        app.delivery.revise(&notice_id(message), Notice::default().aside(recalled));
    }
}
