//! Plays one step as an HTTP response.

use std::future::pending;
use std::num::NonZeroUsize;
use std::time::Duration;
use std::{io, vec};

use axum::body::Body;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until};

use super::gates::{Gate, Gates};
use super::journal::{DeltaKind, Entry};
use super::script::{Failure, Fault, Mark, OrMark, Step, Usage, wire_text};

/// A client may discard what it has not yet read when the socket breaks.
const READ_TIME_BEFORE_DROP: Duration = Duration::from_millis(100);

enum Action {
    Delta { kind: DeltaKind, text: String, delta: Value },
    Pass(Gate),
    Wait(Duration),
    Fault(Fault),
    End(String),
}

pub async fn respond(mut step: Step, entry: Entry, gates: &Gates) -> Response {
    if let Some(name) = &step.gate {
        gates.named(name).pass().await;
    }
    let due = Instant::now() + Duration::from_millis(step.first_token_ms);
    if let Some(failure) = step.fail.take() {
        sleep_until(due).await;
        entry.finish();
        return refuse(failure);
    }
    let gap = step.tokens_per_second.map_or(Duration::ZERO, |rate| Duration::from_secs(1) / rate.get());
    let player = Player { actions: actions(step, &entry, gates).into_iter(), entry, due, gap };
    let events = stream::unfold(player, async |mut player| Some((player.next_event().await?, player)));
    ([(CONTENT_TYPE, "text/event-stream")], Body::from_stream(events)).into_response()
}

fn refuse(failure: Failure) -> Response {
    let (Ok(status), Ok(headers)) = (StatusCode::from_u16(failure.status), HeaderMap::try_from(&failure.headers))
    else {
        return (StatusCode::BAD_REQUEST, "the script's failure has an invalid status or header").into_response();
    };
    let body = failure.body.unwrap_or_else(|| json!({"error": {"message": format!("Scripted failure: {status}")}}));
    (status, [(CONTENT_TYPE, "application/json")], headers, wire_text(body)).into_response()
}

fn actions(step: Step, entry: &Entry, gates: &Gates) -> Vec<Action> {
    let marked = |mark| match mark {
        Mark::Gate(name) => Action::Pass(gates.named(&name)),
        Mark::WaitMs(ms) => Action::Wait(Duration::from_millis(ms)),
        Mark::Fault(fault) => Action::Fault(fault),
    };
    let mut actions = Vec::new();
    let prose = [(DeltaKind::Reasoning, "reasoning_content", step.reasoning), (DeltaKind::Text, "content", step.text)];
    for (kind, field, deltas) in prose {
        for item in deltas.into_items() {
            match item {
                OrMark::Mark(mark) => actions.push(marked(mark)),
                OrMark::Item(whole) => {
                    actions.extend(cut(whole, step.piece_chars).into_iter().map(|text| Action::Delta {
                        kind,
                        delta: json!({field: text}),
                        text,
                    }));
                }
            }
        }
    }
    let mut calls = 0;
    for item in step.tools {
        match item {
            OrMark::Mark(mark) => actions.push(marked(mark)),
            OrMark::Item(call) => {
                let id = call.id.unwrap_or_else(|| format!("call_{}_{calls}", entry.number));
                let arguments = wire_text(call.arguments);
                let function = json!({"name": call.name, "arguments": ""});
                let head = json!({"index": calls, "id": id, "type": "function", "function": function});
                let tail = json!({"index": calls, "function": {"arguments": arguments}});
                for (text, part) in [(call.name, head), (arguments, tail)] {
                    actions.push(Action::Delta { kind: DeltaKind::Tool, text, delta: json!({"tool_calls": [part]}) });
                }
                calls += 1;
            }
        }
    }
    let finish = step.finish.as_deref().unwrap_or(if calls > 0 { "tool_calls" } else { "stop" });
    let usage = step.usage.unwrap_or(Usage { input: entry.input_tokens, output: actions.len(), ..Usage::default() });
    let done = if step.omit_done { "" } else { "data: [DONE]\n\n" };
    actions.push(Action::End(event(entry, &json!({}), Some((finish, usage))) + done));
    actions
}

fn cut(text: String, piece_chars: Option<NonZeroUsize>) -> Vec<String> {
    match piece_chars {
        Some(size) => text.chars().collect::<Vec<_>>().chunks(size.get()).map(String::from_iter).collect(),
        None => vec![text],
    }
}

fn event(entry: &Entry, delta: &Value, ending: Option<(&str, Usage)>) -> String {
    let chunk = json!({
        "id": format!("chatcmpl-{}", entry.number),
        "object": "chat.completion.chunk",
        "model": entry.model,
        "choices": [{"index": 0, "delta": delta, "finish_reason": ending.map(|(finish, _)| finish)}],
        "usage": ending.map(|(_, usage)| json!({
            "prompt_tokens": usage.input,
            "completion_tokens": usage.output,
            "total_tokens": usage.input + usage.output,
            "prompt_tokens_details": {"cached_tokens": usage.cached},
            "completion_tokens_details": {"reasoning_tokens": usage.reasoning},
        })),
    });
    format!("data: {chunk}\n\n")
}

struct Player {
    actions: vec::IntoIter<Action>,
    entry: Entry,
    /// When the next delta is sent. It advances by `gap`, so a late timer does not slow the rate.
    due: Instant,
    gap: Duration,
}

impl Player {
    async fn next_event(&mut self) -> Option<io::Result<String>> {
        loop {
            match self.actions.next()? {
                Action::Delta { kind, text, delta } => {
                    if self.due > Instant::now() {
                        sleep_until(self.due).await;
                    }
                    self.due += self.gap;
                    self.entry.sent(kind, text);
                    return Some(Ok(event(&self.entry, &delta, None)));
                }
                Action::Pass(gate) => gate.pass().await,
                Action::Wait(time) => sleep(time).await,
                Action::Fault(Fault::Stall) => pending().await,
                Action::Fault(Fault::Drop) => {
                    sleep(READ_TIME_BEFORE_DROP).await;
                    self.entry.finish();
                    return Some(Err(io::ErrorKind::ConnectionReset.into()));
                }
                Action::End(events) => {
                    self.entry.finish();
                    return Some(Ok(events));
                }
            }
            self.due = self.due.max(Instant::now());
        }
    }
}
