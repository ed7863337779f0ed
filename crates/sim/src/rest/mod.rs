//! The way of every HTTP call to Feishu: travel, faults, admission, the handler, the log, and travel back.

mod account;
mod cardkit;
mod media;
mod rates;
mod reading;
mod request;
mod routes;
mod sending;

use std::{sync::Arc, time::Duration};

use axum::{
    Json,
    body::Body,
    extract::State,
    http::{HeaderValue, StatusCode},
    response::{IntoResponse, Response},
};
use serde::Serialize;
use serde_json::{Value, json};

pub use rates::Rates;
pub use request::Request;
pub use sending::post_lines;

use crate::{
    faults::{Effect, Fault},
    refusal::{Outcome, Refusal, ensure},
    world::{Feishu, World, new_id, now},
};

/// One line of the call log.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Call {
    /// When Feishu handled it.
    pub at: f64,
    pub endpoint: &'static str,
    pub method: String,
    pub path: String,
    pub bytes: usize,
    /// 0 when accepted; `None` when a fault kept it from being handled.
    pub code: Option<i64>,
    pub msg: String,
    pub metered: bool,
    pub injected: bool,
    pub chat: Option<String>,
    pub message: Option<String>,
    pub card: Option<String>,
    pub element: Option<String>,
    /// Every text in the request, as written, one to a line.
    pub text: String,
    pub body: String,
}

pub enum Reply {
    Data(Value),
    /// Fields beside `code`, with no `data` around them.
    Flat(Value),
    Raw(Response),
}

pub async fn serve(State(hub): State<Arc<Feishu>>, request: axum::extract::Request) -> Response {
    match Request::read(request).await {
        // A call that has left the client lands even if the client stops waiting.
        Some(request) => tokio::spawn(exchange(hub, request)).await.unwrap_or_else(|_| dropped()),
        None => (StatusCode::NOT_FOUND, "404 page not found").into_response(),
    }
}

async fn exchange(hub: Arc<Feishu>, request: Request) -> Response {
    hub.travel().await;
    let mut call = hub.read(|world| request.describe(world));
    let struck = hub.change(|world| world.faults.strike(&call));
    call.injected = struck.is_some();
    let response = match struck {
        None => hub.change(|world| handle(world, &request, call, None)),
        Some((id, fault)) => suffer(&hub, &request, call, id, fault).await,
    };
    hub.travel().await;
    response
}

async fn suffer(hub: &Feishu, request: &Request, call: Call, id: u64, fault: Fault) -> Response {
    match fault.effect {
        Effect::Refuse => {
            let limited = matches!(fault.code, 99_991_400 | 99_991_403).then_some(429);
            let server_error = u16::try_from(fault.code).ok().filter(|code| (500..600).contains(code));
            let status = fault.status.or(limited).or(server_error);
            let reset = (fault.code == 99_991_400).then_some(1.0);
            let refusal = Refusal { code: fault.code, msg: fault.msg, status, reset };
            return hub.change(|world| handle(world, request, call, Some(refusal)));
        }
        Effect::Delay => {
            tokio::time::sleep(Duration::from_millis(fault.delay_ms)).await;
            return hub.change(|world| handle(world, request, call, None));
        }
        Effect::Lose => drop(hub.change(|world| handle(world, request, call, None))),
        Effect::Hang | Effect::Drop => hub.change(|world| world.calls.push(Call { at: now(), ..call })),
    }
    if fault.effect == Effect::Hang {
        let cleared = hub.until(|hub| hub.read(|world| (!world.faults.is_armed(id)).then_some(())));
        hub.closed.run_until_cancelled(cleared).await;
    }
    dropped()
}

/// A body that fails makes the server cut the connection.
fn dropped() -> Response {
    let failure = futures_util::stream::iter([Err::<Vec<u8>, _>(std::io::Error::other("dropped"))]);
    Body::from_stream(failure).into_response()
}

fn handle(world: &mut World, request: &Request, mut call: Call, injected: Option<Refusal>) -> Response {
    let route = request.route;
    call.at = now();
    let outcome = injected.map_or_else(|| admit(world, request, &call), Err);
    let outcome = outcome.and_then(|()| (route.handler)(world, request));
    call.code = Some(outcome.as_ref().map_or_else(|refusal| refusal.code, |_| 0));
    call.metered = route.metered && outcome.is_ok();
    world.metered += u64::from(call.metered);
    let mut response = match outcome {
        Ok(Reply::Data(data)) => {
            let made = |key: &str| data[key].as_str().map(String::from);
            call.message = made("message_id").or(call.message);
            call.card = made("card_id").or(call.card);
            call.chat = made("chat_id").or(call.chat);
            Json(json!({ "code": 0, "msg": "success", "data": data })).into_response()
        }
        Ok(Reply::Flat(fields)) => Json(fields).into_response(),
        Ok(Reply::Raw(response)) => response,
        Err(refusal) => {
            call.msg.clone_from(&refusal.msg);
            refuse(&refusal, route.refusal_status())
        }
    };
    world.calls.push(call);
    response.headers_mut().extend(HeaderValue::try_from(new_id("")).map(|id| (LOG_ID, id)));
    response
}

const LOG_ID: axum::http::HeaderName = axum::http::HeaderName::from_static("x-tt-logid");

fn refuse(refusal: &Refusal, usual_status: u16) -> Response {
    let status = StatusCode::from_u16(refusal.status.unwrap_or(usual_status)).unwrap_or(StatusCode::BAD_REQUEST);
    let reset = refusal.reset.map(|seconds| [("x-ogw-ratelimit-reset", format!("{seconds:.0}"))]);
    (status, reset, Json(json!({ "code": refusal.code, "msg": refusal.msg }))).into_response()
}

/// The gateway's checks, which come before any endpoint's own.
fn admit(world: &mut World, request: &Request, call: &Call) -> Outcome<()> {
    let route = request.route;
    if route.is_open() {
        return Ok(());
    }
    let gateway = |code, msg: &str| Refusal::new(code, msg).with_status(400);
    let token = request.token.as_ref().ok_or_else(|| gateway(99_991_661, "Missing access token for authorization."))?;
    if !world.tokens.iter().any(|(issued, expiry)| issued == token && *expiry > call.at) {
        return Err(gateway(99_991_663, "Invalid access token for authorization."));
    }
    if let Some(scope) = route.scope.filter(|scope| !world.config.grants(scope)) {
        return Err(gateway(
            99_991_672,
            &format!("Access denied. One of the following scopes is required: [{scope}]."),
        ));
    }
    if route.metered && world.config.quota.is_some_and(|quota| world.metered >= quota) {
        return Err(Refusal::new(99_991_403, "This month's API call quota has been exceeded").with_status(429));
    }
    rates::spend(world, call)?;
    ensure(request.well_typed, 9499, "Bad Request: the body is not JSON, or not declared as such")?;
    if world.config.audit {
        audit(&call.text)?;
    }
    Ok(())
}

fn audit(text: &str) -> Outcome<()> {
    static SENSITIVE: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        regex::Regex::new(r"(?-u)([\w.+-]+@[\w-]+\.[A-Za-z]{2,})|\b1[3-9]\d{9}\b").expect("a valid pattern")
    });
    let Some(found) = SENSITIVE.captures(text) else { return Ok(()) };
    let kind = if found.get(1).is_some() { "EMAIL_ADDRESS" } else { "PHONE_NUMBER" };
    Err(Refusal::new(230_028, format!("The messages do NOT pass the audit, ext=contain sensitive data: {kind}")))
}
