//! The long connection's protobuf frame.

pub const CONTROL: i32 = 0;
pub const DATA: i32 = 1;
pub const SERVICE: i32 = 7;

#[derive(Clone, PartialEq, prost::Message)]
pub struct Header {
    #[prost(string, required, tag = "1")]
    pub key: String,
    #[prost(string, required, tag = "2")]
    pub value: String,
}

/// The first four fields are required on the wire. They are optional here so that a missing one is noticed.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Frame {
    #[prost(uint64, optional, tag = "1")]
    pub seq_id: Option<u64>,
    #[prost(uint64, optional, tag = "2")]
    pub log_id: Option<u64>,
    #[prost(int32, optional, tag = "3")]
    pub service: Option<i32>,
    #[prost(int32, optional, tag = "4")]
    pub method: Option<i32>,
    #[prost(message, repeated, tag = "5")]
    pub headers: Vec<Header>,
    #[prost(bytes = "vec", tag = "8")]
    pub payload: Vec<u8>,
}

impl Frame {
    pub fn new(method: i32, headers: &[(&str, &str)], payload: &[u8]) -> Self {
        Self {
            seq_id: Some(0),
            log_id: Some(fastrand::u64(..)),
            service: Some(SERVICE),
            method: Some(method),
            headers: headers.iter().map(|&(key, value)| Header { key: key.into(), value: value.into() }).collect(),
            payload: payload.into(),
        }
    }

    pub fn is_complete(&self) -> bool {
        self.seq_id.is_some() && self.log_id.is_some() && self.service == Some(SERVICE) && self.method.is_some()
    }

    pub fn header(&self, key: &str) -> &str {
        self.headers.iter().find(|header| header.key == key).map_or("", |header| &header.value)
    }
}
