//! A server that records requests, plays scripted replies and hands its sockets to the test.

use std::{
    collections::{HashMap, VecDeque},
    net::SocketAddr,
    sync::Arc,
    time::Duration,
};

use axum::{
    Json, Router,
    body::Bytes,
    extract::{State, WebSocketUpgrade, ws::WebSocket},
    http::{HeaderMap, Method, Uri},
    response::{IntoResponse, Response},
    routing::get,
};
use lark::{Client, Credentials};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::mpsc};

pub const SECRET: &str = "dummy-secret";
pub const TICKET: &str = "dummy-ticket";
pub const TOKEN: &str = "/tenant_access_token/internal";
pub const ENDPOINT: &str = "/callback/ws/endpoint";
pub const SOCKET: &str = "/socket";

#[derive(Clone)]
pub struct Seen {
    /// The method and the target, as in the request line.
    pub line: String,
    pub authorization: String,
    pub body: String,
    path: String,
}

struct Shared {
    base: Mutex<String>,
    seen: Mutex<Vec<Seen>>,
    scripts: Mutex<HashMap<&'static str, VecDeque<Response>>>,
    sockets: mpsc::UnboundedSender<WebSocket>,
}

impl Shared {
    fn scripted(&self, path: &str) -> Option<Response> {
        self.scripts.lock().iter_mut().find(|(end, _)| path.ends_with(**end))?.1.pop_front()
    }
}

pub struct Server {
    pub address: SocketAddr,
    shared: Arc<Shared>,
    sockets: mpsc::UnboundedReceiver<WebSocket>,
}

pub fn credentials(base: &str) -> Credentials {
    Credentials { app_id: "cli_test".into(), secret: SECRET.into(), domain: base.parse().unwrap() }
}

pub async fn listener() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

/// Turns a hang into a failure.
pub async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_mins(1), work).await.expect("it never happened")
}

pub fn data(data: &Value) -> Json<Value> {
    Json(json!({ "code": 0, "data": data }))
}

pub fn failure(code: i64, message: &str) -> Json<Value> {
    Json(json!({ "code": code, "msg": message }))
}

impl Server {
    pub async fn start() -> Self {
        let (listener, address) = listener().await;
        let (sender, sockets) = mpsc::unbounded_channel();
        let base = Mutex::new(format!("http://{address}"));
        let shared = Arc::new(Shared { base, seen: Mutex::default(), scripts: Mutex::default(), sockets: sender });
        let router = Router::new().route(SOCKET, get(upgrade)).fallback(answer).with_state(shared.clone());
        tokio::spawn(async { axum::serve(listener, router).await });
        Self { address, shared, sockets }
    }

    pub fn base(&self) -> String {
        self.shared.base.lock().clone()
    }

    /// Names the address by which clients reach it, when something stands in front.
    pub fn set_base(&self, base: &str) {
        base.clone_into(&mut self.shared.base.lock());
    }

    pub fn client(&self) -> Client {
        Client::new(credentials(&self.base()), || {}).unwrap()
    }

    /// Queues the reply to the next request whose path ends this way.
    pub fn script(&self, path_end: &'static str, reply: impl IntoResponse) {
        self.shared.scripts.lock().entry(path_end).or_default().push_back(reply.into_response());
    }

    pub fn seen(&self, path_end: &str) -> Vec<Seen> {
        self.shared.seen.lock().iter().filter(|seen| seen.path.ends_with(path_end)).cloned().collect()
    }

    pub fn last(&self) -> Seen {
        self.seen("").pop().unwrap()
    }

    pub async fn socket(&mut self) -> WebSocket {
        soon(self.sockets.recv()).await.unwrap()
    }
}

async fn upgrade(State(shared): State<Arc<Shared>>, upgrade: WebSocketUpgrade) -> Response {
    shared
        .scripted(SOCKET)
        .unwrap_or_else(|| upgrade.on_upgrade(|socket| async move { drop(shared.sockets.send(socket)) }))
}

async fn answer(
    State(shared): State<Arc<Shared>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let mut seen = shared.seen.lock();
    seen.push(Seen {
        line: format!("{method} {uri}"),
        authorization: headers.get("authorization").map_or("", |value| value.to_str().unwrap()).into(),
        body: String::from_utf8_lossy(&body).into(),
        path: uri.path().into(),
    });
    let usual = if uri.path().ends_with(TOKEN) {
        let issued = seen.iter().filter(|seen| seen.path.ends_with(TOKEN)).count();
        Json(json!({ "code": 0, "tenant_access_token": format!("t-{issued}"), "expire": 7200 }))
    } else if uri.path() == ENDPOINT {
        let base = shared.base.lock().replacen("http", "ws", 1);
        data(&json!({ "URL": format!("{base}{SOCKET}?service_id=7&ticket={TICKET}") }))
    } else {
        data(&json!({ "message_id": "om_sent", "chat_id": "oc_1", "online_instance_cnt": 1 }))
    };
    shared.scripted(uri.path()).unwrap_or_else(|| usual.into_response())
}
