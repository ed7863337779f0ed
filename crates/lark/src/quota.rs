//! Keeps calls away from an exhausted monthly quota.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::{sync::watch, time::Instant};

const PROBE_EVERY: Duration = Duration::from_mins(10);

#[derive(Default)]
pub(crate) struct Quota {
    /// Set while the quota is exhausted.
    next_probe: Mutex<Option<Instant>>,
    pub changes: watch::Sender<()>,
}

impl Quota {
    /// Whether a metered call may go out. While the quota is exhausted, one now and then does, as a probe.
    pub fn admit(&self) -> bool {
        let now = Instant::now();
        match &mut *self.next_probe.lock() {
            None => true,
            Some(probe) if now < *probe => false,
            Some(probe) => {
                *probe = now + PROBE_EVERY;
                true
            }
        }
    }

    pub fn set_exhausted(&self, exhausted: bool) {
        let before = std::mem::replace(&mut *self.next_probe.lock(), exhausted.then(|| Instant::now() + PROBE_EVERY));
        self.changes.send_if_modified(|()| before.is_some() != exhausted);
    }

    pub fn is_exhausted(&self) -> bool {
        self.next_probe.lock().is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn lets_one_probe_through_every_ten_minutes() {
        let quota = Quota::default();
        quota.set_exhausted(true);
        let mut probes = Vec::new();
        for minute in 0..35 {
            probes.extend((0..3).filter(|_| quota.admit()).map(|_| minute));
            tokio::time::advance(Duration::from_mins(1)).await;
        }
        assert_eq!(probes, [10, 20, 30]);
        quota.set_exhausted(false);
        assert!(quota.admit() && !quota.is_exhausted());
    }
}
