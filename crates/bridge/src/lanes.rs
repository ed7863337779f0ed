//! First come, first served within a key; keys never wait for each other.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use parking_lot::Mutex;
use tokio::sync::Notify;

#[derive(Clone, Default)]
pub struct Lanes(Arc<Mutex<HashMap<String, VecDeque<Arc<Notify>>>>>);

/// A place in a lane, taken without waiting and given up on drop.
pub struct Ticket {
    lanes: Lanes,
    key: String,
    called: Arc<Notify>,
}

impl Lanes {
    pub fn enter(&self, key: impl Into<String>) -> Ticket {
        let (key, called) = (key.into(), Arc::new(Notify::new()));
        let mut lanes = self.0.lock();
        let lane = lanes.entry(key.clone()).or_default();
        if lane.is_empty() {
            called.notify_one();
        }
        lane.push_back(called.clone());
        Ticket { lanes: self.clone(), key, called }
    }
}

impl Ticket {
    /// Resolves when everyone ahead has left. Keep the result for as long as the lane is needed.
    pub async fn called(self) -> Self {
        self.called.notified().await;
        self
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut lanes = self.lanes.0.lock();
        let Some(lane) = lanes.get_mut(&self.key) else { return };
        if let Some(position) = lane.iter().position(|other| Arc::ptr_eq(other, &self.called)) {
            lane.remove(position);
        }
        match lane.front() {
            Some(first) => first.notify_one(),
            None => drop(lanes.remove(&self.key)),
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn leaving_from_the_middle_lets_nobody_overtake() {
        let lanes = Lanes::default();
        let (first, second, third) = (lanes.enter("a"), lanes.enter("a"), lanes.enter("a"));
        let mut third = Box::pin(third.called());
        assert!(lanes.enter("b").called().now_or_never().is_some());
        drop(second);
        assert!((&mut third).now_or_never().is_none());
        drop(first);
        assert!(third.now_or_never().is_some());
        assert!(lanes.0.lock().is_empty());
    }
}
