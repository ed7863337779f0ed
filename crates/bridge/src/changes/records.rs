//! Which two snapshots belong to each turn, and whose turn it was.

use std::{sync::Arc, time::Duration};

use lark::OpenId;
use rusqlite::{OptionalExtension, params};
use serde::{Deserialize, Serialize};
use workspace::git::{Location, Snapshot, Span};

use crate::{
    clock::now_ms,
    routing::Place,
    store::{Json, Store, StoreError, json},
};

/// Why some of the changes may not be the turn's own.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Doubt {
    Overlapped,
    /// The closing snapshot was only taken when dsh was back.
    Restarted,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub id: String,
    pub location: Location,
    pub before: Snapshot,
    pub after: Option<Snapshot>,
    pub speakers: Vec<OpenId>,
    pub doubt: Option<Doubt>,
}

impl Record {
    pub fn span(&self) -> Option<Span> {
        Some(Span { before: self.before.clone(), after: self.after.clone()? })
    }
}

pub struct Records {
    pub store: Store,
    pub app: Arc<str>,
}

impl Records {
    pub async fn save(&self, place: &Place, record: &Record) {
        let (app, place, record) = (self.app.clone(), place.key(), record.clone());
        let insert = "INSERT OR REPLACE INTO changes VALUES (?, ?, ?, ?, ?)";
        self.store.insist(move |db| db.execute(insert, params![app, record.id, place, Json(&record), now_ms()])).await;
    }

    /// Without an `id`, the conversation's latest that is complete.
    pub async fn find(&self, place: &Place, id: Option<&str>) -> Result<Option<Record>, StoreError> {
        let key = (self.app.clone(), place.key(), id.map(str::to_owned));
        let select = "SELECT record FROM changes WHERE app = ?1 AND place = ?2
                      AND (id = ?3 OR ?3 IS NULL AND record ->> 'after' IS NOT NULL) ORDER BY rowid DESC LIMIT 1";
        self.store.run(move |db| db.query_row(select, key, |row| json(row, "record")).optional()).await
    }

    pub fn forget(&self, id: &str) {
        let key = (self.app.clone(), id.to_owned());
        self.store.write(move |db| db.execute("DELETE FROM changes WHERE app = ? AND id = ?", key));
    }

    pub fn forget_older_than(&self, age: Duration) {
        let key = (self.app.clone(), now_ms().saturating_sub(age.as_millis().try_into().unwrap_or(i64::MAX)));
        self.store.write(move |db| db.execute("DELETE FROM changes WHERE app = ? AND created_ms < ?", key));
    }
}
