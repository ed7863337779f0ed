//! Picks up what the last run left: open cards, unsent notices, and messages that never ran or never came.

pub mod carry_on;
pub mod catch_up;
pub mod gaps;
pub mod late;
mod retention;

use std::{collections::HashMap, sync::Arc};

use futures_util::FutureExt;
use lark::ChatId;
pub use retention::prune_daily;

use crate::{
    access::Role,
    app::App,
    buttons::Action,
    delivery::Reply,
    guardian,
    host::{EndReason, HostEvent, agents::Replay},
    inbox::Entry,
    intake,
    routing::Place,
    store::StoreError,
    turn::Turn,
};

pub const BUTTONS: &[Action] = &[
    Action { name: "continue", needs: Role::Member, run: |press| carry_on::press(press).boxed() },
    Action { name: "run-late", needs: Role::Member, run: |press| late::decide(press, true).boxed() },
    Action { name: "discard-late", needs: Role::Member, run: |press| late::decide(press, false).boxed() },
];

/// One chat's unfinished work.
#[derive(Default)]
struct Left {
    replies: Vec<Reply>,
    messages: Vec<Entry>,
}

/// Makes `app` the running one. Its rows are read first, so that no new turn is mistaken for old work.
pub fn start(app: &Arc<App>) {
    if guardian::is_on_duty(&app.core) {
        return guardian::begin(app);
    }
    let (notices, replies) = (app.delivery.resume_notices(), app.delivery.resume_replies());
    let (recovering, messages) = (app.clone(), app.inbox.open_messages());
    app.core.set_app(app.clone());
    app.tasks.spawn("recovery", async move {
        let app = recovering;
        let mut chats = HashMap::<ChatId, Left>::new();
        or_raise(notices.await);
        for reply in or_raise(replies.await) {
            chats.entry(reply.head().origin.place.chat.clone()).or_default().replies.push(reply);
        }
        for entry in or_raise(messages.await) {
            chats.entry(entry.message.chat.clone()).or_default().messages.push(entry);
        }
        for (chat, left) in chats {
            let (picking_up, ticket) = (app.clone(), app.intake.queue_for(&chat));
            app.tasks.spawn("recover a chat", async move {
                let _turn = ticket.called().await;
                pick_up(&picking_up, left).await;
            });
        }
        let _ = app.intake.recovered.set(());
    });
}

fn or_raise<T: Default>(read: Result<T, StoreError>) -> T {
    read.inspect_err(StoreError::raise).unwrap_or_default()
}

async fn pick_up(app: &Arc<App>, Left { replies, mut messages }: Left) {
    for reply in replies {
        let (place, its_message) = (reply.head().origin.place.clone(), reply.head().message.clone());
        if !conclude(app, reply).await {
            continue;
        }
        // dsh's log also knows of the messages that joined the turn and were acted on.
        for entry in std::mem::take(&mut messages) {
            let id = &entry.message.id;
            if **id == its_message || logged(app, &place, id).await.iter().any(is_work) {
                app.inbox.settle(id);
            } else {
                messages.push(entry);
            }
        }
    }
    for entry in messages {
        intake::admit(app, entry).await;
    }
}

fn is_work(event: &HostEvent) -> bool {
    match event {
        HostEvent::TextDelta { text } | HostEvent::StepAnswered { text, .. } => !text.is_empty(),
        event => matches!(event, HostEvent::ToolCalled { .. }),
    }
}

/// The events of the turn that took a message, from that moment on.
async fn logged(app: &App, place: &Place, message: &str) -> Vec<HostEvent> {
    let Some(session) = app.sessions.session_at(place) else { return Vec::new() };
    app.core.host.call(Replay { session, message: message.to_owned() }).await.unwrap_or_default()
}

/// Ends the card of a turn that was cut off, with all that dsh's log knows of it.
/// Returns whether the turn's message is dealt with.
async fn conclude(app: &App, reply: Reply) -> bool {
    let logged = logged(app, &reply.head().origin.place, &reply.head().message).await;
    let reason = match logged.last() {
        Some(HostEvent::TurnEnded { reason }) => reason.clone(),
        _ => EndReason::Interrupted,
    };
    let turn = Turn::recovered(app, reply, logged);
    let settled = turn.has_begun() || reason != EndReason::Interrupted;
    if settled {
        turn.end(&reason);
    } else {
        turn.suspend();
    }
    settled
}
