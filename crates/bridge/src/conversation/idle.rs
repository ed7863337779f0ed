//! Time passing with nothing happening: a turn that has gone silent, a conversation that nobody uses.

use std::{sync::Arc, time::Duration};

use cards::{duration, text};

use super::Conversation;
use crate::{app::App, host::agents::Release, turn::Turn};

const RELEASE_AFTER: Duration = Duration::from_mins(30);
const SILENCE_CHECK: Duration = Duration::from_secs(1);

impl Conversation {
    /// Applies the conversation's idle limit, as it is at each moment, for as long as this turn runs.
    pub(super) fn watch_for_silence(&self, turn: &Turn) {
        let (this, id) = (self.clone(), turn.id().to_owned());
        self.app.tasks.spawn("idle limit", async move {
            loop {
                tokio::time::sleep(SILENCE_CHECK).await;
                let state = this.state.lock();
                let Some(turn) = state.running_turn().filter(|turn| turn.id() == id) else { return };
                let limit = this.app.sessions.record(&this.place).and_then(|record| record.idle_limit);
                // Waiting for a person happens inside a tool call too.
                if let Some(limit) = limit.filter(|&limit| !limit.is_zero() && turn.last_event.elapsed() >= limit)
                    && !turn.is_in_a_tool()
                {
                    turn.note(text!(
                        "Stopped after {} without activity. /timeout changes this limit.",
                        "已连续 {} 没有动静，因此停止。可用 /timeout 调整此限制。",
                        duration(limit)
                    ));
                    return this.cancel_running(&state);
                }
            }
        });
    }

    fn is_unused(&self) -> bool {
        let state = self.state.lock();
        !state.is_busy() && state.last_used.elapsed() >= RELEASE_AFTER
    }
}

/// Frees the memory of unused conversations, ours and dsh's. An agent with background work stays.
pub async fn release_idle(app: Arc<App>) {
    loop {
        tokio::time::sleep(RELEASE_AFTER / 6).await;
        for conversation in app.conversations.all(&app) {
            let _turn = app.conversations.host_calls.enter(conversation.place.key()).called().await;
            if !conversation.is_unused() {
                continue;
            }
            if let Some(session) = app.sessions.session_at(&conversation.place)
                && !(app.core.delegations.in_background(&session).is_empty()
                    && app.core.host.call(Release { session, force: false }).await.unwrap_or(false))
            {
                continue;
            }
            let mut states = app.conversations.states.lock();
            // One reference is the map's and one is ours; any other is about to use it.
            if Arc::strong_count(&conversation.state) == 2 && !conversation.state.lock().is_busy() {
                states.remove(&conversation.place);
            }
        }
    }
}
