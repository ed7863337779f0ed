//! Which failures pass by themselves, and how long to wait for that.

use std::time::Duration;

use lark::{Error, ErrorKind};

use crate::alarms::Alarm;

const FIRST: Duration = Duration::from_millis(200);
const LONGEST: Duration = Duration::from_secs(15);
/// Trouble that takes a person or a new month is tried this many times less often.
const PATIENCE: u32 = 4;
const BRIEF_ATTEMPTS: usize = 4;
const LONGEST_BRIEF_PAUSE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Backoff {
    failures: u32,
    /// The latest failures in a row for which Lark gave no reason that time would cure.
    pub(super) unexplained: u32,
    pub(super) lark_was_up: bool,
}

impl Backoff {
    /// `None` when the same request would only fail again.
    pub fn delay(&mut self, error: &Error) -> Option<Duration> {
        let growing = FIRST.saturating_mul(2_u32.saturating_pow(self.failures)).min(LONGEST);
        let unexplained = std::mem::take(&mut self.unexplained);
        let delay = match error.kind {
            ErrorKind::RateLimited(wait) => wait.max(growing),
            ErrorKind::Transient | ErrorKind::ClickInProgress | ErrorKind::StaleSequence => {
                self.unexplained = unexplained.saturating_add(1);
                growing
            }
            ErrorKind::QuotaExhausted => growing * PATIENCE,
            ErrorKind::Credentials | ErrorKind::AppDisabled | ErrorKind::WrongDomain => {
                Alarm::AppRefused.raise(&format!(
                    "Lark refuses this app's calls ({error}). Answers are kept. Run `dsh-lark-rs doctor` for the fix."
                ));
                growing * PATIENCE
            }
            _ => return None,
        };
        self.failures = self.failures.saturating_add(1);
        tracing::warn!(%error, ?delay, "trying again");
        Some(delay)
    }

    /// Waits out a passing failure. Returns false, at once, for any other.
    pub async fn sit_out(&mut self, error: &Error) -> bool {
        let Some(delay) = self.delay(error) else { return false };
        tokio::time::sleep(delay).await;
        true
    }

    /// Tries again after a passing failure, but not for long: someone is waiting.
    pub async fn briefly<T, F: Future<Output = Result<T, Error>>>(call: impl Fn() -> F) -> Result<T, Error> {
        let mut backoff = Self::default();
        for _ in 1..BRIEF_ATTEMPTS {
            let outcome = call().await;
            match outcome.as_ref().err().and_then(|error| backoff.delay(error)) {
                Some(pause) if pause <= LONGEST_BRIEF_PAUSE => tokio::time::sleep(pause).await,
                _ => return outcome,
            }
        }
        call().await
    }

    /// Repeats `call` until it succeeds or fails for good.
    pub async fn persist<T, F: Future<Output = Result<T, Error>>>(mut call: impl FnMut() -> F) -> Result<T, Error> {
        let mut backoff = Self::default();
        loop {
            match call().await {
                Err(error) if backoff.sit_out(&error).await => {}
                outcome => return outcome,
            }
        }
    }
}
