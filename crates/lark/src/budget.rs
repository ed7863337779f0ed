//! Paces calls so that none earns a rate-limit refusal.
//!
//! Each limit is a sliding window behind a first-come queue. A call queues for its subject (a chat, a card) and only
//! then for its endpoint, so a busy subject never holds a place that another could use.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

use crate::{CardId, ChatId, MessageId, OpenId};

const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_mins(1);
/// Lark counts a call when it arrives, which is taken to be this long after it left, until its answer comes.
const JITTER: Duration = Duration::from_millis(100);
/// Past this, a slow answer means a slow server rather than a late arrival.
const LONGEST_TRIP: Duration = SECOND;
const MAX_DIRECT_CHATS: usize = 10_000;

/// At most so many calls in any such period. A gate's widest limit comes last.
type Limits = &'static [(usize, Duration)];
/// Fifteen a second, which leaves a tenth of an endpoint's minute to the writes that matter more.
const PROGRESS: Limits = &[(3, Duration::from_millis(200))];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    Endpoint(&'static str),
    Chat(ChatId),
    User(OpenId),
    Message(MessageId),
    Card(CardId),
}

impl Key {
    fn limits(&self) -> Limits {
        match self {
            Self::Endpoint(_) => &[(50, SECOND), (1000, MINUTE)],
            Self::Chat(_) | Self::User(_) | Self::Message(_) => &[(5, SECOND)],
            Self::Card(_) => &[(10, SECOND)],
        }
    }
}

/// When a call is taken to have reached Lark.
#[derive(Clone)]
pub(crate) struct Arrival(Arc<Mutex<Instant>>);

impl Arrival {
    fn at(instant: Instant) -> Self {
        Self(Arc::new(Mutex::new(instant)))
    }

    /// The call has certainly arrived by now: sooner than was assumed, or later if it first had to connect.
    pub fn answered(&self) {
        let mut arrival = self.0.lock();
        *arrival = Instant::now().min(*arrival + LONGEST_TRIP);
    }
}

struct Gate {
    limits: Limits,
    /// Tokio's mutex serves in order of arrival, and forgets a waiter that is dropped.
    queue: tokio::sync::Mutex<()>,
    arrivals: Mutex<VecDeque<Arrival>>,
    paused_until: Mutex<Option<Instant>>,
}

impl Gate {
    fn new(limits: Limits) -> Self {
        Self {
            limits,
            queue: tokio::sync::Mutex::default(),
            arrivals: Mutex::default(),
            paused_until: Mutex::default(),
        }
    }

    /// Waits to be first in the queue and for there to be room. The room lasts while the guard is held.
    async fn enter(&self) -> tokio::sync::MutexGuard<'_, ()> {
        let first = self.queue.lock().await;
        while let Some(opens) = self.closed_until() {
            sleep_until(opens).await;
        }
        first
    }

    fn closed_until(&self) -> Option<Instant> {
        let arrivals = self.arrivals.lock();
        let windows = self.limits.iter().filter_map(|&(calls, period)| {
            let oldest = arrivals.get(arrivals.len().checked_sub(calls)?)?;
            Some(*oldest.0.lock() + period)
        });
        windows.chain(*self.paused_until.lock()).max().filter(|&opens| opens > Instant::now())
    }

    fn record(&self, arrival: &Arrival) {
        let mut arrivals = self.arrivals.lock();
        if self.limits.iter().all(|&(calls, _)| arrivals.len() >= calls) {
            arrivals.pop_front();
        }
        arrivals.push_back(arrival.clone());
    }

    fn is_idle(&self) -> bool {
        let period = self.limits.last().map_or(Duration::ZERO, |&(_, period)| period);
        self.closed_until().is_none() && self.arrivals.lock().iter().all(|call| call.0.lock().elapsed() >= period)
    }
}

struct Gates {
    by_key: HashMap<Key, Arc<Gate>>,
    swept: Instant,
}

pub(crate) struct Budget {
    gates: Mutex<Gates>,
    /// A person and their direct chat are two names for one limit.
    direct_chats: Mutex<HashMap<OpenId, ChatId>>,
    progress: Gate,
}

impl Budget {
    pub fn new() -> Self {
        Self {
            gates: Mutex::new(Gates { by_key: HashMap::new(), swept: Instant::now() }),
            direct_chats: Mutex::default(),
            progress: Gate::new(PROGRESS),
        }
    }

    pub async fn turn(&self, endpoint: &'static str, subject: Option<&Key>) -> Arrival {
        let subject = subject.map(|key| self.gate(key));
        let _first_for_subject = match &subject {
            Some(gate) => Some(gate.enter().await),
            None => None,
        };
        let endpoint = self.gate(&Key::Endpoint(endpoint));
        let _first_for_endpoint = endpoint.enter().await;
        let arrival = Arrival::at(Instant::now() + JITTER);
        subject.iter().chain([&endpoint]).for_each(|gate| gate.record(&arrival));
        arrival
    }

    pub async fn progress_turn(&self) {
        let _first = self.progress.enter().await;
        self.progress.record(&Arrival::at(Instant::now()));
    }

    pub fn pause(&self, endpoint: &'static str, pause: Duration) {
        let gate = self.gate(&Key::Endpoint(endpoint));
        let mut until = gate.paused_until.lock();
        *until = (*until).max(Some(Instant::now() + pause));
    }

    pub fn note_direct_chat(&self, user: &OpenId, chat: &ChatId) {
        let mut chats = self.direct_chats.lock();
        if chats.len() >= MAX_DIRECT_CHATS {
            chats.clear();
        }
        chats.insert(user.clone(), chat.clone());
        // Sends made before the chat was known still count against it.
        let gates = &mut self.gates.lock().by_key;
        if let Some(gate) = gates.remove(&Key::User(user.clone())) {
            gates.entry(Key::Chat(chat.clone())).or_insert(gate);
        }
    }

    fn gate(&self, key: &Key) -> Arc<Gate> {
        let direct = match key {
            Key::User(user) => self.direct_chats.lock().get(user).cloned().map(Key::Chat),
            _ => None,
        };
        let mut gates = self.gates.lock();
        if gates.swept.elapsed() >= MINUTE {
            gates.swept = Instant::now();
            gates.by_key.retain(|_, gate| Arc::strong_count(gate) > 1 || !gate.is_idle());
        }
        let key = direct.unwrap_or_else(|| key.clone());
        gates.by_key.entry(key).or_insert_with_key(|key| Arc::new(Gate::new(key.limits()))).clone()
    }
}

#[cfg(test)]
mod tests {
    use futures_util::{FutureExt, future::join_all};
    use tokio::time::{advance, timeout};

    use super::*;

    fn chat(name: &str) -> Key {
        Key::Chat(name.into())
    }

    /// When each call got its turn, all having asked at once.
    async fn turns(budget: &Budget, subjects: impl Iterator<Item = Option<Key>>) -> Vec<Duration> {
        let start = Instant::now();
        let turn = |subject: Option<Key>| async move {
            budget.turn("send", subject.as_ref()).await;
            start.elapsed()
        };
        join_all(subjects.map(turn)).await
    }

    fn keeps_to(times: &[Duration], calls: usize, period: Duration) -> bool {
        times.windows(calls + 1).all(|window| window[calls] >= window[0] + period)
    }

    #[tokio::test(start_paused = true)]
    async fn an_endpoint_keeps_to_both_windows_in_order() {
        let times = turns(&Budget::new(), (0..2200).map(|_| None)).await;
        assert!(times.is_sorted());
        assert_eq!(times[49], Duration::ZERO);
        assert!(keeps_to(&times, 50, SECOND + JITTER) && keeps_to(&times, 1000, MINUTE + JITTER));
        assert_eq!(times[2000], (MINUTE + JITTER) * 2);
    }

    #[tokio::test(start_paused = true)]
    async fn a_busy_subject_delays_nobody_else() {
        let subjects = (0..30).map(|_| chat("busy")).chain((0..30).map(|_| Key::Card("card".into())));
        let times = turns(&Budget::new(), subjects.chain([chat("quiet")]).map(Some)).await;
        assert!(keeps_to(&times[..30], 5, SECOND + JITTER) && keeps_to(&times[30..60], 10, SECOND + JITTER));
        assert_eq!([times[4], times[39], times[60]], [Duration::ZERO; 3]);
    }

    #[tokio::test(start_paused = true)]
    async fn an_answered_call_counts_from_its_answer() {
        for round_trip in [JITTER / 2, JITTER * 6] {
            let budget = Budget::new();
            let call = budget.turn("send", Some(&chat("a"))).await;
            advance(round_trip).await;
            call.answered();
            assert_eq!(turns(&budget, (0..5).map(|_| Some(chat("a")))).await[4], SECOND);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_pause_holds_one_endpoint_and_a_dropped_waiter_holds_nothing() {
        let budget = Budget::new();
        budget.pause("send", SECOND * 7);
        assert!(budget.turn("react", None).now_or_never().is_some());
        assert!(timeout(SECOND, budget.turn("send", Some(&chat("a")))).await.is_err());
        assert_eq!(turns(&budget, (0..5).map(|_| Some(chat("a")))).await, [SECOND * 6; 5]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_person_and_their_direct_chat_share_a_limit() {
        let (budget, user) = (Budget::new(), Key::User("owner".into()));
        turns(&budget, (0..3).map(|_| Some(user.clone()))).await;
        budget.note_direct_chat(&"owner".into(), &"direct".into());
        let times = turns(&budget, [chat("direct"), user.clone(), user].into_iter().map(Some)).await;
        assert_eq!(times, [Duration::ZERO, Duration::ZERO, SECOND + JITTER]);
    }

    #[tokio::test(start_paused = true)]
    async fn idle_keys_are_freed() {
        let budget = Budget::new();
        turns(&budget, (0..40).map(|n| Some(chat(&n.to_string())))).await;
        advance(MINUTE * 2).await;
        budget.turn("send", None).await;
        assert_eq!(budget.gates.lock().by_key.len(), 1);
    }

    #[tokio::test(start_paused = true)]
    async fn progress_gets_fifteen_turns_a_second() {
        let (budget, start) = (Budget::new(), Instant::now());
        let times = join_all((0..31).map(|_| budget.progress_turn().map(|()| start.elapsed()))).await;
        assert!(times.is_sorted());
        assert_eq!([times[2], times[15], times[30]], [Duration::ZERO, SECOND, SECOND * 2]);
    }
}
