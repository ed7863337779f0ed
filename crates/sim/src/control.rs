//! The control API: `POST /sim/<operation>` with JSON in and out. It only converts and calls.

use std::{error::Error, sync::Arc, time::Duration};

use axum::{
    Json, Router,
    extract::{Path, State},
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde_json::{Value, from_value, json};

use crate::{
    card::with_html,
    world::{Feishu, OWNER, Resource, World},
};

type Answer = Result<Value, Box<dyn Error + Send + Sync>>;

pub fn router() -> Router<Arc<Feishu>> {
    Router::new().route("/sim/{operation}", post(serve)).route("/sim/resource/{key}", get(resource))
}

async fn resource(State(hub): State<Arc<Feishu>>, Path(key): Path<String>) -> Result<Response, StatusCode> {
    hub.read(|world| world.resources.get(&key).map(Resource::response)).ok_or(StatusCode::NOT_FOUND)
}

async fn serve(State(hub): State<Arc<Feishu>>, Path(operation): Path<String>, Json(input): Json<Value>) -> Response {
    // A task of its own, so that a click whose caller has left still unlocks its card.
    let answer = tokio::spawn(async move { operate(&hub, &operation, input).await }).await;
    match answer.unwrap_or_else(|error| Err(error.into())) {
        Ok(output) => Json(output).into_response(),
        Err(error) => (StatusCode::BAD_REQUEST, error.to_string()).into_response(),
    }
}

async fn operate(hub: &Feishu, operation: &str, input: Value) -> Answer {
    let text = |key: &str| input[key].as_str().ok_or(format!("{key} must be a string"));
    let since = input["since"].as_u64().unwrap_or(0);
    Ok(match operation {
        "configure" => hub.change(|world| configure(world, &input))?,
        "status" => json!(hub.status()),
        "new-user" => json!(hub.new_user(text("name")?)),
        "new-chat" => json!(hub.new_chat(&from_value(input)?)),
        "say" => json!(hub.say(from_value(input)?)?),
        "redeliver" => json!(hub.redeliver(text("message")?)?),
        "recall" => json!(hub.recall(text("message")?)?),
        "membership" => {
            json!(hub.set_bot_in_chat(text("chat")?, input["present"] == true, text("by").unwrap_or(OWNER))?)
        }
        "event" => json!(hub.event(text("type")?, &input["event"])),
        "comment" => hub.write_comment(from_value(input)?)?,
        "comments" => json!(hub.comments(text("file")?)),
        "click" => json!(hub.click(&from_value(input)?).await?),
        "scan" => hub.scan(&from_value(input)?)?,
        "fail" => json!(hub.fail(from_value(input)?)),
        "calls" => json!(hub.calls(since.try_into()?)),
        "deliveries" => json!(hub.deliveries()),
        "settled" => json!(hub.settled(from_value(input["delivery"].clone())?).await),
        "messages" => {
            let chat = text("chat")?;
            hub.read(|world| messages(world, chat, since, input["language"].as_str()))?
        }
        "changed" => {
            let newer = hub.until(|hub| hub.read(|world| (world.version > since).then_some(world.version)));
            let patience = Duration::from_millis(input["waitMs"].as_u64().unwrap_or(20_000));
            json!(tokio::time::timeout(patience, newer).await.unwrap_or(since))
        }
        _ => {
            match operation {
                "clear-faults" => hub.clear_faults(input["id"].as_u64()),
                "solve" => hub.solve_comment(text("comment")?),
                "outage" => hub.outage(input["on"] == true),
                "expire-tokens" => hub.expire_tokens(),
                "reset-sockets" => hub.reset_sockets(),
                "half-open" => hub.half_open(),
                _ => return Err(format!("no operation {operation}").into()),
            }
            Value::Null
        }
    })
}

fn configure(world: &mut World, changes: &Value) -> Answer {
    let mut config = json!(world.config);
    for (key, value) in changes.as_object().into_iter().flatten() {
        config[key] = value.clone();
    }
    world.config = from_value(config.clone())?;
    Ok(config)
}

/// With a language, the messages come ready for the page to draw.
fn messages(world: &World, chat: &str, since: u64, language: Option<&str>) -> Answer {
    if !world.chats.contains_key(chat) {
        return Err(format!("no chat {chat}").into());
    }
    let mut messages = json!(world.changed_messages(chat, since));
    if let Some(language) = language {
        with_html(world, &mut messages, language);
    }
    Ok(json!({ "version": world.version, "messages": messages }))
}
