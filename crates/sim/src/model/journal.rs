//! The record of what was asked and what was sent.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;
use serde::Serialize;

use super::request::Completion;

/// Every request repeats its session's history, so keeping all of them would grow quadratically.
const REQUESTS_WITH_MESSAGES: usize = 500;

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    #[serde(flatten)]
    request: Completion,
    script: Option<String>,
    received_at: f64,
    deltas: Vec<SentDelta>,
    finished: bool,
    aborted: bool,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum DeltaKind {
    Reasoning,
    Text,
    Tool,
}

#[derive(Clone, Serialize)]
struct SentDelta {
    kind: DeltaKind,
    text: String,
    at: f64,
}

#[derive(Default)]
pub struct Journal(Mutex<Vec<Arc<Mutex<Record>>>>);

impl Journal {
    pub fn open(&self, request: Completion, script: Option<String>) -> Entry {
        let model = request.model.clone();
        let input_tokens = request.messages.iter().map(|message| message.to_string().len()).sum::<usize>() / 4;
        let record =
            Record { request, script, received_at: epoch_ms(), deltas: Vec::new(), finished: false, aborted: false };
        let record = Arc::new(Mutex::new(record));
        let mut records = self.0.lock();
        if let Some(old) = records.len().checked_sub(REQUESTS_WITH_MESSAGES) {
            records[old].lock().request.messages = Vec::new();
        }
        records.push(record.clone());
        Entry { number: records.len(), model, input_tokens, record }
    }

    pub fn list(&self, script: Option<&str>) -> Vec<Record> {
        let records = self.0.lock();
        let locked = records.iter().map(|record| record.lock());
        locked.filter(|record| script.is_none() || record.script.as_deref() == script).map(|r| r.clone()).collect()
    }
}

/// A request that is being answered. It is dropped unfinished when the client hangs up.
pub struct Entry {
    pub number: usize,
    pub model: String,
    /// An estimate, for steps that give no usage.
    pub input_tokens: usize,
    record: Arc<Mutex<Record>>,
}

impl Entry {
    pub fn sent(&self, kind: DeltaKind, text: String) {
        self.record.lock().deltas.push(SentDelta { kind, text, at: epoch_ms() });
    }

    pub fn finish(&self) {
        self.record.lock().finished = true;
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        let mut record = self.record.lock();
        record.aborted = !record.finished;
    }
}

fn epoch_ms() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64() * 1000.0
}
