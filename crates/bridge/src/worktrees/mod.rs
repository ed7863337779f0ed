//! The git worktrees that conversations have made, so that two of them can work on one repository at once.

mod commands;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use cards::{Text, text};
pub use commands::COMMANDS;
use parking_lot::RwLock;
use rusqlite::params;
use workspace::git::{Location, Merged, Worktree};

use crate::{
    app::App,
    changes::explain,
    core::Core,
    store::{Json, StoreError, json, readable},
};

/// For one repository. They all fit on one card.
const MOST_WORKTREES: usize = 20;

pub struct Worktrees {
    core: Arc<Core>,
    app: Arc<str>,
    all: RwLock<Vec<Worktree>>,
}

impl Worktrees {
    pub async fn load(core: Arc<Core>, app: Arc<str>) -> Result<Self, StoreError> {
        let key = app.clone();
        let all = core.store.run(move |db| {
            let mut select = db.prepare("SELECT record FROM worktrees WHERE app = ? ORDER BY rowid")?;
            select.query_map([key], |row| json(row, "record"))?.filter_map(readable).collect()
        });
        Ok(Self { all: RwLock::new(all.await?), core, app })
    }

    /// For `/status`, if `directory` is in a worktree.
    pub fn describe(&self, directory: &Path) -> Option<Text> {
        let worktree = self.around(directory)?;
        let (branch, origin) = (worktree.branch(), worktree.origin.top.display());
        Some(text!("{branch}, from {origin}", "{branch}，来自 {origin}"))
    }

    fn around(&self, directory: &Path) -> Option<Worktree> {
        self.all.read().iter().find(|worktree| directory.starts_with(&worktree.top)).cloned()
    }

    /// The checkout that `directory` is in, or that its worktree came from.
    fn origin(&self, directory: &Path) -> Result<Location, Text> {
        let own = self.around(directory).map(|worktree| worktree.origin);
        own.map_or_else(|| Location::find(directory), Ok).map_err(|error| explain(&error))
    }

    fn of(&self, origin: &Location) -> Vec<Worktree> {
        self.all.read().iter().filter(|worktree| worktree.origin.top == origin.top).cloned().collect()
    }

    fn scratch(&self) -> PathBuf {
        self.core.options.state_dir.join("scratch")
    }

    async fn create(&self, origin: Location, name: &str) -> Result<Worktree, Text> {
        if self.of(&origin).len() >= MOST_WORKTREES {
            return Err(text!(
                "This repository has {MOST_WORKTREES} worktrees already. Remove one first.",
                "此仓库已有 {MOST_WORKTREES} 个工作树，请先移除一个。"
            ));
        }
        let worktree = Worktree::create(origin, name, &self.scratch()).await.map_err(|error| explain(&error))?;
        self.forget(&worktree);
        self.all.write().push(worktree.clone());
        let (app, top, record) = (self.app.clone(), Json(worktree.top.clone()), Json(worktree.clone()));
        let insert = "INSERT OR REPLACE INTO worktrees VALUES (?, ?, ?)";
        self.core.store.insist(move |db| db.execute(insert, params![app, top, record])).await;
        Ok(worktree)
    }

    async fn merge(&self, app: &App, worktree: &Worktree, message: &str) -> Result<Merged, Text> {
        let _own = app.changes.reserve(&worktree.top, &worktree.top).await?;
        let _checkout = app.changes.reserve(&worktree.origin.top, &worktree.origin.top).await?;
        worktree.merge(message, &self.scratch()).await.map_err(|error| explain(&error))
    }

    async fn remove(&self, worktree: &Worktree) -> Result<(), Text> {
        worktree.remove().await.map_err(|error| explain(&error))?;
        self.forget(worktree);
        Ok(())
    }

    fn forget(&self, worktree: &Worktree) {
        self.all.write().retain(|other| other.top != worktree.top);
        let (app, top) = (self.app.clone(), Json(worktree.top.clone()));
        let delete = "DELETE FROM worktrees WHERE app = ? AND top = ?";
        drop(self.core.store.insist(move |db| db.execute(delete, params![app, top])));
    }
}
