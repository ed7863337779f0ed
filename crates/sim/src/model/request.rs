//! A completion request, reduced to what scripts and tests look at.

use axum::http::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The headers in which dsh and opencode name their session.
const SESSION_HEADERS: [&str; 2] = ["x-deepseek-harness-session-id", "x-session-id"];

#[derive(Deserialize)]
pub struct Body {
    model: String,
    messages: Vec<Value>,
    #[serde(default)]
    tools: Vec<Value>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Purpose {
    Turn,
    Title,
    Compaction,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Completion {
    pub purpose: Purpose,
    pub session_id: Option<String>,
    pub model: String,
    pub messages: Vec<Value>,
    pub tools: Vec<String>,
}

impl Completion {
    pub fn new(headers: &HeaderMap, body: Body) -> Self {
        let asks_for_title = |message: &Value| message["role"] == "system" && text_of(message).contains("title");
        let purpose = if headers.contains_key("x-deepseek-harness-compact") {
            Purpose::Compaction
        } else if body.tools.is_empty() && body.messages.iter().any(asks_for_title) {
            Purpose::Title
        } else {
            Purpose::Turn
        };
        Self {
            purpose,
            session_id: SESSION_HEADERS.iter().find_map(|name| headers.get(*name)?.to_str().ok()).map(str::to_owned),
            model: body.model,
            messages: body.messages,
            tools: body.tools.iter().filter_map(|tool| tool["function"]["name"].as_str()).map(str::to_owned).collect(),
        }
    }

    /// The position and text of each message with this role, oldest first.
    pub fn texts(&self, role: &str) -> impl DoubleEndedIterator<Item = (usize, String)> {
        let with_role = self.messages.iter().enumerate().filter(move |(_, message)| message["role"] == role);
        with_role.map(|(position, message)| (position, text_of(message)))
    }
}

fn text_of(message: &Value) -> String {
    match &message["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n"),
        content => content.as_str().unwrap_or_default().to_owned(),
    }
}
