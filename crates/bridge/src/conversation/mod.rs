//! One direct chat, group or topic: the order of its messages, and the turn that is running.
//!
//! A conversation only changes its state, under a lock, and hands anything slow to a task.
//! It never waits for a turn or for Lark, so Stop always gets through.
//! dsh is given one message at a time; the rest wait here, where they can still be discarded or joined to the turn.

mod control;
mod desk;
mod events;
mod handover;
mod idle;
mod receipts;

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use cards::Text;
pub use control::BUTTONS;
pub use idle::release_idle;
use lark::{Body, Message, OpenId};
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::{
    app::App,
    lanes::Lanes,
    routing::{Origin, Place},
    turn::Turn,
};

/// A stored message, read and routed.
#[derive(Clone)]
pub struct Request {
    pub message: Message,
    pub body: Body,
    pub origin: Origin,
}

/// A message on its way to dsh, until a turn claims it.
struct Handed {
    request: Arc<Request>,
    /// Its card, opened without waiting for dsh. `None` for a message that joins the running turn.
    turn: Option<Turn>,
    stopped: CancellationToken,
}

/// The turn that dsh is running in this session.
#[derive(Default)]
struct Running {
    /// `None` until we know who started it, and for a turn that stays in dsh's own UI.
    turn: Option<Turn>,
    /// The first message that dsh gave itself.
    own_message: Option<String>,
    /// The latest message that it took from dsh's own UI.
    from_the_desk: Option<String>,
}

struct State {
    waiting: VecDeque<Arc<Request>>,
    handed: Vec<Handed>,
    running: Option<Running>,
    /// The latest message that ran one of dsh's commands, which may start a turn in its name.
    commanded: Option<Arc<Request>>,
    last_used: Instant,
}

impl State {
    fn is_busy(&self) -> bool {
        self.running.is_some() || !self.handed.is_empty()
    }

    fn running_turn(&self) -> Option<&Turn> {
        self.running.as_ref()?.turn.as_ref()
    }

    /// Every turn with an open card, the running one first.
    fn turns(&self) -> impl Iterator<Item = &Turn> {
        self.running_turn().into_iter().chain(self.handed.iter().filter_map(|handed| handed.turn.as_ref()))
    }

    fn take_turns(&mut self) -> impl Iterator<Item = Turn> + use<> {
        let handed = std::mem::take(&mut self.handed).into_iter().filter_map(|handed| {
            handed.stopped.cancel();
            handed.turn
        });
        self.running.take().and_then(|running| running.turn).into_iter().chain(handed)
    }
}

#[derive(Default)]
pub struct Conversations {
    states: Mutex<HashMap<Place, Arc<Mutex<State>>>>,
    /// Keeps each conversation's calls on dsh in order.
    host_calls: Lanes,
}

impl Conversations {
    pub fn get(&self, app: &Arc<App>, place: &Place) -> Conversation {
        let fresh = || State {
            waiting: VecDeque::new(),
            handed: Vec::new(),
            running: None,
            commanded: None,
            last_used: Instant::now(),
        };
        let state = self.states.lock().entry(place.clone()).or_insert_with(|| Arc::new(Mutex::new(fresh()))).clone();
        Conversation { app: app.clone(), place: place.clone(), state }
    }

    /// Those that were used lately; the others have no state in memory.
    pub fn all(&self, app: &Arc<App>) -> Vec<Conversation> {
        let handle = |(place, state): (&Place, &Arc<Mutex<State>>)| Conversation {
            app: app.clone(),
            place: place.clone(),
            state: state.clone(),
        };
        self.states.lock().iter().map(handle).collect()
    }
}

#[derive(Clone)]
pub struct Conversation {
    app: Arc<App>,
    pub place: Place,
    state: Arc<Mutex<State>>,
}

pub struct Overview {
    pub busy: bool,
    /// It is busy only with a turn that was typed in dsh's own UI.
    pub at_the_desk: bool,
    /// The turn that the chat can see, if any.
    pub turn: Option<TurnOverview>,
    pub waiting: usize,
}

pub struct TurnOverview {
    pub origin: Origin,
    pub speakers: Vec<OpenId>,
    pub status: Text,
    pub elapsed: Option<std::time::Duration>,
}

impl Conversation {
    pub fn overview(&self) -> Overview {
        let state = self.state.lock();
        let turn = state.turns().next().map(|turn| TurnOverview {
            origin: turn.origin.clone(),
            speakers: turn.speakers.clone(),
            status: turn.status(),
            elapsed: turn.elapsed(),
        });
        Overview { busy: state.is_busy(), at_the_desk: state.is_the_desks(), turn, waiting: state.waiting.len() }
    }

    /// Whether this tool call is open on the running turn's card.
    pub fn is_running(&self, call: &str) -> bool {
        self.state.lock().running_turn().is_some_and(|turn| turn.is_running(call))
    }

    /// Says on the running turn's card what one of its tool calls is doing or waiting for.
    pub fn show_progress(&self, call: &str, progress: Option<Text>) {
        self.state.lock().running_turn().inspect(|turn| turn.show_progress(call, progress));
    }

    /// Runs a message as a turn of its own, after those that came before it.
    pub fn submit(&self, request: Request) {
        self.app.files.attach_to(&request.message);
        let mut state = self.state.lock();
        state.last_used = Instant::now();
        if state.is_busy() {
            self.enqueue(&mut state, request);
        } else {
            self.hand_over(&mut state, Arc::new(request), handover::As::Turn);
        }
    }

    /// A turn that claims this message is shown as its answer, though the message was never handed over.
    pub fn expect_turn_for(&self, request: Request) {
        let mut state = self.state.lock();
        (state.commanded, state.last_used) = (Some(Arc::new(request)), Instant::now());
    }

    /// dsh is going away: no card stays open, and what has not run stays in the inbox.
    pub fn suspend(&self) {
        self.state.lock().take_turns().for_each(Turn::suspend);
    }
}
