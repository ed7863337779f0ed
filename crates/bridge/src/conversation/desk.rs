//! Turns that are typed in dsh's own UI. They stay there, unless an admin has joined the conversation to the session.

use super::{Conversation, State};
use crate::{access::Role, handoff, host::HostEvent, routing::Origin, turn::Turn};

impl State {
    /// Whether all that dsh is doing was asked for at the desk, and so is not the chat's to end by leaving.
    pub(super) fn is_the_desks(&self) -> bool {
        self.running.as_ref().is_some_and(|running| running.from_the_desk.is_some())
            && self.handed.is_empty()
            && self.running_turn().is_none_or(|turn| turn.speakers.is_empty())
    }
}

impl Conversation {
    /// Where the desk's turns are shown, for as long as the person who asked for that is an admin.
    pub fn joined(&self) -> Option<Origin> {
        let record = self.app.sessions.record(&self.place)?;
        (self.app.access.role(&record.joined_by?, &self.place) >= Role::Admin).then_some(record.origin)
    }

    pub fn shows_running_turn(&self) -> bool {
        self.state.lock().running_turn().is_some()
    }

    /// dsh reports the chat's own messages as typed too. Those were not claimed as the desk's.
    pub(super) fn typed(&self, state: &mut State, message: &str, text: &str) {
        let running = state.running.as_mut().filter(|running| running.from_the_desk.as_deref() == Some(message));
        let Some((running, origin)) = running.zip(self.joined()) else { return };
        handoff::typed_in_dsh(&self.app, &origin, message, text);
        running.turn.get_or_insert_with(|| Turn::from_the_desk(&self.app, &origin, message));
    }

    /// Shows a turn that was running before the conversation joined, from its start.
    pub fn catch_up(&self, events: Vec<HostEvent>) {
        let mut state = self.state.lock();
        if events.is_empty() || state.running_turn().is_some() {
            return;
        }
        state.running = None;
        for event in events {
            if let (HostEvent::ToolCalled { .. }, Some(running)) = (&event, &mut state.running) {
                running.turn.iter_mut().for_each(Turn::forgo_changes);
            }
            self.apply(&mut state, event);
        }
    }
}
