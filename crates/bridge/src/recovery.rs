//! Picks up what the last run left: open cards, unsent notices, and messages that never ran.

use std::sync::Arc;

use crate::{
    app::App,
    delivery::Reply,
    health::report,
    host::{EndReason, HostEvent, agents::Replay},
    intake,
    store::StoreError,
    turn::Turn,
};

pub const BUTTONS: &[crate::buttons::Action] = &[];

/// Call it before the first new event is taken, so that none is mistaken for old work.
pub fn start(app: &Arc<App>) {
    let exclusive = app.intake.recovering.clone().try_write_owned();
    let (notices, replies) = (app.delivery.resume_notices(), app.delivery.resume_replies());
    let (recovering, messages) = (app.clone(), app.inbox.open_messages());
    let recovered = async move {
        notices.await?;
        let mut messages = messages.await?;
        for reply in replies.await? {
            let its_message = reply.head().message.clone();
            if conclude(&recovering, reply).await {
                messages.retain(|message| *message.id != its_message);
            }
        }
        for message in messages {
            intake::dispatch(&recovering, message).await;
        }
        Ok::<_, StoreError>(())
    };
    app.tasks.spawn("recovery", async move {
        if let Err(error) = recovered.await {
            report(&format!("unfinished work could not be read: {error}"));
        }
        drop(exclusive);
    });
}

/// Ends the card of a turn that was cut off, with all that dsh's log knows of it.
/// Returns whether the turn's message is dealt with.
async fn conclude(app: &App, reply: Reply) -> bool {
    let head = reply.head();
    let logged = match app.sessions.session_at(&head.origin.place) {
        Some(session) => {
            app.core.host.call(Replay { session, message: head.message.clone() }).await.unwrap_or_default()
        }
        None => Vec::new(),
    };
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
