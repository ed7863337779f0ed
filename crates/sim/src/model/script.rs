//! The script format. Unknown fields are refused, so that a typo in a test fails at once.

use std::collections::HashMap;
use std::num::{NonZeroU32, NonZeroUsize};

use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Script {
    /// A substring of the user message that starts the script.
    pub prompt: String,
    pub steps: Vec<Step>,
}

/// The reply to one request.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Step {
    pub reasoning: Deltas,
    pub text: Deltas,
    /// Cuts each string of `reasoning` and `text` into deltas of this many characters.
    pub piece_chars: Option<NonZeroUsize>,
    pub tools: Vec<OrMark<ToolCall>>,
    pub first_token_ms: u64,
    pub tokens_per_second: Option<NonZeroU32>,
    pub usage: Option<Usage>,
    pub finish: Option<String>,
    pub omit_done: bool,
    /// Holds the whole response, headers included.
    pub gate: Option<String>,
    pub fail: Option<Failure>,
    /// How many requests in a row get this reply.
    pub times: Option<NonZeroUsize>,
}

impl Step {
    pub fn saying(text: impl Into<String>) -> Self {
        Self { text: Deltas::One(text.into()), ..Self::default() }
    }
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
pub enum Deltas {
    One(String),
    Many(Vec<OrMark<String>>),
}

impl Default for Deltas {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

impl Deltas {
    pub fn into_items(self) -> Vec<OrMark<String>> {
        match self {
            Self::One(text) => vec![OrMark::Item(text)],
            Self::Many(items) => items,
        }
    }
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
pub enum OrMark<T> {
    Item(T),
    Mark(Mark),
}

/// Something that happens between two deltas.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Mark {
    Gate(String),
    WaitMs(u64),
    Fault(Fault),
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Fault {
    Drop,
    Stall,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolCall {
    pub name: String,
    /// A string is sent as it is, which allows malformed arguments.
    pub arguments: Value,
    pub id: Option<String>,
}

/// Token counts as the API gives them: `input` includes `cached`, and `output` includes `reasoning`.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Usage {
    pub input: usize,
    pub output: usize,
    pub cached: usize,
    pub reasoning: usize,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Failure {
    pub status: u16,
    /// A string is sent as it is, anything else as JSON.
    pub body: Option<Value>,
    #[serde(default)]
    pub headers: HashMap<String, String>,
}

/// The text that goes on the wire for a value that a script may give as JSON or verbatim.
pub fn wire_text(value: Value) -> String {
    match value {
        Value::String(verbatim) => verbatim,
        json => json.to_string(),
    }
}
