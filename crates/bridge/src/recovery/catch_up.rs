//! Fetches from history what was said while nobody was listening. Each look is a metered call.

use std::{sync::Arc, time::Duration};

use lark::Message;
use tokio::{sync::watch, time::sleep};

use super::{gaps, retention};
use crate::{
    app::App,
    clock::now_ms,
    delivery::{Backoff, Pace},
    intake,
    routing::Place,
};

const CONVERSATIONS: u32 = 20;
const MESSAGES: usize = 200;
const CLOCK_SKEW_MS: i64 = 60_000;
/// The chat's new messages wait for the look, since they come after what it finds.
const LOOK_WITHIN: Duration = Duration::from_secs(5);
/// Longer than it takes to notice a dead socket.
const BEAT: Duration = Duration::from_mins(1);
/// Each sweep triples the time that the link must stay up before the next, so a flapping link gets few.
const FIRST_STEADY: Duration = Duration::from_secs(2);
const LONGEST_STEADY: Duration = Duration::from_mins(30);
const FORGIVE_AFTER: Duration = Duration::from_hours(1);

/// Follows whether the link is up. Never ends.
pub async fn follow(app: &Arc<App>, mut up: watch::Receiver<bool>) {
    let mut steady = Duration::ZERO;
    while up.wait_for(|up| *up).await.is_ok() {
        tokio::select! {
            _ = up.changed() => {}
            () = keep_time(app) => {}
            () = sweep_when_steady(app, &mut steady) => {}
        }
    }
}

/// Records the beat before the last. A socket that died, or a laptop that slept, is noticed before the next one.
async fn keep_time(app: &App) {
    loop {
        let time_ms = now_ms();
        sleep(BEAT).await;
        gaps::note_heard(app, time_ms);
    }
}

async fn sweep_when_steady(app: &Arc<App>, steady: &mut Duration) {
    let began = tokio::time::Instant::now();
    sleep(*steady).await;
    *steady = (*steady * 3).clamp(FIRST_STEADY, LONGEST_STEADY);
    // Later rounds find only the gaps of looks that failed and of messages that could not be stored.
    loop {
        if app.quota.ceiling() > Pace::Frugal {
            for place in gaps::recent(app, CONVERSATIONS).await.unwrap_or_default() {
                let (looking, ticket) = (app.clone(), app.intake.queue_for(&place.chat));
                app.tasks.spawn("catch up", async move {
                    let _turn = ticket.called().await;
                    look(&looking, &place).await;
                });
            }
        }
        sleep(BEAT).await;
        if began.elapsed() >= FORGIVE_AFTER {
            *steady = Duration::ZERO;
        }
    }
}

/// Closes a conversation's gap, if it has one. Call it in the chat's turn.
pub async fn look(app: &Arc<App>, place: &Place) {
    let Ok(Some(gap)) = gaps::at(app, place).await else { return };
    if app.access.has_left(&place.chat) {
        return gaps::close(app, place, &gap);
    }
    // Further back, a message that has run could no longer be told from a new one.
    let since_ms = (gap.since_ms - CLOCK_SKEW_MS).max(now_ms() - retention::LOOK_BACK_MS);
    let history = app.client.history(&place.chat, place.thread.as_ref(), since_ms, MESSAGES);
    let items = match tokio::time::timeout(LOOK_WITHIN, history).await {
        Ok(Ok(items)) => items,
        Ok(Err(error)) if Backoff::default().delay(&error).is_none() => {
            tracing::info!(%error, "missed messages cannot be fetched");
            Vec::new()
        }
        _ => return,
    };
    for item in items.into_iter().filter(|item| !item.deleted) {
        let message = Message { direct: place.direct, ..item.message };
        let id = message.id.clone();
        if intake::screen(app, &message) && app.inbox.take(message).await.is_err() {
            return;
        }
        if let Some(entry) = app.inbox.claim(&id) {
            intake::admit(app, entry).await;
        }
    }
    gaps::close(app, place, &gap);
}
