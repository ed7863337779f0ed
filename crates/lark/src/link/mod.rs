//! The long connection, kept open for as long as its future is polled.
//!
//! Handlers run beside the connection, not inside it, so one that is halfway through outlives a reconnect.

mod dial;
mod frame;
mod parts;
mod session;

use std::{panic::AssertUnwindSafe, time::Duration};

use futures_util::{FutureExt, StreamExt, stream};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep},
};

use self::session::{End, Receipt};
use crate::{Ack, Client, Error, ErrorKind, Event};

/// So many handlers run at once, and as many wait. Lark is asked to bring any further event again later.
const MAX_HANDLERS: usize = 4096;
/// A connection that ends sooner counts as a failed attempt, so that a flapping link backs off.
const STEADY_AFTER: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LinkState {
    /// The first attempt. Later ones stay `Retrying` until they succeed.
    Connecting,
    Connected,
    Retrying(Error),
    /// Trying again cannot help until someone changes the app or its credentials.
    Stopped(Error),
}

#[derive(Clone, Copy, Debug)]
pub struct LinkTiming {
    /// Far shorter than Lark's own interval, which would leave a dead socket unnoticed for minutes.
    pub ping_every: Duration,
    pub pong_within: Duration,
    /// For each of the two requests that open a connection.
    pub connect_within: Duration,
    /// Doubles with each failure in a row.
    pub first_retry: Duration,
    pub longest_retry: Duration,
    /// The wait when the app has too many connections.
    pub crowded_retry: Duration,
}

impl Default for LinkTiming {
    fn default() -> Self {
        Self {
            ping_every: Duration::from_secs(15),
            pong_within: Duration::from_secs(8),
            connect_within: Duration::from_secs(10),
            first_retry: Duration::from_millis(100),
            longest_retry: Duration::from_secs(15),
            crowded_retry: Duration::from_mins(2),
        }
    }
}

impl LinkTiming {
    /// How long to wait after a failure that follows `failures` others, or `None` to stop.
    fn retry_after(&self, kind: ErrorKind, failures: u32) -> Option<Duration> {
        let full = self.first_retry.saturating_mul(2_u32.saturating_pow(failures)).min(self.longest_retry);
        let backoff = full.mul_f64(0.5 + fastrand::f64() / 2.0);
        match kind {
            ErrorKind::Transient => Some(backoff),
            ErrorKind::RateLimited(pause) => Some(backoff.max(pause)),
            ErrorKind::TooManyConnections => Some(self.crowded_retry),
            _ => None,
        }
    }
}

impl Client {
    /// Whether Lark would let this app connect. It is not metered and opens no socket, so it takes no events.
    pub async fn check_link(&self) -> Result<(), Error> {
        dial::address(&self.0.http.client().await?, &self.0.credentials, crate::http::PATIENCE).await.map(drop)
    }

    /// Receives events until it is dropped or has reported [`LinkState::Stopped`]. It spawns nothing.
    ///
    /// `on_event` is called in the order of arrival. Its futures run concurrently, and each is acked as it resolves.
    pub async fn listen<F>(
        &self,
        mut on_event: impl FnMut(Event) -> F + Send,
        mut on_state: impl FnMut(LinkState) + Send,
        timing: LinkTiming,
    ) where
        F: Future<Output = Ack> + Send + 'static,
    {
        let (queue, mut queued) = mpsc::channel::<(F, Receipt)>(MAX_HANDLERS);
        let handlers = stream::poll_fn(|context| queued.poll_recv(context)).for_each_concurrent(MAX_HANDLERS, handle);
        let deliver = move |event: Event, receipt: Receipt| {
            if let Event::Message(message) = &event
                && message.direct
            {
                self.0.budget.note_direct_chat(&message.sender, &message.chat);
            }
            match queue.try_reserve() {
                Ok(place) => place.send((on_event(event), receipt)),
                Err(_) => receipt.ack(&Ack::Retry),
            }
        };
        let link = async {
            let fatal = self.stay_connected(deliver, &mut on_state, &timing).await;
            on_state(LinkState::Stopped(fatal));
        };
        // When the link stops it drops the queue, and the handlers end once they have finished what they began.
        tokio::join!(link, handlers);
    }

    async fn stay_connected(
        &self,
        mut deliver: impl FnMut(Event, Receipt),
        on_state: &mut impl FnMut(LinkState),
        timing: &LinkTiming,
    ) -> Error {
        on_state(LinkState::Connecting);
        let mut failures = 0_u32;
        loop {
            let dialing =
                async { dial::dial(&self.0.http.client().await?, &self.0.credentials, timing.connect_within).await };
            let error = match dialing.await {
                Err(error) => error,
                Ok(socket) => {
                    on_state(LinkState::Connected);
                    let opened = Instant::now();
                    let end = session::run(socket, timing, &mut deliver).await;
                    if opened.elapsed() >= STEADY_AFTER {
                        failures = 0;
                    }
                    if matches!(end, End::Silent) {
                        self.0.http.reset().await;
                    }
                    end.into()
                }
            };
            let Some(wait) = timing.retry_after(error.kind, failures) else { return error };
            failures = failures.saturating_add(1);
            on_state(LinkState::Retrying(error));
            sleep(wait).await;
        }
    }
}

/// A handler that panics costs its own event a redelivery, and nothing more.
async fn handle((handler, receipt): (impl Future<Output = Ack>, Receipt)) {
    receipt.ack(&AssertUnwindSafe(handler).catch_unwind().await.unwrap_or(Ack::Retry));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_timing_keeps_its_promises() {
        let timing = LinkTiming::default();
        let wait = |failures| timing.retry_after(ErrorKind::Transient, failures).unwrap();
        assert!(wait(0) < Duration::from_millis(200));
        assert!((timing.longest_retry / 2..=timing.longest_retry).contains(&wait(u32::MAX)));
        assert!(timing.ping_every + timing.pong_within + wait(0) < Duration::from_secs(25));
    }
}
