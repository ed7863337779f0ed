//! A script in the place of dsh. Its log outlasts the plugin, as dsh's does.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use bridge::{
    Plugin,
    host::{EndReason, HostEvent, Port, Usage},
};
use parking_lot::Mutex;
use serde_json::{Value, json};

/// A turn whose prompt has this word waits for the test to write it.
pub const HELD: &str = "held";

struct Turn {
    session: String,
    text: String,
    /// Each message that it took, and the length of the log at that moment.
    messages: Vec<(String, usize)>,
    log: Vec<HostEvent>,
}

#[derive(Default)]
struct State {
    plugin: Weak<Plugin>,
    turns: Vec<Turn>,
    running: HashMap<String, usize>,
    by_message: HashMap<String, Vec<usize>>,
    releases: usize,
}

#[derive(Clone, Default)]
pub struct Dsh(Arc<Mutex<State>>);

/// Its two ends are easy to count in a chat. One in twenty fills several cards.
pub fn answer_to(message: &str) -> [String; 3] {
    let lines = if message.bytes().map(usize::from).sum::<usize>() % 20 == 0 { 500 } else { 1 };
    [
        format!("{}\n\n", opening(message)),
        "Some words, 一些文字, and then a few more.\n\n".repeat(lines),
        closing(message),
    ]
}

pub fn opening(message: &str) -> String {
    format!("First{}", message.replace('_', ""))
}

pub fn closing(message: &str) -> String {
    format!("Last{}", message.replace('_', ""))
}

impl Dsh {
    /// Whatever was running has been cut off.
    pub fn attach(&self, plugin: Weak<Plugin>) {
        let mut state = self.0.lock();
        state.plugin = plugin;
        state.running.clear();
    }

    /// Adds to the turn that took `message`, if that is still running.
    pub fn emit(&self, message: &str, event: HostEvent) {
        let mut state = self.0.lock();
        let index = *state.by_message[message].last().unwrap();
        state.emit(index, event);
    }

    /// For the plugin alone, as when dsh has logged nothing of it yet.
    pub fn emit_unlogged(&self, message: &str, event: HostEvent) {
        let state = self.0.lock();
        let session = &state.turns[*state.by_message[message].last().unwrap()].session;
        state.plugin.upgrade().unwrap().on_event(session, event);
    }

    /// For the log alone, as when the plugin dies before it has stored anything of it.
    pub fn log_unheard(&self, message: &str, event: HostEvent) {
        let mut state = self.0.lock();
        let index = *state.by_message[message].last().unwrap();
        state.turns[index].log.push(event);
    }

    pub fn write(&self, message: &str, text: &str) {
        self.emit(message, HostEvent::TextDelta { text: text.into() });
    }

    pub fn end(&self, message: &str) {
        self.emit(message, HostEvent::TurnEnded { reason: EndReason::Completed });
    }

    /// A turn that dsh starts by itself, in the session of an earlier message.
    pub fn wake(&self, earlier: &str, id: &str) {
        let mut state = self.0.lock();
        let session = state.turns[state.by_message[earlier][0]].session.clone();
        state.take(&session, id, "", false);
    }

    /// How many turns have taken the message.
    pub fn runs(&self, message: &str) -> usize {
        self.count(message, |_| true)
    }

    /// How many of them logged an event that passes `test`.
    pub fn runs_with(&self, message: &str, test: impl Fn(&HostEvent) -> bool) -> usize {
        self.count(message, |turn| turn.log.iter().any(&test))
    }

    fn count(&self, message: &str, test: impl Fn(&Turn) -> bool) -> usize {
        let state = self.0.lock();
        state.by_message.get(message).into_iter().flatten().filter(|&&index| test(&state.turns[index])).count()
    }

    pub fn prompts(&self) -> Vec<String> {
        self.0.lock().turns.iter().map(|turn| turn.text.clone()).collect()
    }

    pub fn messages_taken(&self) -> usize {
        self.0.lock().by_message.len()
    }

    pub fn releases(&self) -> usize {
        self.0.lock().releases
    }

    async fn play(self, message: String) {
        let pieces = answer_to(&message);
        for piece in &pieces {
            tokio::time::sleep(Duration::from_millis(60)).await;
            self.write(&message, piece);
        }
        self.emit(&message, HostEvent::StepAnswered { text: pieces.concat(), model: None, usage: Usage::default() });
        self.end(&message);
    }
}

impl State {
    fn emit(&mut self, index: usize, event: HostEvent) {
        let turn = &mut self.turns[index];
        let Some(plugin) = self.plugin.upgrade().filter(|_| self.running.get(&turn.session) == Some(&index)) else {
            return;
        };
        if matches!(event, HostEvent::TurnEnded { .. }) {
            self.running.remove(&turn.session);
        }
        turn.log.push(event.clone());
        plugin.on_event(&turn.session, event);
    }

    /// Returns whether a new turn began.
    fn take(&mut self, session: &str, message: &str, text: &str, by_person: bool) -> bool {
        let is_new = !self.running.contains_key(session);
        if is_new {
            self.running.insert(session.into(), self.turns.len());
            self.turns.push(Turn { session: session.into(), text: text.into(), messages: Vec::new(), log: Vec::new() });
            self.emit(self.turns.len() - 1, HostEvent::TurnStarted);
        }
        let index = self.running[session];
        let turn = &mut self.turns[index];
        turn.messages.push((message.into(), turn.log.len()));
        self.by_message.entry(message.into()).or_default().push(index);
        self.emit(index, HostEvent::Claimed { message: message.into(), by_person });
        is_new
    }

    fn replay(&self, message: &str) -> Option<&[HostEvent]> {
        let turn = &self.turns[*self.by_message.get(message)?.last()?];
        turn.log.get(turn.messages.iter().find(|(id, _)| id == message)?.1..)
    }
}

#[async_trait::async_trait]
impl Port for Dsh {
    async fn call(&self, name: &'static str, request: String) -> Result<String, String> {
        let request: Value = serde_json::from_str(&request).unwrap();
        let field = |pointer| request.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        let mut state = self.0.lock();
        match name {
            "agents.prompt" => {
                let text = field("/content/text");
                if state.take(field("/session/id"), field("/message"), text, true) && !text.contains(HELD) {
                    tokio::spawn(self.clone().play(field("/message").into()));
                }
            }
            "agents.cancel" => {
                if let Some(&index) = state.running.get(field("/session")) {
                    state.emit(index, HostEvent::TurnEnded { reason: EndReason::Stopped });
                }
            }
            "agents.replay" => return Ok(json!(state.replay(field("/message")).unwrap_or_default()).to_string()),
            "agents.release" => {
                state.releases += 1;
                return Ok("true".into());
            }
            _ => {}
        }
        Ok("null".into())
    }
}
