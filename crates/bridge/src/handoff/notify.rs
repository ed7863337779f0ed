//! The tool `lark_notify`. It names no address, so it can reach only the owner and the session's own chat.

use std::{sync::Arc, time::Duration};

use cards::{Pages, Tone, text};
use futures_util::future::join_all;
use serde::Deserialize;
use ts_rs::TS;

use super::{continue_button, whereabouts};
use crate::{
    app::App,
    audit::{self, Actor, Entry},
    core::Core,
    decisions::Asker,
    limits::{self, Rights},
    routing::{Address, Origin},
};

const LONGEST_CHARS: usize = 4000;
const PAGE_BYTES: usize = 24_000;
const WAIT_FOR_ARRIVAL: Duration = Duration::from_secs(10);

#[derive(Deserialize, TS)]
#[ts(export, rename = "NotifyRequest")]
pub struct Request {
    asker: Asker,
    message: String,
    to: Option<String>,
}

/// A sentence for the model, either way.
pub async fn notify(core: Arc<Core>, request: Request) -> Result<String, String> {
    let app = core.app().ok_or("No Feishu or Lark app is connected.")?;
    let entry = Entry::new(Actor::Plugin, "notify").about(&request.asker.root);
    let outcome = send(&app, request).await;
    audit::record(&core, entry.refused(outcome.is_err()));
    outcome
}

async fn send(app: &Arc<App>, Request { asker, message, to }: Request) -> Result<String, String> {
    if message.trim().is_empty() || message.chars().count() > LONGEST_CHARS {
        return Err(format!("Not sent: `message` must have 1 to {LONGEST_CHARS} characters."));
    }
    let chat = match (to.as_deref(), own_chat(app, &asker.root)) {
        (Some("owner"), _) => None,
        (Some("chat"), None) => return Err("Not sent: no chat shows this turn. You can notify the owner.".into()),
        (Some("chat") | None, chat) => chat,
        _ => return Err("Not sent: `to` must be \"owner\" or \"chat\". Nobody else can be reached.".into()),
    };
    let address = match &chat {
        Some(origin) => origin.beside(),
        None => Address::person(&app.access.owner().ok_or("Not sent: the owner is not known.")?),
    };
    let member = match limits::rights(&app.core, &asker.session).await {
        Rights::Full => None,
        Rights::Member(member) => Some(member.person),
        Rights::Withdrawn => return Err("Not sent: the person who asked no longer has access.".into()),
    };
    app.notify_allowance.spend(&asker.root, member.as_ref(), chat.is_none()).map_err(|wait| {
        format!("Not sent: too many messages within an hour. There is room again in {} min.", wait.as_secs() / 60 + 1)
    })?;

    let mut pages = Pages::new(PAGE_BYTES);
    pages.markdown(&app.core.secrets.masker().mask(&message));
    let (mut pages, mut last) = pages.finish();
    if chat.is_none() {
        last = last.aside(whereabouts(app, &asker.root));
        if let Some(member) = member {
            let name = app.names.of(&member).await;
            last = last.aside(text!("Sent during a turn of {name}.", "发送于 {name} 发起的任务中。"));
        } else if app.sessions.place_of(&asker.root).is_none() {
            last = last.buttons([continue_button(&asker.root)]);
        }
    }
    pages.push(last);
    let arrivals = join_all(pages.into_iter().map(|page| {
        let page = page.title(Tone::Info, text!("From the agent", "智能体的消息"));
        app.delivery.deliver(&format!("notify:{}", uuid::Uuid::new_v4()), &address, page)
    }));
    let whom = if chat.is_some() { "the chat" } else { "the owner" };
    match tokio::time::timeout(WAIT_FOR_ARRIVAL, arrivals).await {
        Ok(arrivals) if arrivals.iter().any(Option::is_none) => Err(format!("Lark refused the message to {whom}.")),
        Ok(arrivals) if arrivals.iter().flatten().any(|arrival| arrival.altered) => {
            Ok(format!("Sent to {whom}, but the organisation's content audit masked or blocked some of it."))
        }
        Ok(_) => Ok(format!("Sent to {whom}.")),
        Err(_) => Ok(format!("Lark is slow. The message is stored and will reach {whom}; do not send it again.")),
    }
}

/// A turn that was typed in dsh, and stays there, has no chat.
fn own_chat(app: &Arc<App>, session: &str) -> Option<Origin> {
    let conversation = app.conversation(&app.sessions.place_of(session)?);
    let overview = conversation.overview();
    match overview.turn {
        Some(turn) => Some(turn.origin),
        None if overview.busy => None,
        None => Some(app.sessions.record(&conversation.place)?.origin),
    }
}
