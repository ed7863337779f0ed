//! One socket's life: events in, acks and pings out, until it fails or falls silent.

use futures_util::{SinkExt, StreamExt};
use prost::Message as _;
use serde_json::Value;
use tokio::{
    sync::mpsc,
    time::{Instant, sleep_until, timeout},
};
use tokio_tungstenite::tungstenite::Message as Packet;

use super::{LinkTiming, dial::Socket, frame::Frame, parts::Parts};
use crate::{Ack, Error, Event};

const STEP: &str = "keep the long connection";

pub(super) enum End {
    /// The network swallowed it, with no word from either side.
    Silent,
    Broken(String),
}

impl From<End> for Error {
    fn from(end: End) -> Self {
        match end {
            End::Silent => Self::transient(STEP, "the server stopped answering"),
            End::Broken(cause) => Self::transient(STEP, cause),
        }
    }
}

/// The way to ack one event on the socket that brought it.
pub(super) struct Receipt {
    frame: Frame,
    received: Instant,
    socket: mpsc::UnboundedSender<Frame>,
}

impl Receipt {
    /// If the socket has gone meanwhile, Lark delivers the event again.
    pub fn ack(self, ack: &Ack) {
        let _ = self.socket.send(self.frame.into_ack(ack, self.received.elapsed()));
    }
}

pub(super) async fn run(socket: Socket, timing: &LinkTiming, mut deliver: impl FnMut(Event, Receipt)) -> End {
    let Socket { mut stream, service } = socket;
    let (ack_sender, mut acks) = mpsc::unbounded_channel();
    let mut parts = Parts::default();
    let mut next_ping = Instant::now();
    let mut reply_due: Option<Instant> = None;
    loop {
        // In this order, a reply that is waiting to be read is never taken for silence.
        let outgoing = tokio::select! {
            biased;
            Some(ack) = acks.recv() => ack,
            () = sleep_until(next_ping) => {
                next_ping = Instant::now() + timing.ping_every;
                reply_due.get_or_insert(Instant::now() + timing.pong_within);
                Frame::ping(service)
            }
            packet = stream.next() => {
                reply_due = None;
                match packet {
                    Some(Ok(Packet::Binary(bytes))) => {
                        if let Some((event, frame)) = receive(&bytes, &mut parts) {
                            deliver(event, Receipt { frame, received: Instant::now(), socket: ack_sender.clone() });
                        }
                    }
                    Some(Ok(Packet::Close(_))) | None => return End::Broken("the server closed it".into()),
                    Some(Err(error)) => return End::Broken(error.to_string()),
                    // tungstenite answers WebSocket pings by itself.
                    Some(Ok(_)) => {}
                }
                continue;
            }
            () = sleep_until(reply_due.unwrap_or(next_ping)), if reply_due.is_some() => return End::Silent,
        };
        match timeout(timing.pong_within, stream.send(Packet::binary(outgoing.encode_to_vec()))).await {
            Ok(Ok(())) => {}
            Ok(Err(error)) => return End::Broken(error.to_string()),
            Err(_) => return End::Silent,
        }
    }
}

/// The event that these bytes complete, if any, and the frame to ack it with.
fn receive(bytes: &[u8], parts: &mut Parts) -> Option<(Event, Frame)> {
    let frame = Frame::decode(bytes).inspect_err(|error| tracing::warn!(%error, "dropped an unreadable frame"));
    let mut frame = frame.ok().filter(Frame::carries_event)?;
    let payload = parts.add(&mut frame).inspect_err(|error| tracing::warn!(%error, "dropped an event")).ok()??;
    let envelope: Value = serde_json::from_str(&String::from_utf8_lossy(&payload))
        .inspect_err(|error| tracing::warn!(%error, "an event is not JSON"))
        .unwrap_or_default();
    Some((Event::from_wire(&envelope), frame))
}
