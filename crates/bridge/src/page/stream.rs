//! The event stream. An event holds a topic's whole value, so the replay buffer needs only the latest of each topic:
//! it cannot grow, and a page catches up from it however long it was away.
//!
//! Nothing is pushed. Each reader asks for what came after its last event, so topics are looked at only while someone
//! is reading them, and no reader waits for another.

use std::{collections::HashMap, fmt::Write, sync::Arc, time::Duration};

use futures_util::{StreamExt, future::join_all};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::{
    sync::{self, watch},
    time::{Instant, sleep},
};
use ts_rs::TS;

use super::topics::{self, Topic};
use crate::{clock::now_ms, core::Core, delegations};

/// For the topics whose changes nothing announces.
const LOOK_EVERY: Duration = Duration::from_secs(1);
/// Changes come in bursts.
const SETTLE: Duration = Duration::from_millis(50);
/// A proxy ends a silent stream, and only a write finds a dead one.
const HEARTBEAT: Duration = Duration::from_secs(20);
const MAX_UNSENT_BYTES: usize = 1 << 20;

#[derive(Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, rename = "PageReader")]
pub struct Reader {
    pub topics: Vec<String>,
    /// The id of its last event.
    pub after: i64,
    /// What was written to it and still waits in dsh's memory.
    pub unsent_bytes: usize,
}

#[derive(Serialize, TS)]
#[ts(export, rename = "PageEvents")]
pub struct Events {
    /// As `text/event-stream`.
    text: String,
    after: i64,
}

pub struct Replay {
    buffer: Mutex<Buffer>,
    /// When each topic was last looked at. Held during a look, so that an older value cannot replace a newer one.
    looks: HashMap<&'static str, sync::Mutex<Option<Instant>>>,
    last_call: watch::Sender<Instant>,
}

struct Buffer {
    last_id: i64,
    /// The oldest first.
    events: Vec<(i64, &'static str, String)>,
}

impl Default for Replay {
    fn default() -> Self {
        Self {
            // From the clock, so that a page from before a restart is behind.
            buffer: Mutex::new(Buffer { last_id: now_ms(), events: Vec::new() }),
            looks: topics::ALL.iter().map(|topic| (topic.name, sync::Mutex::default())).collect(),
            last_call: watch::Sender::new(Instant::now()),
        }
    }
}

impl Replay {
    /// What a call has changed shows at once.
    pub(super) fn note_call(&self) {
        self.last_call.send_replace(Instant::now());
    }

    async fn look_at(&self, core: &Arc<Core>, topic: &Topic) {
        let mut looked = self.looks[topic.name].lock().await;
        let is_fresh = looked.is_some_and(|at| at > *self.last_call.borrow() && at.elapsed() < LOOK_EVERY);
        if !(topic.is_costly && is_fresh) {
            let began = Instant::now();
            let value = (topic.read)(core.clone()).await;
            self.buffer.lock().put(topic.name, value);
            *looked = Some(began);
        }
    }
}

impl Buffer {
    fn put(&mut self, topic: &'static str, value: String) {
        if !self.events.iter().any(|(_, name, known)| *name == topic && *known == value) {
            self.last_id += 1;
            self.events.retain(|(_, name, _)| *name != topic);
            self.events.push((self.last_id, topic, value));
        }
    }

    fn since(&self, reader: &Reader) -> Events {
        // An id that we never gave tells nothing about what the reader has.
        let after = if reader.after > self.last_id { 0 } else { reader.after };
        let mut text = String::new();
        for (id, topic, value) in &self.events {
            if *id > after && reader.topics.iter().any(|wanted| wanted == topic) {
                let _ = write!(text, "id: {id}\nevent: {topic}\ndata: {value}\n\n");
            }
        }
        Events { text, after: self.last_id }
    }
}

/// Waits until there is something to write. `None` drops a reader that does not keep up.
pub async fn next(core: Arc<Core>, reader: Reader) -> Option<Events> {
    if reader.unsent_bytes > MAX_UNSENT_BYTES {
        return None;
    }
    let (mut settings, mut link) = (core.settings.subscribe(), core.health.subscribe());
    let (mut scan, mut calls) = (core.setup.scans.subscribe(), core.page.last_call.subscribe());
    let (mut decisions, mut runs) = (core.decisions.changes(), delegations::service::changes(&core));
    let began = Instant::now();
    loop {
        let wanted = topics::ALL.iter().filter(|topic| reader.topics.iter().any(|name| name == topic.name));
        let looks: Vec<_> = wanted.map(|topic| core.page.look_at(&core, topic)).collect();
        join_all(looks).await;
        let events = core.page.buffer.lock().since(&reader);
        if !events.text.is_empty() {
            return Some(events);
        }
        if began.elapsed() >= HEARTBEAT {
            return Some(Events { text: ":\n\n".into(), ..events });
        }
        tokio::select! {
            _ = settings.changed() => {}
            _ = link.changed() => {}
            _ = scan.changed() => {}
            _ = calls.changed() => {}
            _ = decisions.next() => {}
            _ = runs.changed() => {}
            () = sleep(LOOK_EVERY) => {}
        }
        sleep(SETTLE).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_buffer_keeps_one_event_for_each_topic_and_replays_what_was_missed() {
        let mut buffer = Buffer { last_id: 10, events: Vec::new() };
        for (topic, value) in [("link", "1"), ("scan", "1"), ("link", "2"), ("link", "2"), ("audit", "1")] {
            buffer.put(topic, value.into());
        }
        let since =
            |after| buffer.since(&Reader { topics: vec!["link".into(), "scan".into()], after, unsent_bytes: 0 });
        let (scan, link) = ("id: 12\nevent: scan\ndata: 1\n\n", "id: 13\nevent: link\ndata: 2\n\n");
        let both = format!("{scan}{link}");
        assert_eq!([0, 12, 13, 99].map(|after| since(after).text), [&*both, link, "", &*both]);
        assert_eq!((buffer.events.len(), since(12).after), (3, 14));
    }
}
