//! The pieces of card JSON 2.0 that every card is made from.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Text, clip, markdown::escape};

const BUTTON_LABEL_CHARS: usize = 100;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ButtonStyle {
    #[default]
    Default,
    Primary,
    Danger,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Button {
    pub label: Text,
    pub style: ButtonStyle,
    /// Comes back with the click.
    pub value: Value,
}

impl Button {
    pub fn styled(self, style: ButtonStyle) -> Self {
        Self { style, ..self }
    }

    pub(crate) fn to_json(&self) -> Value {
        json!({
            "tag": "button",
            "type": self.style,
            "text": plain(&self.label.map(|label| clip(label, BUTTON_LABEL_CHARS))),
            "behaviors": [{ "type": "callback", "value": self.value }],
        })
    }
}

pub(crate) fn localized(text: &Text) -> Value {
    if text.en == text.zh {
        json!({ "content": text.en })
    } else {
        json!({ "content": text.en, "i18n_content": { "zh_cn": text.zh } })
    }
}

pub(crate) fn with(mut element: Value, key: &str, value: impl Into<Value>) -> Value {
    element[key] = value.into();
    element
}

pub(crate) fn plain(text: &Text) -> Value {
    with(localized(text), "tag", "plain_text")
}

/// `source` must already be safe card Markdown.
pub(crate) fn markdown(source: &Text) -> Value {
    with(localized(source), "tag", "markdown")
}

/// `source` must already be safe card Markdown.
pub(crate) fn small(source: &Text) -> Value {
    with(markdown(source), "text_size", "notation")
}

/// Plain text as card Markdown that shows the same lines.
pub(crate) fn inert(text: &Text) -> Text {
    text.map(|text| text.lines().map(escape).collect::<Vec<_>>().join("\n"))
}

/// Line by line, since a tag does not reach into the next paragraph.
pub(crate) fn coloured(colour: &str, source: &Text) -> Text {
    let wrap =
        |line: &str| if line.is_empty() { String::new() } else { format!("<font color='{colour}'>{line}</font>") };
    source.map(|source| source.lines().map(wrap).collect::<Vec<_>>().join("\n"))
}

pub(crate) fn aside(text: &Text) -> Value {
    small(&coloured("grey", &inert(text)))
}

/// Set off by its background, so that it cannot pose as a part of the card.
pub(crate) fn literal(text: &str) -> Value {
    let text = json!({ "tag": "div", "text": plain(&Text::verbatim(text)) });
    let column = json!({
        "tag": "column", "width": "weighted", "weight": 1, "background_style": "grey", "padding": "8px",
        "elements": [text],
    });
    json!({ "tag": "column_set", "columns": [column] })
}

pub(crate) fn buttons(buttons: &[Button]) -> Value {
    let column = |button: &Button| json!({ "tag": "column", "width": "auto", "elements": [button.to_json()] });
    json!({ "tag": "column_set", "flex_mode": "flow", "columns": buttons.iter().map(column).collect::<Vec<_>>() })
}

/// `summary` is what the chat list and a push notification show.
pub(crate) fn card(summary: &Text, elements: Vec<Value>) -> Value {
    let config = json!({ "update_multi": true, "summary": localized(&summary.map(|line| clip(line, 80))) });
    json!({ "schema": "2.0", "config": config, "body": { "elements": Value::Array(elements) } })
}

/// Passes everything that a card shows through `change`, and leaves ids and button values alone.
pub fn rewrite_texts(card: &mut Value, change: &impl Fn(&str) -> String) {
    match card {
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite_texts(item, change)),
        Value::Object(fields) => {
            for (key, field) in fields {
                match (key.as_str(), field) {
                    ("content" | "zh_cn", Value::String(text)) => *text = change(text),
                    ("value", _) => {}
                    (_, nested) => rewrite_texts(nested, change),
                }
            }
        }
        _ => {}
    }
}
