//! What each conversation remembers across restarts: its dsh session and its own settings.

mod activity;
mod catalog;
pub mod models;
mod switch;
mod workspaces;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

pub use activity::{Activity, conversations};
use cards::{Text, text};
use catalog::Catalog;
pub use catalog::{Entry, QUESTIONS, survey};
use lark::OpenId;
use parking_lot::RwLock;
use rusqlite::params;
use serde::{Deserialize, Serialize};
pub use switch::{Halt, Switch, Switched};
use workspaces::Workspaces;

use crate::{
    clock::now_ms,
    core::Core,
    delivery::Pace,
    host::{
        HostError,
        agents::{ModelChoice, SessionSpec},
    },
    routing::{Origin, Place},
    store::{Json, StoreError, json, readable},
};

const DEFAULT_WORKSPACE: &str = "dsh-lark-workspace";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub id: String,
    pub cwd: PathBuf,
}

impl Session {
    fn begin(cwd: PathBuf) -> Self {
        Self { id: format!("session-{}", uuid::Uuid::new_v4()), cwd }
    }
}

pub fn dsh_failed(HostError { cause, .. }: HostError) -> Text {
    text!("dsh could not do that: {cause}", "dsh 未能完成此操作：{cause}")
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The latest message here, which is how a turn that nobody asked for finds its way into a thread.
    pub origin: Origin,
    pub active_ms: i64,
    pub session: Option<Session>,
    /// The admin who asked that the session's turns at the desk be shown here too.
    pub joined_by: Option<OpenId>,
    /// The session that it had in each directory that it has left, the latest first.
    pub parked: Vec<Session>,
    /// This conversation's own choices; the settings apply where it has none.
    pub workspace: Option<PathBuf>,
    pub model: Option<ModelChoice>,
    pub pace: Option<Pace>,
    /// Zero is off.
    pub idle_limit: Option<Duration>,
}

#[derive(Default)]
struct Index {
    records: HashMap<Place, Record>,
    places: HashMap<String, Place>,
}

impl Index {
    fn put(&mut self, record: Record) {
        let (place, session) = (record.origin.place.clone(), record.session.clone());
        if let Some(left) = self.records.insert(place.clone(), record).and_then(|old| old.session) {
            self.places.remove(&left.id);
        }
        self.places.extend(session.map(|session| (session.id, place)));
    }
}

pub struct Sessions {
    core: Arc<Core>,
    app: Arc<str>,
    index: RwLock<Index>,
    pub catalog: Catalog,
    pub workspaces: Workspaces,
    /// Held from seeing that a session is free until taking it.
    switching: tokio::sync::Mutex<()>,
}

impl Sessions {
    pub async fn load(core: Arc<Core>, app: Arc<str>) -> Result<Self, StoreError> {
        let key = app.clone();
        let index = core.store.run(move |db| {
            let mut index = Index::default();
            let mut select = db.prepare("SELECT record FROM conversations WHERE app = ?")?;
            for record in select.query_map([key], |row| json(row, "record"))?.filter_map(readable) {
                index.put(record?);
            }
            Ok(index)
        });
        Ok(Self {
            index: RwLock::new(index.await?),
            catalog: Catalog::load(core.store.clone(), app.clone()).await?,
            workspaces: Workspaces::load(core.store.clone(), app.clone()).await?,
            switching: tokio::sync::Mutex::default(),
            core,
            app,
        })
    }

    pub fn place_of(&self, session: &str) -> Option<Place> {
        self.index.read().places.get(session).cloned()
    }

    pub fn record(&self, place: &Place) -> Option<Record> {
        self.index.read().records.get(place).cloned()
    }

    pub fn session_at(&self, place: &Place) -> Option<String> {
        Some(self.record(place)?.session?.id)
    }

    pub fn entry_at(&self, place: &Place) -> Option<Entry> {
        self.catalog.get(&self.session_at(place)?)
    }

    pub fn pace(&self, place: &Place) -> Pace {
        self.record(place).and_then(|record| record.pace).unwrap_or_else(|| self.core.settings.get().pace)
    }

    /// `None` leaves the choice to dsh.
    pub fn model(&self, place: &Place) -> Option<ModelChoice> {
        let own = self.entry_at(place).and_then(|entry| entry.model).or_else(|| self.record(place)?.model);
        own.or_else(|| self.core.settings.get().model.clone())
    }

    /// Changes the record of the conversation in which `origin` was written.
    pub fn update<T>(&self, origin: &Origin, change: impl FnOnce(&mut Record) -> T) -> T {
        let mut index = self.index.write();
        let (origin, active_ms) = (origin.clone(), now_ms());
        let mut record = match index.records.get(&origin.place).cloned() {
            Some(record) => Record { origin, active_ms, ..record },
            None => Record {
                origin,
                active_ms,
                session: None,
                joined_by: None,
                parked: Vec::new(),
                workspace: None,
                model: None,
                pace: None,
                idle_limit: None,
            },
        };
        let result = change(&mut record);
        if let Some(taken) = record.session.as_ref().filter(|session| !index.places.contains_key(&session.id)) {
            self.catalog.update(taken, |entry| entry.place = Some(record.origin.place.clone()));
        }
        index.put(record.clone());
        let app = self.app.clone();
        self.core.store.write(move |db| {
            let row = params![app, record.origin.place.key(), Json(&record)];
            db.execute("INSERT OR REPLACE INTO conversations VALUES (?, ?, ?)", row)
        });
        result
    }

    /// The directory of the conversation's session, or of the one that its next message would start.
    pub fn workspace(&self, place: &Place) -> PathBuf {
        let own = self.record(place).and_then(|record| record.session.map(|session| session.cwd).or(record.workspace));
        let chosen = own.or_else(|| self.core.settings.get().workspace.clone());
        chosen.map_or_else(|| self.default_workspace(), |path| self.core.expand_home(path))
    }

    fn default_workspace(&self) -> PathBuf {
        self.core.options.home_dir.join(DEFAULT_WORKSPACE)
    }

    /// The conversation's session, begun now if it has none.
    pub fn ensure(&self, origin: &Origin) -> Result<SessionSpec, Text> {
        let (cwd, model) = (self.usable(&self.workspace(&origin.place))?, self.model(&origin.place));
        Ok(self.update(origin, |record| {
            let fresh = record.session.is_none();
            let Session { id, cwd } = record.session.get_or_insert_with(|| Session::begin(cwd)).clone();
            SessionSpec { id, cwd, model, fresh }
        }))
    }

    /// The real path of a directory that a session may work in.
    pub fn usable(&self, workspace: &Path) -> Result<PathBuf, Text> {
        if workspace == self.default_workspace() {
            // A failure shows as a missing directory, just below.
            let _ = std::fs::create_dir_all(workspace);
        }
        let path = workspace.display();
        let dsh_home = dunce::canonicalize(self.core.options.dsh_home());
        match dunce::canonicalize(workspace) {
            Ok(real) if dsh_home.is_ok_and(|home| real.starts_with(home)) => Err(text!(
                "{path} is in dsh's own directory, which holds its keys. Choose another workspace with /cd.",
                "{path} 位于 dsh 自己的目录中，其中存有密钥。请用 /cd 另选一个工作区。"
            )),
            _ if !workspace.is_absolute() => Err(text!(
                "The workspace {path} is not an absolute path. Choose another with /cd.",
                "工作区 {path} 不是绝对路径。请用 /cd 另选一个。"
            )),
            Ok(real) if real.is_dir() => Ok(real),
            _ => Err(text!(
                "There is no directory {path}. Create it, or choose another workspace with /cd.",
                "找不到目录 {path}。请创建该目录，或用 /cd 另选一个工作区。"
            )),
        }
    }
}
