//! Events on their way to the app: one connection at random, an ack in time, or another attempt.

use std::{sync::Arc, time::Duration};

use serde::Serialize;
use serde_json::{Value, json};

use super::frame::{DATA, Frame};
use crate::{
    config::CARD_CALLBACK,
    world::{APP_ID, Feishu, TENANT, World, new_id, now, stamp},
};

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    pub sent_at: f64,
    pub acked_at: Option<f64>,
    /// The ack's code. `None` if none came in time, or there was no connection.
    pub code: Option<i64>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Delivery {
    pub event_type: String,
    pub message: Option<String>,
    pub attempts: Vec<Attempt>,
    pub acked: bool,
    /// Acked, or out of attempts.
    pub settled: bool,
}

pub fn person(open_id: &str) -> Value {
    json!({ "open_id": open_id, "union_id": open_id.replacen("ou_", "on_", 1), "user_id": null })
}

pub fn envelope(event_type: &str, event: &Value) -> Value {
    // Card callbacks count in microseconds.
    let time = stamp(if event_type == CARD_CALLBACK { now() * 1000.0 } else { now() });
    let header = json!({
        "event_id": new_id(""), "event_type": event_type, "create_time": time,
        "app_id": APP_ID, "tenant_key": TENANT, "token": "",
    });
    json!({ "schema": "2.0", "header": header, "event": event })
}

impl World {
    /// Sends a payload once. The future gives the ack's body, if one comes in time.
    pub fn transmit(&mut self, frame_type: &str, payload: &Value) -> impl Future<Output = Option<Value>> + use<> {
        let (waiter, ack) = tokio::sync::oneshot::channel();
        if let Some(connection) = fastrand::choice(self.sockets.listening()) {
            let (id, payload) = (new_id(""), payload.to_string());
            let parts = payload.as_bytes().chunks(self.config.frame_bytes.max(1));
            let sum = parts.len().to_string();
            // Last part first, since no order is promised.
            for (seq, part) in parts.enumerate().rev() {
                let seq = seq.to_string();
                let headers =
                    [("type", frame_type), ("message_id", &id), ("sum", &sum), ("seq", &seq), ("trace_id", &id)];
                super::send(self, &connection.line, Frame::new(DATA, &headers, part));
            }
            self.sockets.waiting.insert(id, waiter);
        }
        let ack = tokio::time::timeout(Duration::from_millis(self.config.ack_timeout_ms), ack);
        async { ack.await.ok()?.ok() }
    }

    /// Delivers an event if the app subscribes to it and has the scope.
    pub fn publish(&mut self, event_type: &str, scope: &str, event: &Value) -> Option<usize> {
        let wanted = self.config.grants(scope) && self.config.events.iter().any(|name| name == event_type);
        wanted.then(|| self.deliver(envelope(event_type, event)))
    }

    /// Starts a delivery, and gives its index.
    pub fn deliver(&mut self, payload: Value) -> usize {
        let index = self.sockets.deliveries.len();
        self.sockets.deliveries.push(Delivery {
            event_type: payload["header"]["event_type"].as_str().unwrap_or_default().into(),
            message: payload["event"]["message"]["message_id"].as_str().map(String::from),
            attempts: Vec::new(),
            acked: false,
            settled: false,
        });
        self.attempt(index, Arc::new(payload));
        index
    }

    fn attempt(&mut self, index: usize, payload: Arc<Value>) {
        let Some(hub) = self.hub.upgrade().filter(|hub| !hub.closed.is_cancelled()) else { return };
        let attempts = &mut self.sockets.deliveries[index].attempts;
        let number = attempts.len();
        attempts.push(Attempt { sent_at: now(), acked_at: None, code: None });
        let ack = self.transmit("event", &payload);
        tokio::spawn(async move {
            let ack = ack.await;
            let pause = hub.change(|world| {
                let delivery = &mut world.sockets.deliveries[index];
                let attempt = &mut delivery.attempts[number];
                attempt.acked_at = ack.is_some().then(now);
                attempt.code = ack.and_then(|ack| ack["code"].as_i64());
                delivery.acked = attempt.code == Some(200);
                let pause = world.config.redelivery_ms.get(number).copied().filter(|_| !delivery.acked);
                delivery.settled = pause.is_none();
                pause
            });
            if let Some(pause) = pause {
                tokio::time::sleep(Duration::from_millis(pause)).await;
                hub.change(|world| world.attempt(index, payload));
            }
        });
    }
}

impl Feishu {
    /// Delivers any event, whatever the app subscribes to. Gives the index of its delivery.
    pub fn event(&self, event_type: &str, event: &Value) -> usize {
        self.change(|world| world.deliver(envelope(event_type, event)))
    }

    pub fn deliveries(&self) -> Vec<Delivery> {
        self.read(|world| world.sockets.deliveries.clone())
    }

    /// Waits until a delivery is acked or out of attempts.
    pub async fn settled(&self, delivery: usize) -> Delivery {
        self.until(|hub| hub.read(|world| world.sockets.deliveries.get(delivery).filter(|it| it.settled).cloned()))
            .await
    }
}
