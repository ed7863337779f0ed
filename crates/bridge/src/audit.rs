//! Who did what, and what was refused. It never holds the text of a message.

use lark::OpenId;
use rusqlite::params;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{
    chat_label::ChatLabel,
    clock::now_ms,
    core::Core,
    routing::Place,
    store::{Json, StoreError, json, readable},
};

const ENTRIES_KEPT: i64 = 100_000;
const LONGEST_SUBJECT: usize = 300;
const PAGE_SIZE: usize = 50;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(tag = "kind", content = "id", rename_all = "camelCase")]
#[ts(export, rename = "AuditActor")]
pub enum Actor {
    Person(#[ts(type = "string")] OpenId),
    /// Whoever uses dsh's own UI, the settings page or the command line.
    Desk,
    /// The plugin itself, as when a request expires.
    Plugin,
}

impl From<&OpenId> for Actor {
    fn from(person: &OpenId) -> Self {
        Self::Person(person.clone())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[ts(export, rename = "AuditEntry")]
pub struct Entry {
    actor: Actor,
    action: String,
    /// What it was done to, such as a person, a tool or a path.
    subject: Option<String>,
    place: Option<String>,
    /// A chat's id does not tell its kind.
    #[serde(default)]
    direct: bool,
    refused: bool,
}

impl Entry {
    pub fn new(actor: impl Into<Actor>, action: &str) -> Self {
        Self {
            actor: actor.into(),
            action: action.to_owned(),
            subject: None,
            place: None,
            direct: false,
            refused: false,
        }
    }

    /// It is masked and shortened when it is recorded.
    pub fn about(self, subject: impl Into<String>) -> Self {
        Self { subject: Some(subject.into()), ..self }
    }

    pub fn at<'a>(self, place: impl Into<Option<&'a Place>>) -> Self {
        let place = place.into();
        Self { place: place.map(Place::key), direct: place.is_some_and(|place| place.direct), ..self }
    }

    pub fn refused(self, refused: bool) -> Self {
        Self { refused, ..self }
    }
}

/// Never waits. Only the newest entries are kept.
pub fn record(core: &Core, mut entry: Entry) {
    entry.subject = entry.subject.map(|subject| cards::clip(&core.secrets.masker().mask(&subject), LONGEST_SUBJECT));
    let (app, at_ms) = (core.app().map(|app| app.credentials.app_id.clone()), now_ms());
    core.store.jot(move |db| {
        db.execute("INSERT INTO audit VALUES (NULL, ?, ?, ?)", params![app, at_ms, Json(entry)])?;
        db.execute("DELETE FROM audit WHERE id <= ?", [db.last_insert_rowid() - ENTRIES_KEPT])
    });
}

#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, rename = "AuditRow")]
pub struct Row {
    #[ts(type = "number")]
    id: i64,
    #[ts(type = "number")]
    at_ms: i64,
    chat: Option<ChatLabel>,
    #[serde(flatten)]
    entry: Entry,
}

#[derive(Debug, Serialize, TS)]
#[ts(export, rename = "AuditPage")]
pub struct Page {
    /// The newest first.
    rows: Vec<Row>,
    /// What to pass as `before` for the next page, if there is one.
    #[ts(type = "number | null")]
    older: Option<i64>,
}

pub async fn page(core: &Core, before: Option<i64>) -> Result<Page, StoreError> {
    let reading = core.store.run(move |db| {
        db.prepare("SELECT * FROM audit WHERE id < ? ORDER BY id DESC")?
            .query_map([before.unwrap_or(i64::MAX)], |row| {
                Ok(Row { id: row.get("id")?, at_ms: row.get("at_ms")?, chat: None, entry: json(row, "entry")? })
            })?
            .filter_map(readable)
            .take(PAGE_SIZE + 1)
            .collect()
    });
    let mut rows: Vec<Row> = reading.await?;
    let older = (rows.len() > PAGE_SIZE).then(|| rows[PAGE_SIZE - 1].id);
    rows.truncate(PAGE_SIZE);
    for Row { chat, entry, .. } in &mut rows {
        *chat = entry.place.as_ref().and_then(|key| ChatLabel::of(core, &Place::from_key(key, entry.direct)));
    }
    Ok(Page { rows, older })
}
