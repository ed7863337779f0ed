//! A scripted model behind an OpenAI-style streaming API. `MODEL.md` describes the routes and the script format.

mod demo;
mod gates;
mod journal;
mod playback;
mod request;
mod script;
mod stream;

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use parking_lot::Mutex;
use serde::Deserialize;

use gates::Gates;
use journal::Journal;
use playback::Playback;
use request::{Completion, Purpose};
use script::{Script, Step};

#[derive(Default)]
struct Model {
    playback: Mutex<Playback>,
    gates: Gates,
    journal: Journal,
}

/// The model's API and its controls, with state of their own.
pub fn router() -> Router {
    Router::new()
        .route("/chat/completions", post(complete))
        .route("/v1/chat/completions", post(complete))
        .route("/scripts", post(add_script))
        .route("/gates/{name}", get(await_gate).post(release_gate))
        .route("/requests", get(list_requests))
        .route("/suggestions", get(async || Json(demo::suggestions().collect::<Vec<_>>())))
        .layer(DefaultBodyLimit::max(256 << 20))
        .with_state(Arc::default())
}

async fn complete(State(model): State<Arc<Model>>, headers: HeaderMap, Json(body): Json<request::Body>) -> Response {
    let request = Completion::new(&headers, body);
    let (script, step) = match request.purpose {
        Purpose::Title => (None, Step::saying(demo::title(&request).unwrap_or("Scripted session"))),
        Purpose::Compaction => (None, Step::saying("A scripted summary of the conversation so far.")),
        Purpose::Turn => match model.playback.lock().next_step(&request) {
            Some((script, step)) => (Some(script), step),
            None => (None, demo::step(&request)),
        },
    };
    let entry = model.journal.open(request, script);
    stream::respond(step, entry, &model.gates).await
}

async fn add_script(State(model): State<Arc<Model>>, Json(script): Json<Script>) -> StatusCode {
    model.playback.lock().add(script);
    StatusCode::NO_CONTENT
}

async fn await_gate(State(model): State<Arc<Model>>, Path(name): Path<String>) -> StatusCode {
    model.gates.named(&name).reached().await;
    StatusCode::NO_CONTENT
}

async fn release_gate(State(model): State<Arc<Model>>, Path(name): Path<String>) -> StatusCode {
    model.gates.named(&name).release();
    StatusCode::NO_CONTENT
}

#[derive(Deserialize)]
struct RequestFilter {
    script: Option<String>,
}

async fn list_requests(State(model): State<Arc<Model>>, Query(filter): Query<RequestFilter>) -> Response {
    Json(model.journal.list(filter.script.as_deref())).into_response()
}
