//! What happened to a session's files behind its agent's back. The next message carries it, so no turn is spent on it.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use rusqlite::params;

use crate::store::{Store, StoreError};

pub struct News {
    store: Store,
    app: Arc<str>,
    /// Every message asks, and must not wait for the disk.
    untold: Mutex<HashMap<String, Vec<String>>>,
}

impl News {
    pub async fn load(store: Store, app: Arc<str>) -> Result<Self, StoreError> {
        let key = app.clone();
        let untold = store.run(move |db| {
            let mut untold: HashMap<_, Vec<_>> = HashMap::new();
            let mut select = db.prepare("SELECT session, words FROM news WHERE app = ? ORDER BY rowid")?;
            for row in select.query_map([key], |row| row.try_into())? {
                let (session, words) = row?;
                untold.entry(session).or_default().push(words);
            }
            Ok(untold)
        });
        Ok(Self { untold: Mutex::new(untold.await?), store, app })
    }

    pub fn tell(&self, session: Option<String>, words: String) {
        let Some(session) = session else { return };
        self.untold.lock().entry(session.clone()).or_default().push(words.clone());
        let app = self.app.clone();
        drop(
            self.store.insist(move |db| db.execute("INSERT INTO news VALUES (?, ?, ?)", params![app, session, words])),
        );
    }

    pub fn take(&self, session: &str) -> Vec<String> {
        let Some((session, news)) = self.untold.lock().remove_entry(session) else { return Vec::new() };
        let key = (self.app.clone(), session);
        self.store.write(move |db| db.execute("DELETE FROM news WHERE app = ? AND session = ?", key));
        news
    }
}
