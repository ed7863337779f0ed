//! Which conversations may have missed messages, and since when. Stored, so a gap outlasts a restart.

use std::sync::Arc;

use lark::Message;
use rusqlite::{Connection, OptionalExtension, params};

use crate::{
    app::App,
    clock::now_ms,
    routing::Place,
    store::{Json, StoreError, json, readable},
};

pub struct Gap {
    pub since_ms: i64,
    occasion: i64,
}

fn app_id(app: &App) -> Arc<str> {
    app.credentials.app_id.as_str().into()
}

/// The histories that hold a message's neighbours. The next topic of a chat is not in this topic's history.
pub fn places_of(message: &Message) -> impl Iterator<Item = Place> + use<> {
    let own = Place::of(message);
    let chat = (own.thread.is_some() && message.root.is_none()).then(|| Place { thread: None, ..own.clone() });
    // Comments have no history to look in.
    chat.into_iter().chain([own]).filter(|place| !place.is_comment())
}

/// Returns whether there is a gap before this message.
pub fn note_activity(db: &Connection, app: &str, message: &Message) -> rusqlite::Result<bool> {
    let mut upsert = db.prepare_cached(
        "INSERT INTO places (app, place, active_ms) VALUES (?, ?, ?)
         ON CONFLICT DO UPDATE SET active_ms = excluded.active_ms RETURNING gap_ms IS NOT NULL",
    )?;
    places_of(message).try_fold(false, |behind, place| {
        Ok(upsert.query_row(params![app, Json(place), now_ms()], |row| row.get::<_, bool>(0))? || behind)
    })
}

/// A message came and could not be stored. Lark brings it again, but only four times.
pub fn note_missed(app: &App, message: &Message) {
    if Place::of(message).is_comment() {
        return;
    }
    let (id, place, created_ms) = (app_id(app), Json(Place::of(message)), message.created_ms);
    drop(app.core.store.insist(move |db| {
        db.execute(
            "INSERT INTO places VALUES (?1, ?2, ?3, ?3, 1)
             ON CONFLICT DO UPDATE SET gap_ms = min(coalesce(gap_ms, ?3), ?3), gaps = gaps + 1",
            params![id, place, created_ms],
        )
    }));
}

/// The link is up again: every conversation has a gap, from when it was last known to be up.
pub fn open_everywhere(app: &App) {
    let (id, now) = (app_id(app), now_ms());
    drop(app.core.store.insist(move |db| {
        let both = db.transaction()?;
        both.execute(
            "UPDATE places SET gap_ms = coalesce(gap_ms, (SELECT heard_ms FROM links WHERE app = ?1)), gaps = gaps + 1
             WHERE app = ?1",
            [&id],
        )?;
        heard(&both, &id, now)?;
        both.commit()
    }));
}

pub fn note_heard(app: &App, time_ms: i64) {
    let id = app_id(app);
    drop(app.core.store.insist(move |db| heard(db, &id, time_ms)));
}

fn heard(db: &Connection, app: &str, time_ms: i64) -> rusqlite::Result<usize> {
    db.execute("INSERT OR REPLACE INTO links VALUES (?, ?)", params![app, time_ms])
}

/// Those with a gap, among the `count` most recently active.
pub async fn recent(app: &App, count: u32) -> Result<Vec<Place>, StoreError> {
    let row = (app_id(app), count);
    let places = app.core.store.run(move |db| {
        db.prepare(
            "SELECT place FROM (SELECT * FROM places WHERE app = ? ORDER BY active_ms DESC LIMIT ?)
             WHERE gap_ms IS NOT NULL",
        )?
        .query_map(row, |row| json(row, "place"))?
        .filter_map(readable)
        .collect()
    });
    places.await
}

pub async fn at(app: &App, place: &Place) -> Result<Option<Gap>, StoreError> {
    let key = (app_id(app), Json(place.clone()));
    let select = "SELECT gap_ms, gaps FROM places WHERE app = ? AND place = ? AND gap_ms IS NOT NULL";
    let gap = |row: &rusqlite::Row| Ok(Gap { since_ms: row.get(0)?, occasion: row.get(1)? });
    app.core.store.run(move |db| db.query_row(select, key, gap).optional()).await
}

/// It stays open if there has been another since it was read.
pub fn close(app: &App, place: &Place, gap: &Gap) {
    let row = (app_id(app), Json(place.clone()), gap.occasion);
    app.core
        .store
        .write(|db| db.execute("UPDATE places SET gap_ms = NULL WHERE app = ? AND place = ? AND gaps = ?", row));
}
