//! The long connection: its address, its sockets, and the frames on them.

mod events;
mod frame;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use axum::{
    Router,
    extract::{
        Query, State, WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::get,
};
use prost::Message as _;
use serde_json::{Value, json};
use tokio::{
    sync::{mpsc, oneshot},
    time::Instant,
};
use tokio_util::sync::CancellationToken;

pub use events::{Attempt, Delivery, envelope, person};

use crate::{
    refusal::{Outcome, ensure},
    rest::{Reply, Request},
    world::{APP_ID, APP_SECRET, Feishu, World, new_id},
};
use frame::{CONTROL, Frame, SERVICE};

type Line = mpsc::UnboundedSender<(Instant, Frame)>;

struct Connection {
    line: Line,
    reset: CancellationToken,
    silence: CancellationToken,
}

#[derive(Default)]
pub struct Sockets {
    tickets: HashSet<String>,
    connections: HashMap<String, Connection>,
    /// Who waits for the ack of each transport id.
    waiting: HashMap<String, oneshot::Sender<Value>>,
    pub deliveries: Vec<Delivery>,
    pub opened: u64,
    pub pings: u64,
}

impl Sockets {
    fn listening(&self) -> Vec<&Connection> {
        let alive = |connection: &&Connection| !connection.silence.is_cancelled() && !connection.reset.is_cancelled();
        self.connections.values().filter(alive).collect()
    }

    pub fn online(&self) -> usize {
        self.listening().len()
    }
}

impl Feishu {
    /// Drops every socket, with no closing handshake.
    pub fn reset_sockets(&self) {
        self.change(|world| world.sockets.connections.values().for_each(|connection| connection.reset.cancel()));
    }

    /// Leaves every present socket open, but nothing passes in either direction. New sockets work.
    pub fn half_open(&self) {
        self.change(|world| world.sockets.connections.values().for_each(|connection| connection.silence.cancel()));
    }
}

fn client_config(world: &World) -> Value {
    let ping = world.config.ping_seconds;
    json!({ "PingInterval": ping, "ReconnectCount": -1, "ReconnectInterval": 90, "ReconnectNonce": 25 })
}

pub fn endpoint(world: &mut World, request: &Request) -> Outcome<Reply> {
    let known = request.optional("AppID") == APP_ID && request.optional("AppSecret") == APP_SECRET;
    ensure(known, 1_000_040_345, "app_id or app_secret is invalid")?;
    let ticket = new_id("");
    let host = world.url.replacen("http", "ws", 1);
    let url = format!("{host}/ws/v2?device_id={}&service_id={SERVICE}&ticket={ticket}", fastrand::u32(..));
    world.sockets.tickets.insert(ticket);
    Ok(Reply::Data(json!({ "URL": url, "ClientConfig": client_config(world) })))
}

pub fn router() -> Router<Arc<Feishu>> {
    Router::new().route("/ws/v2", get(upgrade))
}

async fn upgrade(
    State(hub): State<Arc<Feishu>>,
    Query(mut query): Query<HashMap<String, String>>,
    upgrade: WebSocketUpgrade,
) -> Response {
    hub.travel().await;
    let ticket = query.remove("ticket").unwrap_or_default();
    let refusal = hub.change(|world| match world.sockets.tickets.remove(&ticket) {
        _ if world.faults.outage => Some(("503", "outage", "0")),
        false => Some(("403", "the ticket is unknown or used", "0")),
        true => (world.sockets.online() >= 50).then_some(("514", "too many connections", "1000040350")),
    });
    hub.travel().await;
    if let Some((status, msg, code)) = refusal {
        let headers = [("handshake-status", status), ("handshake-msg", msg), ("handshake-autherrcode", code)];
        return (StatusCode::BAD_REQUEST, headers).into_response();
    }
    upgrade.on_upgrade(|socket| hold(hub, ticket, socket))
}

/// A line that hands each frame on at its time, in order.
fn delay_line() -> (Line, mpsc::UnboundedReceiver<Frame>) {
    let (line, mut travelling) = mpsc::unbounded_channel::<(Instant, Frame)>();
    let (arrive, arrived) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        while let Some((due, frame)) = travelling.recv().await {
            if due > Instant::now() {
                tokio::time::sleep_until(due).await;
            }
            drop(arrive.send(frame));
        }
    });
    (line, arrived)
}

fn send(world: &World, line: &Line, frame: Frame) {
    drop(line.send((Instant::now() + world.config.one_way(), frame)));
}

async fn hold(hub: Arc<Feishu>, id: String, mut socket: WebSocket) {
    let (outward, mut to_client) = delay_line();
    let (inward, mut from_client) = delay_line();
    let (reset, silence) = (hub.closed.child_token(), CancellationToken::new());
    hub.change(|world| {
        let connection = Connection { line: outward.clone(), reset: reset.clone(), silence: silence.clone() };
        world.sockets.connections.insert(id.clone(), connection);
        world.sockets.opened += 1;
    });
    // Frames that the client sent before it left still arrive.
    let (receiver, answers) = (hub.clone(), outward.clone());
    tokio::spawn(async move {
        while let Some(frame) = from_client.recv().await {
            receiver.change(|world| receive(world, &answers, &frame));
        }
    });
    loop {
        tokio::select! {
            biased;
            () = reset.cancelled() => break,
            () = silence.cancelled() => reset.cancelled().await,
            Some(frame) = to_client.recv() => drop(socket.send(Message::binary(frame.encode_to_vec())).await),
            message = socket.recv() => match message {
                Some(Ok(Message::Binary(bytes))) => match Frame::decode(bytes) {
                    Ok(frame) if frame.is_complete() => hub.read(|world| send(world, &inward, frame)),
                    _ => break,
                },
                Some(Ok(_)) => {}
                _ => break,
            },
        }
    }
    hub.change(|world| world.sockets.connections.remove(&id));
}

fn receive(world: &mut World, line: &Line, frame: &Frame) {
    if frame.method != Some(CONTROL) {
        if let Some(waiter) = world.sockets.waiting.remove(frame.header("message_id")) {
            drop(waiter.send(serde_json::from_slice(&frame.payload).unwrap_or_default()));
        }
    } else if frame.header("type") == "ping" {
        world.sockets.pings += 1;
        send(world, line, Frame::new(CONTROL, &[("type", "pong")], client_config(world).to_string().as_bytes()));
    }
}
