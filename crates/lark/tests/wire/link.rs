use std::time::Duration;

use axum::{
    extract::ws::{Message as Packet, WebSocket},
    http::StatusCode,
};
use base64::{Engine, engine::general_purpose::STANDARD};
use lark::{Ack, Error, ErrorKind, Event, LinkState, LinkTiming};
use prost::Message as _;
use serde_json::{Value, json};
use tokio::{
    sync::{mpsc, oneshot},
    task::JoinHandle,
};

use crate::server::{ENDPOINT, SOCKET, Server, TICKET, data, failure, listener, soon};

#[derive(Clone, PartialEq, prost::Message)]
struct Frame {
    #[prost(uint64, tag = 1)]
    number: u64,
    #[prost(int32, tag = 3)]
    service: i32,
    #[prost(int32, tag = 4)]
    method: i32,
    // A map has the same encoding as a list of key and value pairs.
    #[prost(map = "string, string", tag = 5)]
    headers: std::collections::HashMap<String, String>,
    #[prost(bytes = "vec", tag = 8)]
    payload: Vec<u8>,
}

fn message(id: &str) -> Vec<u8> {
    let event = json!({ "message": { "message_id": id } });
    json!({ "header": { "event_type": "im.message.receive_v1" }, "event": event }).to_string().into_bytes()
}

async fn push(socket: &mut WebSocket, number: u64, kind: &str, (seq, sum): (u8, u8), payload: &[u8]) {
    let headers = [("type", kind), ("message_id", "m"), ("seq", &seq.to_string()), ("sum", &sum.to_string())];
    let headers = headers.iter().map(|&(key, value)| (key.into(), value.into())).collect();
    let frame = Frame { number, service: 7, method: 1, headers, payload: payload.into() };
    socket.send(Packet::binary(frame.encode_to_vec())).await.unwrap();
}

async fn next_frame(socket: &mut WebSocket) -> Frame {
    Frame::decode(soon(socket.recv()).await.unwrap().unwrap().into_data()).unwrap()
}

async fn next_ack(socket: &mut WebSocket) -> (u64, Value) {
    loop {
        let frame = next_frame(socket).await;
        if frame.method == 1 {
            assert!(frame.headers.contains_key("biz_rt"));
            return (frame.number, serde_json::from_slice(&frame.payload).unwrap());
        }
    }
}

struct Listener {
    events: mpsc::UnboundedReceiver<(Event, oneshot::Sender<Ack>)>,
    states: mpsc::UnboundedReceiver<LinkState>,
    task: JoinHandle<()>,
}

impl Listener {
    fn start(server: &Server, timing: LinkTiming) -> Self {
        let ((event_sender, events), (state_sender, states)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        let on_event = move |event| {
            let (ack, acked) = oneshot::channel();
            event_sender.send((event, ack)).unwrap();
            async { acked.await.expect("a handler that panics") }
        };
        let client = server.client();
        let task =
            tokio::spawn(async move { client.listen(on_event, |state| _ = state_sender.send(state), timing).await });
        Self { events, states, task }
    }

    async fn event(&mut self) -> (Event, oneshot::Sender<Ack>) {
        soon(self.events.recv()).await.unwrap()
    }

    async fn state(&mut self) -> LinkState {
        soon(self.states.recv()).await.unwrap()
    }

    async fn retrying(&mut self) -> Error {
        loop {
            match self.state().await {
                LinkState::Retrying(error) => return error,
                LinkState::Stopped(error) => panic!("stopped: {error}"),
                _ => {}
            }
        }
    }
}

fn patient() -> LinkTiming {
    let (brief, long) = (Duration::from_millis(5), Duration::from_mins(5));
    LinkTiming { pong_within: long, first_retry: brief, crowded_retry: brief, ..LinkTiming::default() }
}

fn is_message(event: &Event, id: &str) -> bool {
    matches!(event, Event::Message(message) if *message.id == *id)
}

#[tokio::test]
async fn events_start_in_order_and_are_acked_as_they_finish() {
    let mut server = Server::start().await;
    let mut listener = Listener::start(&server, patient());
    let mut socket = server.socket().await;
    let ping = next_frame(&mut socket).await;
    assert_eq!((ping.service, ping.method, ping.headers["type"].as_str()), (7, 0, "ping"));

    socket.send(Packet::binary(vec![0xff; 9])).await.unwrap();
    push(&mut socket, 1, "event", (0, 1), &message("om_1")).await;
    push(&mut socket, 2, "card", (0, 1), br#"{"header":{"event_type":"card.action.trigger"}}"#).await;
    push(&mut socket, 3, "event", (0, 1), b"not JSON").await;
    let (first, click, unreadable) = (listener.event().await, listener.event().await, listener.event().await);
    assert!(is_message(&first.0, "om_1") && matches!((click.0, unreadable.0), (Event::Click(_), Event::Other)));

    click.1.send(Ack::Answer(json!({ "toast": "好" }))).unwrap();
    let answer = STANDARD.encode(r#"{"toast":"好"}"#);
    assert_eq!(next_ack(&mut socket).await, (2, json!({ "code": 200, "data": answer })));
    drop(unreadable.1);
    assert_eq!(next_ack(&mut socket).await, (3, json!({ "code": 500 })));
    first.1.send(Ack::Taken).unwrap();
    assert_eq!(next_ack(&mut socket).await, (1, json!({ "code": 200 })));
}

#[tokio::test]
async fn an_event_split_inside_a_character_is_joined_and_acked_once() {
    let mut server = Server::start().await;
    let mut listener = Listener::start(&server, patient());
    let mut socket = server.socket().await;
    let event = message("om_字");
    let (head, tail) = event.split_at(event.iter().position(|byte| !byte.is_ascii()).unwrap() + 1);
    push(&mut socket, 1, "event", (1, 2), tail).await;
    push(&mut socket, 2, "event", (0, 2), head).await;
    let (event, ack) = listener.event().await;
    assert!(is_message(&event, "om_字"));
    ack.send(Ack::Taken).unwrap();
    assert_eq!(next_ack(&mut socket).await.0, 2);
}

#[tokio::test]
async fn a_reset_socket_is_replaced_while_its_handlers_carry_on_until_the_listener_is_dropped() {
    let mut server = Server::start().await;
    let mut listener = Listener::start(&server, patient());
    let mut socket = server.socket().await;
    push(&mut socket, 1, "event", (0, 1), &message("om_1")).await;
    let (_, unfinished) = listener.event().await;
    drop(socket);
    assert_eq!(listener.retrying().await.kind, ErrorKind::Transient);
    assert_eq!(listener.state().await, LinkState::Connected);
    assert_eq!(server.seen(ENDPOINT).len(), 2, "each attempt gets its own address");
    assert!(!unfinished.is_closed());

    let mut socket = server.socket().await;
    listener.task.abort();
    assert!(listener.task.await.unwrap_err().is_cancelled());
    assert!(unfinished.is_closed());
    soon(async { while let Some(Ok(_)) = socket.recv().await {} }).await;
}

#[tokio::test]
async fn a_half_open_socket_is_noticed_and_replaced() {
    let mut server = Server::start().await;
    let (ping_every, pong_within) = (Duration::from_millis(20), Duration::from_millis(100));
    let mut listener = Listener::start(&server, LinkTiming { ping_every, pong_within, ..patient() });
    let _silent = server.socket().await;
    assert_eq!(listener.retrying().await.message, "the server stopped answering");
    assert_eq!(listener.state().await, LinkState::Connected);
}

#[tokio::test]
async fn a_socket_that_answers_its_pings_is_kept() {
    let mut server = Server::start().await;
    let (ping_every, pong_within) = (Duration::from_millis(100), Duration::from_secs(2));
    let _listener = Listener::start(&server, LinkTiming { ping_every, pong_within, ..patient() });
    let mut socket = server.socket().await;
    for _ in 0..25 {
        let pong = Frame { headers: [("type".into(), "pong".into())].into(), ..next_frame(&mut socket).await };
        socket.send(Packet::binary(pong.encode_to_vec())).await.unwrap();
    }
    assert_eq!(server.seen(ENDPOINT).len(), 1);
}

#[tokio::test]
async fn passing_refusals_are_retried_and_never_show_the_address() {
    let server = Server::start().await;
    let (hangs_up, address) = listener().await;
    tokio::spawn(async move { drop(hangs_up.accept().await) });
    server.script(ENDPOINT, StatusCode::NOT_FOUND);
    server.script(ENDPOINT, failure(1, "busy"));
    server.script(ENDPOINT, data(&json!({ "URL": format!("ws://{address}/?ticket={TICKET}") })));
    server.script(SOCKET, StatusCode::FORBIDDEN);
    let crowded = [("handshake-status", "514"), ("handshake-autherrcode", "1000040350"), ("handshake-msg", TICKET)];
    server.script(SOCKET, (StatusCode::BAD_REQUEST, crowded));

    let mut listener = Listener::start(&server, patient());
    for kind in [ErrorKind::Transient; 4].into_iter().chain([ErrorKind::TooManyConnections]) {
        let error = listener.retrying().await;
        assert!(error.kind == kind && !format!("{error:?}").contains(TICKET), "{error:?}");
    }
    assert_eq!(listener.state().await, LinkState::Connected);
}

#[tokio::test]
async fn fatal_refusals_stop_it() {
    let server = Server::start().await;
    server.script(ENDPOINT, failure(1_000_040_345, "bad secret"));
    server.script(ENDPOINT, failure(1_000_040_351, "wrong host"));
    server.script(SOCKET, (StatusCode::FORBIDDEN, [("handshake-status", "403")]));
    for kind in [ErrorKind::Credentials, ErrorKind::WrongDomain, ErrorKind::AppDisabled] {
        let mut listener = Listener::start(&server, patient());
        assert_eq!(listener.state().await, LinkState::Connecting);
        assert!(matches!(listener.state().await, LinkState::Stopped(error) if error.kind == kind));
        soon(listener.task).await.unwrap();
    }
}
