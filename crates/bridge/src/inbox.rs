//! Accepted messages. Each is on disk before it is acked, and open until it must not run again.

use std::sync::Arc;

use lark::{Message, MessageId};
use rusqlite::{Connection, params};

use crate::{
    clock::now_ms,
    store::{Json, Store, StoreError, json},
};

pub struct Inbox {
    store: Store,
    app: Arc<str>,
}

impl Inbox {
    pub fn new(store: Store, app: Arc<str>) -> Self {
        Self { store, app }
    }

    /// Resolves to false for a message that was taken before.
    pub fn take(&self, message: Message) -> impl Future<Output = Result<bool, StoreError>> + use<> {
        let app = self.app.clone();
        self.store.run(move |db| {
            let row = params![app, &*message.id, Json(&message), now_ms()];
            Ok(db.execute("INSERT INTO inbox VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", row)? == 1)
        })
    }

    pub fn settle(&self, message: &MessageId) {
        let (app, message) = (self.app.clone(), message.clone());
        self.store.write(move |db| settle(db, &app, &message));
    }

    /// In the order of their arrival.
    pub fn open_messages(&self) -> impl Future<Output = Result<Vec<Message>, StoreError>> + use<> {
        let app = self.app.clone();
        self.store.run(move |db| {
            db.prepare("SELECT message FROM inbox WHERE app = ? AND message IS NOT NULL ORDER BY rowid")?
                .query_map([app], |row| json(row, "message"))?
                .collect()
        })
    }
}

/// For settling a message in the same transaction that stores its answer.
pub fn settle(db: &Connection, app: &str, message: &MessageId) -> rusqlite::Result<usize> {
    db.execute("UPDATE inbox SET message = NULL WHERE app = ? AND id = ?", [app, message])
}
