//! The protobuf frames of the long connection.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::json;

use crate::Ack;

const CONTROL: i32 = 0;
const DATA: i32 = 1;

/// Proto2: the server wants the required fields even when they are zero.
#[derive(Clone, PartialEq, prost::Message)]
pub(super) struct Frame {
    #[prost(uint64, required, tag = 1)]
    pub seq_id: u64,
    #[prost(uint64, required, tag = 2)]
    pub log_id: u64,
    #[prost(int32, required, tag = 3)]
    pub service: i32,
    #[prost(int32, required, tag = 4)]
    pub method: i32,
    #[prost(message, repeated, tag = 5)]
    pub headers: Vec<Header>,
    #[prost(string, optional, tag = 6)]
    pub payload_encoding: Option<String>,
    #[prost(string, optional, tag = 7)]
    pub payload_type: Option<String>,
    #[prost(bytes = "vec", optional, tag = 8)]
    pub payload: Option<Vec<u8>>,
    #[prost(string, optional, tag = 9)]
    pub log_id_new: Option<String>,
}

#[derive(Clone, PartialEq, prost::Message)]
pub(super) struct Header {
    #[prost(string, required, tag = 1)]
    pub key: String,
    #[prost(string, required, tag = 2)]
    pub value: String,
}

impl Frame {
    pub fn ping(service: i32) -> Self {
        Self { service, method: CONTROL, ..Self::default() }.with("type", "ping")
    }

    pub fn with(mut self, key: &str, value: impl Into<String>) -> Self {
        self.headers.push(Header { key: key.into(), value: value.into() });
        self
    }

    pub fn header(&self, key: &str) -> Option<&str> {
        self.headers.iter().find(|header| header.key == key).map(|header| header.value.as_str())
    }

    /// Clicks come under either type.
    pub fn carries_event(&self) -> bool {
        self.method == DATA && matches!(self.header("type"), Some("event" | "card"))
    }

    /// An ack is the frame that completed the event, sent back with another payload.
    pub fn into_ack(self, ack: &Ack, took: Duration) -> Self {
        let payload = match ack {
            Ack::Taken => json!({ "code": 200 }),
            Ack::Retry => json!({ "code": 500 }),
            Ack::Answer(answer) => json!({ "code": 200, "data": STANDARD.encode(answer.to_string()) }),
        };
        Self { payload: Some(payload.to_string().into_bytes()), ..self }.with("biz_rt", took.as_millis().to_string())
    }
}

#[cfg(test)]
mod tests {
    use prost::Message;

    use super::*;

    #[test]
    fn a_ping_writes_its_zero_fields_as_the_official_sdk_does() {
        assert_eq!(Frame::ping(7).encode_to_vec(), b"\x08\x00\x10\x00\x18\x07\x20\x00\x2a\x0c\x0a\x04type\x12\x04ping");
    }
}
