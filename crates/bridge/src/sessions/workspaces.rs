//! Directories saved under a name, for every conversation of the app.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use cards::{Text, text};
use parking_lot::RwLock;
use rusqlite::params;

use crate::store::{Json, Store, StoreError, json, readable};

/// They all fit on one card, each with its button.
const MOST_SAVED: usize = 40;
const LONGEST_NAME: usize = 40;

pub struct Workspaces {
    store: Store,
    app: Arc<str>,
    saved: RwLock<BTreeMap<String, PathBuf>>,
}

impl Workspaces {
    pub async fn load(store: Store, app: Arc<str>) -> Result<Self, StoreError> {
        let key = app.clone();
        let saved = store.run(move |db| {
            db.prepare("SELECT * FROM workspaces WHERE app = ?")?
                .query_map([key], |row| Ok((row.get("name")?, json(row, "path")?)))?
                .filter_map(readable)
                .collect()
        });
        Ok(Self { saved: RwLock::new(saved.await?), store, app })
    }

    pub fn all(&self) -> BTreeMap<String, PathBuf> {
        self.saved.read().clone()
    }

    pub fn get(&self, name: &str) -> Result<PathBuf, Text> {
        self.saved.read().get(name).cloned().ok_or_else(|| not_saved(name))
    }

    /// Returns the directory that had the name before.
    pub fn save(&self, name: &str, path: PathBuf) -> Result<Option<PathBuf>, Text> {
        if !(1..=LONGEST_NAME).contains(&name.chars().count()) {
            return Err(text!(
                "Give a name of up to {LONGEST_NAME} characters: /ws save shop",
                "请填写名称（最多 {LONGEST_NAME} 个字符），例如：/ws save shop"
            ));
        }
        let mut saved = self.saved.write();
        if saved.len() >= MOST_SAVED && !saved.contains_key(name) {
            return Err(text!(
                "{MOST_SAVED} workspaces are saved already. Remove one with /ws remove.",
                "已保存 {MOST_SAVED} 个工作区，请先用 /ws remove 移除一个。"
            ));
        }
        let row = (self.app.clone(), name.to_owned(), Json(path.clone()));
        self.store.write(move |db| db.execute("INSERT OR REPLACE INTO workspaces VALUES (?, ?, ?)", row));
        Ok(saved.insert(name.to_owned(), path))
    }

    pub fn remove(&self, name: &str) -> Result<(), Text> {
        let mut saved = self.saved.write();
        let (name, _) = saved.remove_entry(name).ok_or_else(|| not_saved(name))?;
        let app = self.app.clone();
        self.store.write(move |db| db.execute("DELETE FROM workspaces WHERE app = ? AND name = ?", params![app, name]));
        Ok(())
    }
}

fn not_saved(name: &str) -> Text {
    let name = cards::clip(name, LONGEST_NAME);
    text!("No workspace is saved as “{name}”. /ws lists them.", "没有名为“{name}”的工作区。发送 /ws 查看列表。")
}
