//! Opens the socket. It goes through the HTTP client, because tungstenite's own dialer ignores proxies.

use std::time::Duration;

use reqwest::{Response, StatusCode, Upgraded, Url};
use secrecy::ExposeSecret;
use serde_json::json;
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        handshake::{client::generate_key, derive_accept_key},
        protocol::{Role, WebSocketConfig},
    },
};

use super::parts::MAX_EVENT_BYTES;
use crate::{Credentials, Error, ErrorKind, http, json::Lenient};

const ASK: &str = "get the long connection's address";
const OPEN: &str = "open the long connection";
/// An event and the headers of its frame.
const MAX_FRAME_BYTES: usize = MAX_EVENT_BYTES + (64 << 10);

pub(super) struct Socket {
    pub stream: WebSocketStream<Upgraded>,
    /// Pings must name it.
    pub service: i32,
}

pub(super) async fn dial(http: &reqwest::Client, credentials: &Credentials, wait: Duration) -> Result<Socket, Error> {
    let url = address(http, credentials, wait).await?;
    let service = url.query_pairs().find(|(key, _)| key == "service_id").and_then(|(_, id)| id.parse().ok());
    let key = generate_key();
    let request = http
        .get(url)
        .header("connection", "Upgrade")
        .header("upgrade", "websocket")
        .header("sec-websocket-version", "13")
        .header("sec-websocket-key", &key);
    let response = http::send(OPEN, request, wait).await?;
    if response.status() != StatusCode::SWITCHING_PROTOCOLS {
        return Err(refusal(&response));
    }
    if http::header(&response, "sec-websocket-accept") != Some(&derive_accept_key(key.as_bytes())) {
        return Err(Error::transient(OPEN, "the server's handshake is not a WebSocket's"));
    }
    let upgraded = response.upgrade().await.map_err(|error| Error::network(OPEN, error))?;
    let limits =
        WebSocketConfig::default().max_message_size(Some(MAX_FRAME_BYTES)).max_frame_size(Some(MAX_FRAME_BYTES));
    let stream = WebSocketStream::from_raw_socket(upgraded, Role::Client, Some(limits)).await;
    Ok(Socket { stream, service: service.unwrap_or(0) })
}

/// The address is a secret and serves for one attempt.
pub(super) async fn address(http: &reqwest::Client, credentials: &Credentials, wait: Duration) -> Result<Url, Error> {
    let secret = credentials.secret.expose_secret();
    let request = http
        .post(format!("{}/callback/ws/endpoint", credentials.domain.api()))
        .header("locale", "zh")
        .json(&json!({ "AppID": credentials.app_id, "AppSecret": secret }));
    let response = http::send(ASK, request, wait).await?;
    let from_lark = response.status() == StatusCode::OK;
    let reply = http::reply(ASK, response).await.map_err(|mut error| {
        // An unknown failure is final only with status 200: with any other, a gateway may be speaking.
        if error.kind == ErrorKind::BadRequest && !from_lark {
            error.kind = ErrorKind::Transient;
        }
        error.hiding(secret)
    })?;
    let as_http = reply["data"]["URL"].text().strip_prefix("ws").map(|rest| format!("http{rest}"));
    as_http.and_then(|url| url.parse().ok()).ok_or_else(|| Error::transient(ASK, "the reply holds no socket address"))
}

fn refusal(response: &Response) -> Error {
    let number = |name| http::header(response, name).and_then(|value| value.parse::<i64>().ok());
    let (status, detail) = (number("handshake-status"), number("handshake-autherrcode"));
    let kind = match (status, detail) {
        (_, Some(1_000_040_350)) => ErrorKind::TooManyConnections,
        (Some(403), _) => ErrorKind::AppDisabled,
        _ => ErrorKind::Transient,
    };
    let message = http::header(response, "handshake-msg")
        .map_or_else(|| format!("refused with HTTP status {}", response.status().as_u16()), str::to_owned);
    let error = Error { code: detail.or(status), ..Error::new(kind, OPEN, message) };
    let ticket = response.url().query_pairs().find(|(key, ticket)| key == "ticket" && !ticket.is_empty());
    match ticket {
        Some((_, ticket)) => error.hiding(&ticket),
        None => error,
    }
}
