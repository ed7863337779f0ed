//! What people can do to a conversation's work: stop it, steer it, take a message back, start over.

use std::sync::Arc;

use cards::{Text, text};
use lark::{MessageId, OpenId};

use super::{Conversation, Request, State, handover::As, receipts::Fate};
use crate::{
    access::{Caller, Role},
    buttons::{Action, Press},
    delegations::service::Running,
    endings,
    host::{
        EndReason,
        agents::{Cancel, Release, Withdraw},
    },
    routing::Origin,
    sessions::Record,
    turn::Turn,
};

pub const BUTTONS: &[Action] = &[
    Action {
        name: "stop",
        needs: Role::Member,
        run: |press| press.now(|press| press.conversation().stop(&press.caller, Some(&press.argument))),
    },
    Action { name: "join", needs: Role::Member, run: |press| press.now(join) },
    Action { name: "discard", needs: Role::Member, run: |press| press.now(discard) },
];

fn join(press: &Press) -> Result<Text, Text> {
    let conversation = press.conversation();
    let mut state = conversation.state.lock();
    may_control(&press.caller, &state)?;
    let request = take_waiting(&mut state, press)?;
    conversation.hand_over(&mut state, request, As::Steering);
    Ok(Fate::Joined.describe())
}

fn discard(press: &Press) -> Result<Text, Text> {
    let conversation = press.conversation();
    let request = take_waiting(&mut conversation.state.lock(), press)?;
    conversation.drop_request(&request, &Fate::Discarded);
    Ok(Fate::Discarded.describe())
}

fn take_waiting(state: &mut State, press: &Press) -> Result<Arc<Request>, Text> {
    let gone = || text!("That message is no longer waiting.", "这条消息已不在队列中。");
    let position = state.waiting.iter().position(|request| *request.message.id == press.argument).ok_or_else(gone)?;
    if !press.caller.controls(std::slice::from_ref(&state.waiting[position].message.sender)) {
        return Err(not_yours());
    }
    state.waiting.remove(position).ok_or_else(gone)
}

fn not_yours() -> Text {
    text!("That is someone else's work. Ask them or an admin.", "这是别人的任务，请联系本人或管理员。")
}

/// Whether the caller may interfere with what dsh is doing here now.
fn may_control(caller: &Caller, state: &State) -> Result<(), Text> {
    let current = if state.running.is_some() { state.running_turn() } else { state.turns().next() };
    let speakers = current.map_or(&[][..], |turn| &turn.speakers);
    if !state.is_busy() || caller.controls(speakers) { Ok(()) } else { Err(not_yours()) }
}

impl Conversation {
    /// Stops the current turn, or the one with the given id, with the delegations that it started. Waiting messages
    /// keep their place. Without a turn, it stops the delegations that earlier ones left.
    pub fn stop(&self, caller: &Caller, turn: Option<&str>) -> Result<Text, Text> {
        let state = self.state.lock();
        let is_meant = |id: Option<&str>| turn.is_none() || turn == id;
        let handed = state
            .handed
            .iter()
            .find_map(|handed| Some((handed, handed.turn.as_ref().filter(|turn| is_meant(Some(turn.id())))?)));
        if state.running.is_some() && is_meant(state.running_turn().map(Turn::id)) {
            may_control(caller, &state)?;
            self.cancel_running(&state);
            let age = state.running_turn().and_then(Turn::elapsed);
            self.stop_delegations(|run| age.is_some_and(|age| run.started.elapsed() <= age));
        } else if let Some((handed, turn)) = handed {
            if !caller.controls(&turn.speakers) {
                return Err(not_yours());
            }
            handed.stopped.cancel();
            self.tell_host(|session| Withdraw { session, message: handed.request.message.id.to_string() });
        } else if turn.is_some() {
            return Ok(text!("That turn has already ended.", "这一轮已经结束。"));
        } else {
            return Ok(match self.stop_delegations(|run| caller.controls(&run.people)) {
                0 => endings::nothing_running(),
                _ => text!("Stopped opencode's work in the background.", "已停止 opencode 的后台任务。"),
            });
        }
        Ok(match state.waiting.len() {
            0 => text!("Stopped.", "已停止。"),
            1 => text!("Stopped. The queued message runs next.", "已停止。接下来执行排队中的消息。"),
            count => {
                text!("Stopped. The {count} queued messages run next.", "已停止。接下来执行排队中的 {count} 条消息。")
            }
        })
    }

    pub(super) fn cancel_running(&self, state: &State) {
        state.running_turn().inspect(|turn| turn.show_stopping());
        self.tell_host(|session| Cancel { session });
    }

    fn stop_delegations(&self, meant: impl Fn(&Running) -> bool) -> usize {
        let session = self.app.sessions.session_at(&self.place);
        session.map_or(0, |session| self.app.core.delegations.stop_in_background(&session, meant))
    }

    /// Adds a message to the running turn, or runs it as its own if there is none.
    pub fn steer(&self, caller: &Caller, request: Request) -> Result<(), Text> {
        let mut state = self.state.lock();
        may_control(caller, &state)?;
        self.app.files.attach_to(&request.message);
        let how = if state.is_busy() { As::Steering } else { As::Turn };
        if how == As::Steering {
            self.app.delivery.acknowledge(&request.message.id);
        }
        self.hand_over(&mut state, Arc::new(request), how);
        Ok(())
    }

    /// Drops the waiting messages of those who have lost access, and stops a turn that took a message of theirs.
    pub fn dismiss(&self, is_out: impl Fn(&OpenId) -> bool) {
        let mut state = self.state.lock();
        for request in state.waiting.iter().filter(|request| is_out(&request.message.sender)) {
            self.drop_request(request, &Fate::NoAccess);
        }
        state.waiting.retain(|request| !is_out(&request.message.sender));
        for handed in state.handed.iter().filter(|handed| is_out(&handed.request.message.sender)) {
            handed.stopped.cancel();
            self.tell_host(|session| Withdraw { session, message: handed.request.message.id.to_string() });
        }
        if let Some(turn) = state.running_turn().filter(|turn| turn.speakers.iter().any(&is_out)) {
            turn.note(text!("Stopped, because access was taken away.", "权限已被移除，因此停止。"));
            self.cancel_running(&state);
        }
    }

    pub fn recall(&self, message: &MessageId) {
        let mut state = self.state.lock();
        let position = state.waiting.iter().position(|request| request.message.id == *message);
        if let Some(request) = position.and_then(|position| state.waiting.remove(position)) {
            self.drop_request(&request, &Fate::Recalled);
        }
    }

    /// Ends all work in the present session, but for a turn typed at the desk, and lets `change` say what follows it.
    /// Returns what was cut short, if anything was.
    pub fn leave_session(
        &self,
        caller: &Caller,
        origin: &Origin,
        change: impl FnOnce(&mut Record),
    ) -> Result<Option<Text>, Text> {
        let mut state = self.state.lock();
        may_control(caller, &state)?;
        let unclaimed = || state.waiting.iter().chain(state.handed.iter().map(|handed| &handed.request));
        if !unclaimed().all(|request| caller.controls(std::slice::from_ref(&request.message.sender))) {
            return Err(not_yours());
        }
        let steering = state.handed.iter().filter(|handed| handed.turn.is_none()).map(|handed| &handed.request);
        let dropped =
            state.waiting.iter().chain(steering).map(|request| self.drop_request(request, &Fate::Discarded)).count();
        let (was_busy, goes_on) = (state.is_busy(), state.is_the_desks());
        if !goes_on && state.turns().next().is_some() {
            self.cancel_running(&state);
        }
        self.tell_host(|session| Release { session, force: !goes_on });
        self.stop_delegations(|_| !goes_on);
        state.waiting.clear();
        let left = || text!("The turn that was typed in dsh goes on there.", "在 dsh 中发起的任务会在那里继续。");
        for turn in state.take_turns() {
            if goes_on {
                turn.note(left());
            }
            turn.end(&EndReason::Stopped);
        }
        self.app.sessions.update(origin, |record| {
            (record.session, record.joined_by) = (None, None);
            change(record);
        });
        Ok(was_busy.then(|| match dropped {
            _ if goes_on => left(),
            0 => text!("The running turn was stopped.", "正在进行的一轮已停止。"),
            _ => text!(
                "The running turn was stopped, and the queue ({dropped}) discarded.",
                "正在进行的一轮已停止，排队中的 {dropped} 条消息已丢弃。"
            ),
        }))
    }
}
