//! Giving a message to dsh.

use std::sync::Arc;

use cards::Text;
use tokio_util::sync::CancellationToken;

use super::{Conversation, Handed, Request, State, receipts::Fate};
use crate::{
    access::Role,
    compose::{Composed, compose},
    endings,
    host::{Call, EndReason, agents::Prompt},
    limits::{self, Speaker},
    turn::Turn,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum As {
    Turn,
    /// Its receipt has already shown that it arrived.
    QueuedTurn,
    Steering,
}

impl Conversation {
    /// Starts the next waiting message, if dsh is free.
    pub(super) fn advance(&self, state: &mut State) {
        while !state.is_busy()
            && let Some(request) = state.waiting.pop_front()
        {
            self.hand_over(state, request, As::QueuedTurn);
        }
    }

    /// The reaction, the card and the turn all start at once.
    pub(super) fn hand_over(&self, state: &mut State, request: Arc<Request>, how: As) {
        let Self { app, place, .. } = self;
        // Asked again, as access may have been taken away while the message waited.
        if app.access.authorize(&request.message.sender, place, Role::Member, "message").is_err() {
            return self.drop_request(&request, &Fate::NoAccess);
        }
        if how == As::Turn && app.sessions.pace(place).streams_text() {
            app.delivery.acknowledge(&request.message.id);
        } else {
            self.revise_receipt(&request, if how == As::Steering { &Fate::Joined } else { &Fate::Started });
        }
        let (turn, stopped) = ((how != As::Steering).then(|| Turn::requested(app, &request)), CancellationToken::new());
        state.handed.push(Handed { request: request.clone(), turn, stopped: stopped.clone() });

        let (this, ticket) = (self.clone(), app.conversations.host_calls.enter(place.key()));
        app.tasks.spawn("handover", async move {
            let _turn = ticket.called().await;
            let outcome = match stopped.run_until_cancelled(this.prepare(&request, how)).await {
                Some(Ok(prompt)) => {
                    this.app.core.host.call(prompt).await.map_err(|error| Some(endings::not_started(&error)))
                }
                Some(Err(problem)) => Err(Some(problem)),
                None => Err(None),
            };
            if let Err(problem) = outcome {
                let mut state = this.state.lock();
                this.give_up(&mut state, &request.message.id, problem);
                this.advance(&mut state);
            }
        });
    }

    async fn prepare(&self, request: &Request, how: As) -> Result<Prompt, Text> {
        let session = self.app.sessions.ensure(&request.origin)?;
        // The turn and its session are on disk before dsh acts, or a crash could run the message twice.
        let stored = self.app.core.store.run(|_| Ok(()));
        let Composed { mut content, notes } = compose(&self.app, request, &session).await?;
        let _ = stored.await;
        let speaker = Speaker { person: request.message.sender.clone(), place: self.place.clone() };
        limits::entrust(&self.app, &request.message.id, speaker, &mut content.text).await;
        let state = self.state.lock();
        let own = state.handed.iter().find(|handed| handed.request.message.id == request.message.id);
        if let Some(turn) = own.and_then(|handed| handed.turn.as_ref()).or(state.running_turn()) {
            for note in notes {
                turn.note(note);
            }
        }
        Ok(Prompt { session, message: request.message.id.to_string(), content, steer: how == As::Steering })
    }

    /// A handed message will not run: because of `problem`, or else because someone stopped it.
    pub(super) fn give_up(&self, state: &mut State, message: &str, problem: Option<Text>) {
        let Some(Handed { request, turn, .. }) = state.take_handed(message) else { return };
        match (turn, problem) {
            (Some(turn), Some(problem)) => turn.fail(problem),
            (Some(turn), None) => turn.end(&EndReason::Stopped),
            (None, problem) => self.drop_request(&request, &problem.map_or(Fate::Discarded, Fate::Refused)),
        }
    }

    /// Calls dsh about this conversation's session, after the calls that were made before. A failure is logged.
    pub(super) fn tell_host<C: Call + 'static>(&self, call: impl FnOnce(String) -> C) {
        let Some(call) = self.app.sessions.session_at(&self.place).map(call) else { return };
        let (host, ticket) = (self.app.core.host.clone(), self.app.conversations.host_calls.enter(self.place.key()));
        self.app.tasks.spawn("host call", async move {
            let _turn = ticket.called().await;
            let _ = host.call(call).await;
        });
    }
}

impl State {
    pub(super) fn take_handed(&mut self, message: &str) -> Option<Handed> {
        let position = self.handed.iter().position(|handed| *handed.request.message.id == *message)?;
        Some(self.handed.remove(position))
    }
}
