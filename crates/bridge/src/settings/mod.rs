//! What the user has chosen: `settings.json`, under the environment.
//!
//! A broken file is never written to and never loosens anything. The last good settings stay in force;
//! when there are none, whatever the file might have restricted waits (see [`SettingsService::unknowable`]).

mod environment;
mod file;
mod schema;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, path::PathBuf, sync::Arc, time::Duration};

use cards::{Text, text};
pub use environment::Environment;
use parking_lot::Mutex;
pub use schema::{Problem, Settings};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::{sync::watch, task::spawn_blocking};
use ts_rs::TS;

use crate::{
    Options,
    audit::{self, Actor, Entry},
    clock::now_ms,
    core::Core,
    health::report,
};

/// Looking costs a small read, and works with every editor and file system.
const LOOK_EVERY: Duration = Duration::from_millis(500);

#[derive(Clone, Debug, Default, PartialEq, Serialize, TS)]
#[ts(export, rename = "SettingsSnapshot")]
pub struct Snapshot {
    /// What is in force.
    pub values: Arc<Settings>,
    #[ts(type = "number")]
    pub revision: i64,
    /// The environment variable that fixes a field, by field.
    pub fixed: BTreeMap<&'static str, &'static str>,
    /// What is wrong with the file, and where. No change is accepted meanwhile.
    pub broken: Option<Text>,
    /// Unknown keys and ignored variables.
    pub warnings: Vec<Text>,
}

#[derive(Debug, Default, Deserialize, TS)]
#[ts(export, rename = "SettingsChange")]
pub struct Change {
    /// The revision that the person was looking at. A field that has changed since then is refused.
    #[ts(type = "number | null")]
    pub revision: Option<i64>,
    /// By field, such as `pace` or `opencode.model`. All are saved, or none.
    #[ts(type = "Record<string, unknown>")]
    pub values: Map<String, Value>,
}

#[derive(Default)]
struct State {
    content: Option<file::Content>,
    last_good: Option<file::Parsed>,
    /// The revision at which each field last changed.
    changed: BTreeMap<String, i64>,
}

struct Shared {
    path: PathBuf,
    options: Options,
    state: Mutex<State>,
    snapshot: watch::Sender<Snapshot>,
    unknowable: Mutex<Option<Text>>,
}

#[derive(Clone)]
pub struct SettingsService(Arc<Shared>);

impl SettingsService {
    /// Only reads.
    pub fn new(options: &Options) -> Self {
        let shared = Shared {
            path: options.state_dir.join("settings.json"),
            options: options.clone(),
            state: Mutex::default(),
            // From the clock, so that a page from before a restart is out of date.
            snapshot: watch::Sender::new(Snapshot { revision: now_ms(), ..Snapshot::default() }),
            unknowable: Mutex::default(),
        };
        shared.adopt(&mut shared.state.lock(), file::read(&shared.path));
        Self(Arc::new(shared))
    }

    pub fn get(&self) -> Arc<Settings> {
        self.0.snapshot.borrow().values.clone()
    }

    pub fn snapshot(&self) -> Snapshot {
        self.0.snapshot.borrow().clone()
    }

    pub fn subscribe(&self) -> watch::Receiver<Snapshot> {
        self.0.snapshot.subscribe()
    }

    /// Why nobody knows what the user has chosen: the file has been broken since the start.
    /// Work that the file could have confined is refused with this text.
    pub fn unknowable(&self) -> Option<Text> {
        self.0.unknowable.lock().clone()
    }

    /// In force by the time this returns. A person's change goes through [`change`], which also audits it.
    pub async fn change(&self, change: Change) -> Result<Snapshot, Problem> {
        let shared = self.0.clone();
        spawn_blocking(move || shared.change(change)).await.map_err(|cause| unsaved(&cause))?
    }

    /// Adopts an edit once it has been seen twice, since an editor may empty or move the file while it saves.
    async fn follow_edits(self) {
        let mut seen = None;
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let shared = self.0.clone();
            let look = move || {
                let mut state = shared.state.lock();
                let content = file::read(&shared.path);
                if seen.as_ref() == Some(&content) {
                    shared.adopt(&mut state, content.clone());
                }
                content
            };
            seen = spawn_blocking(look).await.ok();
        }
    }
}

impl Shared {
    fn adopt(&self, state: &mut State, content: file::Content) {
        if state.content.as_ref() == Some(&content) {
            return;
        }
        let broken = file::parse(&content).map(|parsed| state.last_good = Some(parsed)).err().map(describe_broken);
        let may_be_off = content.as_ref().map_or(true, |text| text.iter().any(|text| text.contains("enabled")));
        state.content = Some(content);

        let mut values = state.last_good.as_ref().map_or_else(Settings::strictest, |good| good.settings.clone());
        let environment::Overlay { fixed, ignored } = environment::overlay(&mut values, &self.options.environment);
        // Connecting is safe only if an unreadable file could not have changed whether, for whom or where.
        let settled = !may_be_off && fixed.contains_key("owner") && fixed.contains_key("workspace");
        if state.last_good.is_none() && !settled {
            values.app_id = None;
        }
        self.unknowable.lock().clone_from(if state.last_good.is_none() { &broken } else { &None });

        let before = self.snapshot.borrow().clone();
        let (revision, old) = (before.revision + 1, before.values.fields());
        for (field, value) in values.fields() {
            if old.get(&field) != Some(&value) || !state.changed.contains_key(&field) {
                state.changed.insert(field, revision);
            }
        }
        let unknown = state.last_good.as_ref().map(|good| good.unknown.join(", ")).filter(|keys| !keys.is_empty());
        let unknown = unknown.map(|keys| {
            text!(
                "settings.json has unknown keys, which are ignored: {keys}",
                "settings.json 含有未知的键，已忽略：{keys}"
            )
        });
        let warnings = unknown.into_iter().chain(ignored).collect();
        self.snapshot.send_replace(Snapshot { values: Arc::new(values), revision, fixed, broken, warnings });
    }

    fn change(&self, Change { revision, values }: Change) -> Result<Snapshot, Problem> {
        let mut state = self.state.lock();
        self.adopt(&mut state, file::read(&self.path));
        let now = self.snapshot.borrow().clone();
        if let Some(broken) = now.broken {
            return Err(broken.into());
        }
        let mut document = state.last_good.as_ref().map(|good| good.document.clone()).unwrap_or_default();
        let moves_workspace = values.contains_key("workspace");
        for (field, value) in values {
            let refusal = match (state.changed.get(&field), now.fixed.get(field.as_str())) {
                (None, _) => text!("is not a setting", "不是设置项"),
                (_, Some(variable)) => {
                    text!("is fixed by {variable} in dsh's environment", "已由 dsh 的环境变量 {variable} 固定")
                }
                (Some(&changed), _) if revision.is_some_and(|seen| seen < changed) => text!(
                    "was changed elsewhere in the meantime. Look at its new value, then save again",
                    "刚刚在别处被修改。请查看新值后重新保存"
                ),
                _ => {
                    put(&mut document, &field, value);
                    continue;
                }
            };
            return Err(Problem::at(&field, refusal));
        }
        let workspace = file::check(&document)?.workspace.filter(|_| moves_workspace);
        if workspace.is_some_and(|path| !self.options.expand_home(path).is_dir()) {
            return Err(Problem::at("workspace", text!("must be an existing directory", "必须是已存在的目录")));
        }
        file::write(&self.path, &document).map_err(|cause| unsaved(&cause))?;
        self.adopt(&mut state, file::read(&self.path));
        Ok(self.snapshot.borrow().clone())
    }
}

/// A change by whoever sits at dsh. The audit log gets the names of the fields, since a value may be a key.
pub async fn change(core: &Core, change: Change) -> Result<Snapshot, Problem> {
    let fields = change.values.keys().cloned().collect::<Vec<_>>().join(", ");
    let changed = core.settings.change(change).await?;
    audit::record(core, Entry::new(Actor::Desk, "change settings").about(fields));
    Ok(changed)
}

fn put(document: &mut Map<String, Value>, field: &str, value: Value) {
    let Some((outer, inner)) = field.split_once('.') else {
        document.insert(field.to_owned(), value);
        return;
    };
    let mut nested = document.get(outer).and_then(Value::as_object).cloned().unwrap_or_default();
    nested.insert(inner.to_owned(), value);
    document.insert(outer.to_owned(), nested.into());
}

fn unsaved(cause: &dyn std::error::Error) -> Problem {
    text!("settings.json could not be saved: {cause}", "无法保存 settings.json：{cause}").into()
}

fn describe_broken(Problem { field, text }: Problem) -> Text {
    let place = field.map(|field| text!(" at “{field}”", "（“{field}”）")).unwrap_or_default();
    text!(
        "settings.json is broken{} ({}). Correct the file; it is read again when you save it.",
        "settings.json 有误{}：{}。请修正该文件，保存后会自动重新读取。",
        place,
        text
    )
}

/// Follows hand edits, tells the person who runs dsh of their faults, and reconnects when the app changes.
pub fn start(core: &Arc<Core>) {
    core.tasks.spawn("follow settings.json", core.settings.clone().follow_edits());
    let (watcher, mut snapshots) = (core.clone(), core.settings.subscribe());
    let mut before = Snapshot { values: core.settings.get(), ..Snapshot::default() };
    core.tasks.spawn("apply settings", async move {
        let faults =
            |snapshot: &Snapshot| snapshot.broken.iter().chain(&snapshot.warnings).cloned().collect::<Vec<_>>();
        let app = |settings: &Settings| (settings.enabled, settings.app_id.clone(), settings.domain.clone());
        loop {
            let now = snapshots.borrow_and_update().clone();
            watcher.secrets.learn_variables(now.values.opencode_variables());
            let told = faults(&before);
            faults(&now).iter().filter(|fault| !told.contains(fault)).for_each(|fault| report(&fault.en));
            // With no app, the link's state may be quoting the file's fault.
            let mended = now.values.app_id.is_none() && before.broken.is_some() && now.broken != before.broken;
            if mended || app(&now.values) != app(&before.values) {
                watcher.reconnect.notify_one();
            }
            before = now;
            if snapshots.changed().await.is_err() {
                return;
            }
        }
    });
}
