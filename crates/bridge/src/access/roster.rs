//! The people and groups that we know: in memory for look-ups, and written through to the database.

use std::{collections::BTreeMap, sync::Arc};

use rusqlite::params;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use ts_rs::TS;

use crate::store::{Json, Store, StoreError, json, readable};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, rename = "PersonStanding")]
pub enum Standing {
    Admin,
    Member,
    /// A stranger whom the owner has been asked about.
    Asking,
    Ignored,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(rename = "KnownPerson")]
pub struct Person {
    pub name: String,
    pub standing: Standing,
    /// When they asked, or were given their role.
    #[ts(type = "number")]
    pub since_ms: i64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(rename = "KnownGroup")]
pub struct Group {
    pub name: Option<String>,
    pub invited: bool,
    /// The bot has been removed from it.
    pub left: bool,
    #[ts(type = "number")]
    pub changed_ms: i64,
}

pub struct Table<T> {
    store: Store,
    name: &'static str,
    app: Arc<str>,
    rows: BTreeMap<String, T>,
}

impl<T: Clone + Serialize + DeserializeOwned + Send + 'static> Table<T> {
    pub async fn load(store: &Store, name: &'static str, app: Arc<str>) -> Result<Self, StoreError> {
        let key = app.clone();
        let rows = store.run(move |db| {
            db.prepare(&format!("SELECT id, record FROM {name} WHERE app = ?"))?
                .query_map([key], |row| Ok((row.get("id")?, json(row, "record")?)))?
                .filter_map(readable)
                .collect()
        });
        Ok(Self { rows: rows.await?, store: store.clone(), name, app })
    }

    pub fn get(&self, id: &str) -> Option<&T> {
        self.rows.get(id)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &T)> {
        self.rows.iter().map(|(id, record)| (id.as_str(), record))
    }

    /// Holds at once; the result, which need not be awaited, says whether it will outlast a restart. `None` deletes.
    pub fn set(&mut self, id: &str, record: Option<T>) -> impl Future<Output = Result<usize, StoreError>> + use<T> {
        let (name, app, id) = (self.name, self.app.clone(), id.to_owned());
        match record.clone() {
            Some(record) => self.rows.insert(id.clone(), record),
            None => self.rows.remove(&id),
        };
        self.store.run(move |db| match record {
            Some(record) => {
                db.execute(&format!("REPLACE INTO {name} VALUES (?, ?, ?)"), params![app, id, Json(record)])
            }
            None => db.execute(&format!("DELETE FROM {name} WHERE app = ? AND id = ?"), params![app, id]),
        })
    }
}
