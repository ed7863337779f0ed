//! One card as a list of named elements, and the smallest write that turns one layout into the next.

use serde_json::{Value, json};

use super::{Outcome, TurnView, lists};
use crate::{
    Text, clip,
    element::{aside, buttons, card, coloured, inert, markdown, with},
    text,
};

/// Lark takes 30 KB a card. The rest is for the request around it, and for a remark that is added later.
const CARD_BYTES: usize = 29_000;
const REMARK_CHARS: usize = 2048;
const SHORTEST_REMARK_CHARS: usize = 16;
const STATUS_CHARS: usize = 120;
pub const ANSWER_BYTES: usize = 19_000;
pub const ANSWER_ELEMENTS: usize = 60;
pub const TABLES: usize = 3;

const ANSWER_PREFIX: &str = "answer";

#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    summary: Text,
    elements: Vec<(String, Value)>,
}

#[derive(Debug, PartialEq)]
pub enum Change {
    /// Only one element's text differs, which the client can type out.
    Text {
        element: String,
        content: String,
    },
    Batch(Vec<Value>),
}

impl Layout {
    /// The turn's last card, with its share of the answer as safe Markdown elements.
    /// Our own remarks give way where the card would be too large, so the answer's room never shrinks.
    pub fn last(view: &TurnView, answer: &[String]) -> Self {
        let mut chars = REMARK_CHARS;
        loop {
            let layout = Self::with_remarks_of(chars, view, answer.to_vec());
            if chars <= SHORTEST_REMARK_CHARS || layout.wire_bytes() <= CARD_BYTES {
                return layout;
            }
            chars /= 2;
        }
    }

    /// A card travels as a string inside the request's JSON.
    fn wire_bytes(&self) -> usize {
        Value::from(self.to_card(true).to_string()).to_string().len()
    }

    fn with_remarks_of(chars: usize, view: &TurnView, mut answer: Vec<String>) -> Self {
        let shortened = |remark: &Text| {
            remark.map(|text| {
                text.char_indices().nth(chars).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
            })
        };
        let mut layout = Self { summary: summary(view), elements: Vec::new() };
        if !view.tools.is_empty() {
            layout.push("tools", lists::tools(&view.tools));
        }
        if !view.todos.is_empty() {
            layout.push("todos", lists::todos(&view.todos));
        }
        if answer.is_empty() && view.ending.is_none() {
            // The first text then needs only the cheap call that the client animates.
            answer.push(String::new());
        }
        layout.push_answer(answer);
        if let Some((outcome, why)) =
            view.ending.as_ref().and_then(|end| Some((end.outcome, end.explanation.as_ref()?)))
        {
            let colour = if outcome == Outcome::Failed { "red" } else { "grey" };
            layout.push("why", markdown(&coloured(colour, &inert(&shortened(why)))));
        }
        if !view.notes.is_empty() {
            layout.push("notes", aside(&shortened(&Text::join(view.notes.iter().cloned(), "\n"))));
        }
        let status = view.ending.as_ref().map_or_else(|| view.status(), super::Ending::footer);
        layout.push("status", aside(&status.map(|line| clip(line, STATUS_CHARS.min(chars)))));
        if !view.buttons.is_empty() {
            layout.push("buttons", buttons(&view.buttons));
        }
        layout
    }

    /// A full card that the next one continues.
    pub fn continued(answer: Vec<String>) -> Self {
        let mut layout = Self::remark(&text!("Continued below", "下文继续"));
        let remark = std::mem::take(&mut layout.elements);
        layout.push_answer(answer);
        layout.elements.extend(remark);
        layout
    }

    /// A card with nothing left to show but one line.
    pub fn remark(line: &Text) -> Self {
        let mut layout = Self { summary: line.clone(), elements: Vec::new() };
        layout.push("status", aside(line));
        layout
    }

    pub fn add_remark(&mut self, line: &Text) {
        self.push("remark", aside(line));
    }

    fn push(&mut self, id: &str, element: Value) {
        self.elements.push((id.to_owned(), with(element, "element_id", id)));
    }

    fn push_answer(&mut self, answer: Vec<String>) {
        for (index, content) in answer.into_iter().enumerate() {
            self.push(&format!("{ANSWER_PREFIX}{index}"), with(json!({ "tag": "markdown" }), "content", content));
        }
    }

    fn get(&self, id: &str) -> Option<&Value> {
        self.elements.iter().find(|(other, _)| other == id).map(|(_, element)| element)
    }

    pub fn rewrite_texts(&mut self, change: &impl Fn(&str) -> String) {
        self.summary = self.summary.map(change);
        self.elements.iter_mut().for_each(|(_, element)| crate::rewrite_texts(element, change));
    }

    pub fn shows_answer(&self) -> bool {
        self.elements.iter().any(|(id, element)| answer_text(id, element).is_some())
    }

    pub fn to_card(&self, streaming: bool) -> Value {
        let mut card = card(&self.summary, self.elements.iter().map(|(_, element)| element.clone()).collect());
        card["config"]["streaming_mode"] = streaming.into();
        if streaming {
            // Lark's default types 14 characters a second, far slower than a model writes.
            card["config"]["streaming_config"] = json!({
                "print_frequency_ms": { "default": 20 },
                "print_step": { "default": 4 },
                "print_strategy": "fast",
            });
        }
        card
    }

    /// Makes `self` follow `next` by one write, and returns that write.
    /// The first text goes alone, ahead of anything else that changed.
    pub fn advance(&mut self, next: &Self, streaming: bool) -> Option<Change> {
        let actions = self.actions_towards(next);
        let typed = next.elements.iter().find_map(|(id, element)| {
            let index = self.elements.iter().position(|(old_id, old)| old_id == id && old != element)?;
            Some((index, element, answer_text(id, element)?))
        });
        match typed {
            Some((index, element, content)) if streaming && (actions.len() == 1 || !self.shows_answer()) => {
                let (id, shown) = &mut self.elements[index];
                shown.clone_from(element);
                Some(Change::Text { element: id.clone(), content: content.to_owned() })
            }
            _ => {
                self.clone_from(next);
                (!actions.is_empty()).then_some(Change::Batch(actions))
            }
        }
    }

    fn actions_towards(&self, next: &Self) -> Vec<Value> {
        let action = |name: &str, params: Value| with(json!({ "action": name }), "params", params);
        let mut actions = Vec::new();
        let gone: Vec<_> = self.elements.iter().map(|(id, _)| id).filter(|id| next.get(id).is_none()).collect();
        if !gone.is_empty() {
            actions.push(action("delete_elements", json!({ "element_ids": gone })));
        }
        let mut added = Vec::new();
        for (id, element) in &next.elements {
            let Some(shown) = self.get(id) else {
                added.push(element);
                continue;
            };
            if !added.is_empty() {
                let elements = std::mem::take(&mut added);
                let params = json!({ "type": "insert_before", "target_element_id": id, "elements": elements });
                actions.push(action("add_elements", params));
            }
            if shown != element {
                actions.push(action("update_element", json!({ "element_id": id, "element": element })));
            }
        }
        if !added.is_empty() {
            actions.push(action("add_elements", json!({ "type": "append", "elements": added })));
        }
        actions
    }
}

fn answer_text<'a>(id: &str, element: &'a Value) -> Option<&'a str> {
    element["content"].as_str().filter(|content| id.starts_with(ANSWER_PREFIX) && !content.is_empty())
}

fn summary(view: &TurnView) -> Text {
    match &view.ending {
        None => text!("Working…", "正在处理…"),
        Some(ending) if ending.outcome == Outcome::Done && !view.answer.trim().is_empty() => {
            Text::verbatim(clip(&view.answer, 80).replace(['<', '>', '#', '*', '`'], "").trim())
        }
        Some(ending) => ending.outcome.label(),
    }
}
