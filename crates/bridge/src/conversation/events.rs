//! Following what dsh does in the conversation's session.

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::{Conversation, Handed, Running, State};
use crate::{
    delivery::ReplyHead,
    host::{EndReason, HostEvent, agents::Wake},
    limits::{self, Speaker},
    turn::Turn,
};

impl Conversation {
    pub fn on_event(&self, event: HostEvent) {
        self.apply(&mut self.state.lock(), event);
    }

    pub(super) fn apply(&self, state: &mut State, event: HostEvent) {
        state.last_used = Instant::now();
        match event {
            HostEvent::TurnStarted => {
                state.running.get_or_insert_default();
            }
            HostEvent::Claimed { message, by_person } => self.claimed(state, message, by_person),
            HostEvent::Typed { message, text } => self.typed(state, &message, &text),
            HostEvent::Discarded { message } => self.give_up(state, &message, None),
            HostEvent::TurnEnded { reason } => self.ended(state, &reason),
            HostEvent::AgentDisposed => self.ended(state, &EndReason::Interrupted),
            event => {
                if let Some(turn) = state.running.as_mut().and_then(|running| self.shown(running)) {
                    // Each step begins with the messages that it takes.
                    if matches!(event, HostEvent::AttemptStarted) {
                        self.remember_speakers(turn);
                    }
                    turn.on(event);
                }
            }
        }
        self.advance(state);
    }

    fn claimed(&self, state: &mut State, message: String, by_person: bool) {
        let ours = state.take_handed(&message).or_else(|| {
            let request = state.commanded.clone().filter(|request| *request.message.id == message)?;
            Some(Handed { request, turn: None, stopped: CancellationToken::new() })
        });
        let running = state.running.get_or_insert_default();
        let Some(Handed { request, turn, stopped }) = ours else {
            if by_person {
                running.from_the_desk = Some(message);
            } else {
                running.own_message.get_or_insert(message);
            }
            return;
        };
        match (&mut running.turn, turn) {
            (Some(joined), None) => joined.take(&request),
            // Steering that missed its turn starts the next one, and may share it with a message that has a card.
            (shown, turn) => {
                let mut turn = turn.unwrap_or_else(|| Turn::requested(&self.app, &request));
                if let Some(earlier) = shown.take() {
                    turn.absorb(earlier);
                }
                self.watch_for_silence(shown.insert(turn));
            }
        }
        if stopped.is_cancelled() {
            self.cancel_running(state);
        }
    }

    /// A turn's first events are its claims, so by now we know whether dsh started it by itself.
    fn shown<'a>(&self, running: &'a mut Running) -> Option<&'a mut Turn> {
        if running.turn.is_none() && running.from_the_desk.is_none() {
            let origin = self.app.sessions.record(&self.place)?.origin;
            let turn = Turn::unprompted(&self.app, &origin, running.own_message.as_ref()?);
            self.watch_for_silence(running.turn.insert(turn));
        }
        running.turn.as_mut()
    }

    fn remember_speakers(&self, turn: &Turn) {
        let Some(session) = self.app.sessions.session_at(&self.place) else { return };
        let ReplyHead { message, asker, .. } = turn.head().clone();
        let asker = asker.map(|person| Speaker { person, place: self.place.clone() });
        limits::remember_turn(&self.app.core, session, message, asker);
    }

    fn ended(&self, state: &mut State, reason: &EndReason) {
        if let Some(turn) = state.running.take().and_then(|running| running.turn) {
            turn.end(reason);
        }
        // dsh leaves its inbox parked after a turn that failed or was stopped.
        for handed in &state.handed {
            self.tell_host(|session| Wake { session, message: handed.request.message.id.to_string() });
        }
    }
}
