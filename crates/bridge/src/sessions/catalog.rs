//! An index of dsh's sessions, the web UI's too. Reading a thousand logs for each listing would take seconds.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    path::PathBuf,
    sync::Arc,
};

use cards::{Text, text};
use parking_lot::RwLock;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use crate::{
    app::App,
    clock::now_ms,
    host::{
        agents::ModelChoice,
        questions::{Question, typed},
        sessions::{SessionFacts, SurveySessions},
    },
    routing::Place,
    store::{Json, Store, StoreError, json, readable},
};

const SHORT_ID: usize = 8;
const TITLE_CHARS: usize = 60;

pub const QUESTIONS: &[Question] = &[Question {
    name: "sessions.changed",
    answer: |core, request| {
        typed(request, |facts: SessionFacts| {
            core.app().inspect(|app| app.sessions.catalog.change([facts], Entry::learn));
            std::future::ready(())
        })
    },
}];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub id: String,
    pub cwd: PathBuf,
    pub active_ms: i64,
    /// dsh gives one with the first prompt, so a session without it is empty.
    pub title: Option<String>,
    /// The model of its next step.
    pub model: Option<ModelChoice>,
    /// The conversation that has it, or had it last.
    pub place: Option<Place>,
}

impl Entry {
    pub fn short_id(&self) -> String {
        self.bare_id().chars().take(SHORT_ID).collect()
    }

    fn bare_id(&self) -> &str {
        self.id.trim_start_matches("session-")
    }

    pub fn is_called(&self, typed: &str) -> bool {
        self.id == typed || (typed.len() >= SHORT_ID && self.bare_id().starts_with(typed))
    }

    /// `words` are in lower case.
    pub fn mentions(&self, words: &str) -> bool {
        let about = format!("{} {}", self.title.as_deref().unwrap_or_default(), self.cwd.display()).to_lowercase();
        words.split_whitespace().all(|word| about.contains(word))
    }

    fn learn(&mut self, facts: SessionFacts) {
        self.cwd = facts.cwd;
        self.active_ms = self.active_ms.max(facts.active_ms);
        self.title = facts.title.or(self.title.take());
        self.model = facts.model.or(self.model.take());
    }

    /// Masked first, since a key that is cut short is no longer recognised.
    pub fn label(&self, app: &App) -> Text {
        let masker = app.core.secrets.masker();
        let title = self.title.as_ref().map(|title| cards::clip(&masker.mask(title), TITLE_CHARS));
        title.map_or_else(|| text!("Untitled", "未命名"), Text::verbatim)
    }
}

pub struct Catalog {
    store: Store,
    app: Arc<str>,
    entries: RwLock<HashMap<String, Entry>>,
}

impl Catalog {
    pub async fn load(store: Store, app: Arc<str>) -> Result<Self, StoreError> {
        let key = app.clone();
        let entries = store.run(move |db| {
            db.prepare("SELECT * FROM session_catalog WHERE app = ?")?
                .query_map([key], |row| Ok((row.get("id")?, json(row, "entry")?)))?
                .filter_map(readable)
                .collect()
        });
        Ok(Self { entries: RwLock::new(entries.await?), store, app })
    }

    pub fn get(&self, id: &str) -> Option<Entry> {
        self.entries.read().get(id).cloned()
    }

    /// The latest first. Empty sessions are left out.
    pub fn find(&self, wanted: impl Fn(&Entry) -> bool) -> Vec<Entry> {
        let entries = self.entries.read();
        let mut found: Vec<_> = entries.values().filter(|entry| entry.title.is_some() && wanted(entry)).collect();
        found.sort_unstable_by_key(|entry| (Reverse(entry.active_ms), &entry.id));
        found.into_iter().cloned().collect()
    }

    pub(super) fn update(&self, session: &super::Session, change: impl Fn(&mut Entry)) {
        let (id, cwd) = (session.id.clone(), session.cwd.clone());
        self.change([SessionFacts { id, cwd, active_ms: now_ms(), title: None, model: None }], |entry, facts| {
            entry.learn(facts);
            change(entry);
        });
    }

    fn change(&self, news: impl IntoIterator<Item = SessionFacts>, apply: impl Fn(&mut Entry, SessionFacts)) {
        let mut entries = self.entries.write();
        let mut changed = Vec::new();
        for facts in news {
            let entry =
                entries.entry(facts.id.clone()).or_insert_with_key(|id| Entry { id: id.clone(), ..Entry::default() });
            apply(entry, facts);
            changed.push(entry.clone());
        }
        self.save(changed, Vec::new());
    }

    fn save(&self, changed: Vec<Entry>, gone: Vec<String>) {
        let app = self.app.clone();
        self.store.jot(move |db| {
            let batch = db.transaction()?;
            for entry in changed {
                let row = params![app, entry.id, Json(&entry)];
                batch.execute("INSERT OR REPLACE INTO session_catalog VALUES (?, ?, ?)", row)?;
            }
            for id in gone {
                batch.execute("DELETE FROM session_catalog WHERE app = ? AND id = ?", params![app, id])?;
            }
            batch.commit()
        });
    }
}

/// Catches up with the sessions that came and went while the plugin was off.
pub async fn survey(app: Arc<App>) {
    let catalog = &app.sessions.catalog;
    let mut missing: HashSet<String> = catalog.find(|_| true).into_iter().map(|entry| entry.id).collect();
    let Ok(mut stored) = app.core.host.call(SurveySessions { known: missing.iter().cloned().collect() }).await else {
        return;
    };
    stored.retain(|facts| !missing.remove(&facts.id) && facts.title.is_some());
    catalog.change(stored, Entry::learn);
    missing.retain(|id| app.sessions.place_of(id).is_none());
    catalog.entries.write().retain(|id, _| !missing.contains(id));
    catalog.save(Vec::new(), missing.into_iter().collect());
}
