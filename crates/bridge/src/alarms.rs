//! Trouble that only the person who runs dsh can mend, and that every message or call would otherwise report again.

use std::{collections::BTreeMap, time::Duration};

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::health::report;

const REPEAT_AFTER: Duration = Duration::from_hours(1);

/// One for the process, as stderr is.
static RAISED: Mutex<BTreeMap<Alarm, Instant>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Alarm {
    Storage,
    AppRefused,
}

impl Alarm {
    pub fn raise(self, line: &str) {
        let mut raised = RAISED.lock();
        if raised.get(&self).is_none_or(|last| last.elapsed() >= REPEAT_AFTER) {
            raised.insert(self, Instant::now());
            report(line);
        }
    }
}
