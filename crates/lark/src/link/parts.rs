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

#[cfg(test)]
mod tests {
    use super::*;

    fn part(id: usize, seq: usize, sum: usize, bytes: &[u8]) -> Frame {
        Frame { payload: Some(bytes.to_vec()), ..Frame::default() }
            .with("message_id", id.to_string())
            .with("seq", seq.to_string())
            .with("sum", sum.to_string())
    }

    #[test]
    fn interleaved_events_come_out_whole_and_once_in_any_order() {
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut sent, mut frames) = (Vec::new(), Vec::new());
            for id in 0..random.usize(1..8) {
                let event: Vec<u8> = (0..random.usize(1..200)).map(|_| random.u8(..)).collect();
                let pieces: Vec<_> = event.chunks(random.usize(1..100)).collect();
                frames.extend(pieces.iter().enumerate().map(|(seq, piece)| part(id, seq, pieces.len(), piece)));
                sent.push(event);
            }
            random.shuffle(&mut frames);
            let mut parts = Parts::default();
            let mut received: Vec<_> = frames.iter_mut().filter_map(|frame| parts.add(frame).unwrap()).collect();
            received.sort();
            sent.sort();
            assert_eq!(received, sent, "seed {seed}");
            assert!(parts.0.is_empty());
        }
    }

    #[test]
    fn what_is_kept_is_bounded() {
        let mut parts = Parts::default();
        assert_eq!(parts.add(&mut part(0, 2, 2, b"x")), Err(Refused::Numbering));
        assert_eq!(parts.add(&mut part(0, 0, usize::MAX, b"x")), Err(Refused::Numbering));
        assert_eq!(parts.add(&mut part(0, 0, 3, &vec![0; MAX_EVENT_BYTES])), Ok(None));
        assert_eq!(parts.add(&mut part(0, 1, 3, b"x")), Err(Refused::TooLarge));
        assert!(parts.0.is_empty());
        for id in 0..100 {
            assert_eq!(parts.add(&mut part(id, 0, 2, b"x")), Ok(None));
        }
        assert_eq!(parts.0.len(), MAX_UNFINISHED);
    }

    #[tokio::test(start_paused = true)]
    async fn a_repeated_part_replaces_and_a_stale_one_is_forgotten() {
        let mut parts = Parts::default();
        assert_eq!(parts.add(&mut part(0, 1, 2, b"stale")), Ok(None));
        tokio::time::advance(PATIENCE).await;
        assert_eq!(parts.add(&mut part(0, 0, 2, b"a")), Ok(None));
        assert_eq!(parts.add(&mut part(0, 0, 2, b"a")), Ok(None));
        assert_eq!(parts.add(&mut part(0, 1, 2, b"b")), Ok(Some(b"ab".to_vec())));
    }
}
