//! Joins events that arrive in several frames.

use std::{collections::VecDeque, time::Duration};

use tokio::time::Instant;

use super::frame::Frame;

pub(super) const MAX_EVENT_BYTES: usize = 4 << 20;
const MAX_PARTS: usize = 1024;
const MAX_UNFINISHED: usize = 32;
/// Lark delivers an event afresh after 15 seconds, and the parts of two deliveries must not mix.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Refused {
    #[error("its parts are misnumbered or more than {MAX_PARTS}")]
    Numbering,
    #[error("it is over {MAX_EVENT_BYTES} bytes")]
    TooLarge,
}

struct Unfinished {
    id: String,
    parts: Vec<Option<Vec<u8>>>,
    last_heard: Instant,
}

#[derive(Default)]
pub(super) struct Parts(VecDeque<Unfinished>);

impl Parts {
    /// Takes the frame's payload, and returns the whole event once this frame completes it.
    pub fn add(&mut self, frame: &mut Frame) -> Result<Option<Vec<u8>>, Refused> {
        let payload = frame.payload.take().unwrap_or_default();
        let number = |key, absent| frame.header(key).map_or(Ok(absent), str::parse).map_err(|_| Refused::Numbering);
        let (sum, seq): (usize, usize) = (number("sum", 1)?, number("seq", 0)?);
        if sum <= 1 {
            return Ok(Some(payload));
        }
        if sum > MAX_PARTS || seq >= sum {
            return Err(Refused::Numbering);
        }

        let id = frame.header("message_id").unwrap_or_default();
        self.0.retain(|event| event.last_heard.elapsed() < PATIENCE);
        let known = self.0.iter().position(|event| event.id == id).and_then(|index| self.0.remove(index));
        let mut parts = known.map(|event| event.parts).filter(|parts| parts.len() == sum).unwrap_or(vec![None; sum]);
        parts[seq] = Some(payload);
        if parts.iter().flatten().map(Vec::len).sum::<usize>() > MAX_EVENT_BYTES {
            return Err(Refused::TooLarge);
        }
        if parts.iter().all(Option::is_some) {
            return Ok(Some(parts.into_iter().flatten().flatten().collect()));
        }
        if self.0.len() == MAX_UNFINISHED {
            self.0.pop_front();
        }
        self.0.push_back(Unfinished { id: id.to_owned(), parts, last_heard: Instant::now() });
        Ok(None)
    }
}
