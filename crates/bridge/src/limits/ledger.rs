//! Who is behind each piece of dsh's work. What can outlast a restart is stored.

use std::{collections::HashMap, sync::Arc};

use rusqlite::params;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use ts_rs::TS;

use super::{Rights, Speakers};
use crate::{
    clock::now_ms,
    core::Core,
    lanes::Lanes,
    store::{Json, Store, StoreError, json, readable},
};

/// By then a message, job or subagent has ended. Should one come back, [`Work::Tools`] answers for it.
const KEPT_MS: i64 = 90 * 24 * 60 * 60 * 1000;

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[serde(tag = "kind", content = "id", rename_all = "camelCase")]
#[ts(export, rename = "LimitedWork")]
pub enum Work {
    /// Typed by a person, in the chat or at the desk.
    Message(String),
    /// The turn that began with this message, where more than its sender is behind it.
    Turn(String),
    Subagent(String),
    Goal(String),
    /// The session's id, and the job's within it.
    Job(String, String),
    Schedule(String, String),
    /// Anything that a tool may have left behind in this session, such as another plugin's timer.
    Tools(String),
}

impl Work {
    fn key(&self) -> String {
        serde_json::json!(self).to_string()
    }
}

#[derive(Default)]
struct Turn {
    number: u64,
    speakers: Speakers,
    /// We know where at least one of its messages came from.
    explained: bool,
    /// Calls for which an admin has allowed a wider sandbox, until dsh asks for it too.
    escalations: Vec<String>,
}

pub struct Ledger {
    store: Store,
    /// `None` until it is needed.
    works: Option<HashMap<String, Speakers>>,
    /// The latest turn of each live session.
    turns: HashMap<String, Turn>,
}

#[derive(Default)]
pub struct Limits {
    order: Lanes,
    ledger: Arc<Mutex<Option<Ledger>>>,
}

impl Limits {
    pub async fn reload(&self) {
        if let Some(ledger) = &mut *self.ledger.lock().await {
            ledger.works = None;
        }
    }
}

/// Jobs run in the order of these calls, which is that of dsh's events.
pub fn with<T, F>(core: &Core, job: F) -> impl Future<Output = T> + use<T, F>
where
    F: FnOnce(&mut Ledger) -> T,
{
    let (ticket, ledger, store) = (core.limits.order.enter(""), core.limits.ledger.clone(), core.store.clone());
    async move {
        let _turn = ticket.called().await;
        let mut ledger = ledger.lock().await;
        let ledger = ledger.get_or_insert_with(|| Ledger { store, works: None, turns: HashMap::new() });
        if ledger.works.is_none() {
            // Without a database the Lark half does not start, and the desk must go on working.
            ledger.works = Some(load(&ledger.store).await.unwrap_or_default());
        }
        job(ledger)
    }
}

async fn load(store: &Store) -> Result<HashMap<String, Speakers>, StoreError> {
    store.write(|db| db.execute("DELETE FROM speakers WHERE expires_ms < ?", [now_ms()]));
    let reading = store.run(|db| {
        db.prepare("SELECT * FROM speakers")?
            .query_map([], |row| Ok((row.get("work")?, json(row, "speakers")?)))?
            .filter_map(readable)
            .collect()
    });
    reading.await
}

impl Ledger {
    pub fn get(&self, work: &Work) -> Option<&Speakers> {
        self.works.as_ref()?.get(&work.key())
    }

    /// `None` forgets it. The result need not be awaited.
    pub fn set(
        &mut self,
        work: &Work,
        speakers: Option<Speakers>,
    ) -> impl Future<Output = Result<usize, StoreError>> + use<> {
        let (key, works) = (work.key(), self.works.get_or_insert_default());
        let before = match speakers.clone() {
            Some(speakers) => works.insert(key.clone(), speakers),
            None => works.remove(&key),
        };
        let ends = matches!(work, Work::Message(_) | Work::Turn(_) | Work::Subagent(_) | Work::Job(..));
        let expires_ms = ends.then(|| now_ms() + KEPT_MS);
        self.store.run(move |db| match speakers {
            same if same == before => Ok(0),
            Some(speakers) => {
                db.execute("REPLACE INTO speakers VALUES (?, ?, ?)", params![key, Json(speakers), expires_ms])
            }
            None => db.execute("DELETE FROM speakers WHERE work = ?", [key]),
        })
    }

    pub fn add(&mut self, work: &Work, more: &Speakers) {
        drop(self.set(work, Some(self.get(work).cloned().unwrap_or_default().and(more))));
    }

    pub fn behind(&self, session: &str) -> Speakers {
        let turn = self.turns.get(session);
        let left_behind = turn.filter(|turn| !turn.explained).and_then(|_| self.get(&Work::Tools(session.into())));
        let all = [turn.map(|turn| &turn.speakers), self.get(&Work::Subagent(session.into())), left_behind];
        all.into_iter().flatten().fold(Speakers::default(), Speakers::and)
    }

    pub fn escalations(&mut self, session: &str) -> Option<&mut Vec<String>> {
        Some(&mut self.turns.get_mut(session)?.escalations)
    }

    /// The desk's own work needs an entry only where it could be taken for someone else's.
    fn is_worth_noting(&self, session: &str, speakers: &Speakers) -> bool {
        !speakers.is_empty() || self.get(&Work::Tools(session.into())).is_some()
    }
}

/// A turn has taken a message.
#[derive(Deserialize, TS)]
#[ts(export, rename = "LimitsClaimed")]
pub struct Claimed {
    session: String,
    #[ts(type = "number")]
    turn: u64,
    /// What the message comes from. Empty when dsh does not say.
    causes: Vec<Work>,
}

#[derive(Serialize, TS)]
#[ts(export, rename = "LimitsBehind")]
pub struct Behind {
    #[ts(type = "unknown[]")]
    speakers: Speakers,
    limited: bool,
}

pub fn claimed(core: Arc<Core>, Claimed { session, turn: number, causes }: Claimed) -> impl Future<Output = Behind> {
    let noted = with(&core, move |ledger| {
        let mut turn = ledger.turns.remove(&session).filter(|turn| turn.number == number).unwrap_or_default();
        for cause in &causes {
            let known = ledger.get(cause);
            // Messages and goals that we have no note of were made at the desk, or by an admin's command.
            turn.explained |= known.is_some() || matches!(cause, Work::Message(_) | Work::Goal(_));
            turn.speakers = known.into_iter().fold(turn.speakers, Speakers::and);
            if known.is_some() && matches!(cause, Work::Message(_)) {
                drop(ledger.set(cause, None));
            }
        }
        ledger.turns.insert(session.clone(), Turn { number, ..turn });
        ledger.behind(&session)
    });
    async move {
        let speakers = noted.await;
        Behind { limited: speakers.rights(&core) != Rights::Full, speakers }
    }
}

/// A subagent has been given a task. It keeps the lowest rights of all who ever gave it one.
#[derive(Deserialize, TS)]
#[ts(export, rename = "LimitsBriefed")]
pub struct Briefed {
    session: String,
    parent: String,
    /// Those behind the tool call that did so, whose turn may be over by now.
    #[ts(type = "unknown[]")]
    speakers: Speakers,
}

pub fn briefed(core: &Core, Briefed { session, parent, speakers }: Briefed) -> impl Future<Output = ()> + use<> {
    with(core, move |ledger| {
        let speakers = speakers.and(&ledger.behind(&parent));
        if ledger.is_worth_noting(&parent, &speakers) {
            ledger.add(&Work::Subagent(session), &speakers);
        }
    })
}

/// A tool call has made or changed something that acts later.
#[derive(Deserialize, TS)]
#[ts(export, rename = "LimitsStarted")]
pub struct Started {
    session: String,
    work: Work,
}

pub fn started(core: &Core, Started { session, work }: Started) -> impl Future<Output = ()> + use<> {
    with(core, move |ledger| match ledger.behind(&session) {
        speakers if !ledger.is_worth_noting(&session, &speakers) => {}
        // dsh numbers its jobs from 1 again after a restart.
        speakers if matches!(work, Work::Job(..)) => drop(ledger.set(&work, Some(speakers))),
        speakers => ledger.add(&work, &speakers),
    })
}

pub fn disposed(core: &Core, session: String) -> impl Future<Output = ()> + use<> {
    with(core, move |ledger| drop(ledger.turns.remove(&session)))
}
