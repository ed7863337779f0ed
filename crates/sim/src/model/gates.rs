//! Named points at which a reply waits for the test.

use std::collections::HashMap;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

#[derive(Default)]
pub struct Gates(Mutex<HashMap<String, Gate>>);

impl Gates {
    pub fn named(&self, name: &str) -> Gate {
        self.0.lock().entry(name.to_owned()).or_default().clone()
    }
}

/// Both halves latch, so it does not matter whether the test or the reply comes first.
#[derive(Clone, Default)]
pub struct Gate {
    reached: CancellationToken,
    released: CancellationToken,
}

impl Gate {
    pub async fn pass(&self) {
        self.reached.cancel();
        self.released.cancelled().await;
    }

    pub async fn reached(&self) {
        self.reached.cancelled().await;
    }

    pub fn release(&self) {
        self.released.cancel();
    }
}
