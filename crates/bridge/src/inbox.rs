//! Accepted messages. Each is on disk before it is acked, and open until it must not run again.

use std::{collections::HashMap, sync::Arc};

use lark::{Message, MessageId, OpenId};
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, params};

use crate::{
    clock::now_ms,
    recovery::gaps,
    store::{Json, Store, StoreError, json, readable},
};

/// A message that reaches us later than this may no longer be wanted.
const LATE_AFTER_MS: i64 = 10 * 60_000;
/// One that we took in time was promised an answer, so it keeps much longer.
const KEPT_FRESH_MS: i64 = 24 * 3_600_000;

pub struct Entry {
    pub message: Message,
    /// Too old to run unasked.
    pub late: bool,
}

pub struct Inbox {
    store: Store,
    app: Arc<str>,
    /// Stored, and not yet given to anyone. An event and a look at history can both bring a message.
    unclaimed: Arc<Mutex<HashMap<MessageId, Entry>>>,
}

impl Inbox {
    pub fn new(store: Store, app: Arc<str>) -> Self {
        Self { store, app, unclaimed: Arc::default() }
    }

    /// Stores a message, unless it was taken before. Resolves to whether earlier ones may have been missed.
    pub fn take(&self, message: Message) -> impl Future<Output = Result<bool, StoreError>> + use<> {
        let (app, unclaimed, now) = (self.app.clone(), self.unclaimed.clone(), now_ms());
        self.store.run(move |db| {
            let late = message.created_ms > 0 && now - message.created_ms > LATE_AFTER_MS;
            let (both, row) = (db.transaction()?, params![app, &*message.id, Json(&message), now, late]);
            if both.execute("INSERT INTO inbox VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", row)? == 0 {
                return Ok(false);
            }
            let behind = gaps::note_activity(&both, &app, &message)?;
            both.commit()?;
            unclaimed.lock().insert(message.id.clone(), Entry { message, late });
            Ok(behind)
        })
    }

    /// Gives a newly taken message to the first who asks.
    pub fn claim(&self, message: &MessageId) -> Option<Entry> {
        self.unclaimed.lock().remove(message)
    }

    /// Remembers a refused message, which must not run when it comes again after its sender was given access.
    pub fn pass_over(&self, message: &MessageId) {
        let row = (self.app.clone(), message.to_string(), now_ms());
        self.store.write(|db| db.execute("INSERT INTO inbox VALUES (?, ?, NULL, ?, 0) ON CONFLICT DO NOTHING", row));
    }

    pub fn settle(&self, message: &MessageId) {
        let (app, message) = (self.app.clone(), message.clone());
        drop(self.store.insist(move |db| settle(db, &app, &message)));
    }

    /// In the order in which they were written.
    pub fn open_messages(&self) -> impl Future<Output = Result<Vec<Entry>, StoreError>> + use<> {
        let app = self.app.clone();
        self.store.run(move |db| {
            let overdue = "UPDATE inbox SET late = 1 WHERE app = ? AND message IS NOT NULL AND received_ms < ?";
            db.execute(overdue, params![app, now_ms() - KEPT_FRESH_MS])?;
            let mut entries = db
                .prepare("SELECT message, late FROM inbox WHERE app = ? AND message IS NOT NULL ORDER BY rowid")?
                .query_map([app], |row| Ok(Entry { message: json(row, "message")?, late: row.get("late")? }))?
                .filter_map(readable)
                .collect::<Result<Vec<_>, _>>()?;
            entries.sort_by_key(|entry| entry.message.created_ms);
            Ok(entries)
        })
    }

    /// Ends a late message's wait, once: it stays open only if it is to `run`.
    /// `None` if it is not waiting, or is not a message of a sender who is `allowed`.
    pub async fn decide_late(
        &self,
        id: &str,
        run: bool,
        allowed: impl FnOnce(&OpenId) -> bool + Send + 'static,
    ) -> Result<Option<Message>, StoreError> {
        let (app, id) = (self.app.clone(), id.to_owned());
        let decided = self.store.run(move |db| {
            let select = "SELECT message FROM inbox WHERE app = ? AND id = ? AND late AND message IS NOT NULL";
            let waiting = db.query_row(select, params![app, id], |row| json::<Message>(row, "message")).optional()?;
            let Some(message) = waiting.filter(|message| allowed(&message.sender)) else { return Ok(None) };
            let update = "UPDATE inbox SET late = 0, received_ms = ?, message = iif(?, message, NULL)
                          WHERE app = ? AND id = ?";
            db.execute(update, params![now_ms(), run, app, id])?;
            Ok(Some(message))
        });
        decided.await
    }
}

/// For settling a message in the same transaction that stores its answer.
pub fn settle(db: &Connection, app: &str, message: &MessageId) -> rusqlite::Result<usize> {
    db.execute("UPDATE inbox SET message = NULL WHERE app = ? AND id = ?", [app, message])
}
