//! A card's life: made, streamed into, amended and replaced. A change that would make it invalid is refused.

mod actions;
pub mod markdown;
mod rules;
mod schema;
mod view;

use std::collections::HashSet;

use serde::Serialize;
use serde_json::Value;

pub use markdown::Live;
pub use view::{Button, CardView, elements, with_html};

use crate::{
    config::LateWrites,
    refusal::{Outcome, Refusal, ensure},
    world::{World, now},
};
use rules::Tally;

/// An accepted change. What it wrote is in the call log, at the index `call`.
#[derive(Clone, Debug, Serialize)]
pub struct Edit {
    pub at: f64,
    pub endpoint: &'static str,
    pub call: usize,
}

#[derive(Clone, Copy, Default)]
enum Stream {
    #[default]
    Never,
    Since(f64),
    TimedOut,
    Closed,
}

#[derive(Default)]
pub struct Card {
    pub json: Value,
    pub message: Option<String>,
    pub sequence: i64,
    pub uuids: HashSet<String>,
    /// Clicks that wait for their answer.
    pub clicks: usize,
    stream: Stream,
    bytes: usize,
    tables: usize,
    ever_live: Vec<Live>,
    edits: Vec<Edit>,
}

impl Card {
    pub fn new(world: &World, json: Value) -> Outcome<Self> {
        let tally = rules::check_card(world, &json)?;
        let mut card = Self::default();
        card.switch_stream(world, json["config"]["streaming_mode"] == true, true);
        card.json = json;
        card.count(tally);
        Ok(card)
    }

    pub fn is_streaming(&self) -> bool {
        matches!(self.stream, Stream::Since(_))
    }

    fn is_late(&self, world: &World) -> bool {
        matches!(self.stream, Stream::Since(since) if now() - since >= f64::from(world.config.streaming_window_ms))
    }

    fn switch_stream(&mut self, world: &World, on: bool, full_update: bool) {
        let harsh = world.config.harsh();
        self.stream = match (self.stream, on) {
            (Stream::Never, false) => Stream::Never,
            (_, false) => Stream::Closed,
            // Neither renewing early nor reopening by settings alone is known to work.
            (Stream::Since(since), true) if harsh && !self.is_late(world) => Stream::Since(since),
            (Stream::Closed, true) if harsh && !full_update => Stream::Closed,
            (_, true) => Stream::Since(now()),
        };
    }

    fn count(&mut self, tally: Tally) {
        (self.bytes, self.tables) = (tally.bytes, tally.tables);
        for live in tally.live {
            if !self.ever_live.contains(&live) {
                self.ever_live.push(live);
            }
        }
    }

    fn accept(&mut self, world: &mut World, tally: Tally, endpoint: &'static str) {
        self.count(tally);
        self.edits.push(Edit { at: now(), endpoint, call: world.calls.len() });
        if let Some(message) = &self.message {
            world.revise(message);
        }
    }
}

/// Lends out a card, so that it can change while the rest of the world is consulted.
fn with_card(world: &mut World, id: &str, act: impl FnOnce(&mut World, &mut Card) -> Outcome<()>) -> Outcome<()> {
    let (id, mut card) = world.cards.remove_entry(id).ok_or_else(|| Refusal::new(200_740, "card does not exist"))?;
    let outcome = act(world, &mut card);
    world.cards.insert(id, card);
    outcome
}

pub fn replace(world: &mut World, id: &str, json: Value, endpoint: &'static str) -> Outcome<()> {
    with_card(world, id, |world, card| {
        let tally = rules::check_card(world, &json)?;
        card.switch_stream(world, json["config"]["streaming_mode"] == true, true);
        card.json = json;
        card.accept(world, tally, endpoint);
        Ok(())
    })
}

/// Applies batch actions. Feishu promises no atomicity, so under harsh limits those before a failed one stay.
pub fn amend(world: &mut World, id: &str, actions: &[Value], endpoint: &'static str) -> Outcome<()> {
    with_card(world, id, |world, card| {
        let mut json = card.json.clone();
        let mut done = 0;
        let outcome = actions.iter().try_for_each(|action| actions::apply(&mut json, action).map(|()| done += 1));
        if outcome.is_err() && (done == 0 || !world.config.harsh()) {
            return outcome;
        }
        let tally = rules::check_card(world, &json).map_err(|refusal| match refusal.code {
            200_860 | 300_305 if world.config.harsh() => {
                Refusal::new(300_315, format!("ErrCode: {}; ErrMsg: {}", refusal.code, refusal.msg))
            }
            _ => refusal,
        })?;
        let switch = |action: &Value| action["params"]["settings"]["config"]["streaming_mode"].as_bool();
        for on in actions[..done].iter().filter_map(switch) {
            card.switch_stream(world, on, false);
        }
        card.json = json;
        card.accept(world, tally, endpoint);
        outcome
    })
}

/// Writes one element's text. Only that element is checked again, since this is by far the most frequent call.
pub fn stream(world: &mut World, id: &str, element: &str, text: &str) -> Outcome<()> {
    with_card(world, id, |world, card| {
        if card.is_late(world) {
            if world.config.late_writes == LateWrites::Discard {
                return Ok(());
            }
            card.stream = Stream::TimedOut;
            return Err(Refusal::new(200_850, "card streaming timeout"));
        }
        ensure(card.is_streaming(), 300_309, "streaming mode is closed")?;
        let node = actions::find(&mut card.json, element).filter(|node| node["content"].is_string());
        let node = node.ok_or_else(|| Refusal::new(300_313, format!("no text element has the id {element}")))?;
        let text = Value::from(text);
        let bytes = card.bytes + text.to_string().len() - node["content"].to_string().len();
        let mut tally = Tally { bytes, tables: card.tables, live: Vec::new() };
        if node["tag"] == "markdown" {
            tally.tables -= markdown::count_tables(node["content"].as_str().unwrap_or_default());
            tally.add_markdown(world, text.as_str().unwrap_or_default())?;
        }
        tally.check(world)?;
        node["content"] = text;
        card.accept(world, tally, "card.content");
        Ok(())
    })
}
