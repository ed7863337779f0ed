//! The one snapshot store of each workspace.

use std::{collections::HashMap, sync::Arc, time::SystemTime};

use parking_lot::Mutex;
use workspace::git::{History, Location};

use crate::{
    core::Core,
    store::{Json, StoreError, json, readable},
};

pub struct Histories {
    core: Arc<Core>,
    app: Arc<str>,
    known: Mutex<HashMap<Location, Arc<History>>>,
}

impl Histories {
    pub async fn load(core: Arc<Core>, app: Arc<str>) -> Result<Self, StoreError> {
        let (key, opener) = (app.clone(), core.clone());
        let known = core.store.run(move |db| {
            let read = |row: &rusqlite::Row| {
                let location: Location = json(row, "location")?;
                Ok((location.clone(), open(&opener, location, &row.get::<_, String>("id")?)))
            };
            db.prepare("SELECT * FROM histories WHERE app = ?")?.query_map([key], read)?.filter_map(readable).collect()
        });
        Ok(Self { known: Mutex::new(known.await?), core, app })
    }

    pub fn at(&self, location: &Location) -> Arc<History> {
        let begin = || {
            let id = uuid::Uuid::new_v4().simple().to_string();
            let row = (self.app.clone(), id.clone(), Json(location.clone()));
            let insert = "INSERT INTO histories VALUES (?, ?, ?)";
            drop(self.core.store.insist(move |db| db.execute(insert, (&row.0, &row.1, &row.2))));
            open(&self.core, location.clone(), &id)
        };
        self.known.lock().entry(location.clone()).or_insert_with(begin).clone()
    }

    pub async fn prune(&self, cutoff: SystemTime) {
        let all: Vec<_> = self.known.lock().values().cloned().collect();
        for history in all {
            if let Err(error) = history.prune(cutoff).await {
                tracing::warn!(%error, "old snapshots were not pruned");
            }
        }
        // One that is in use may be about to get its first snapshot.
        let mut known = self.known.lock();
        for (location, _) in known.extract_if(|_, history| Arc::strong_count(history) == 1 && history.is_empty()) {
            let (app, delete) = (self.app.clone(), "DELETE FROM histories WHERE app = ? AND location = ?");
            drop(self.core.store.insist(move |db| db.execute(delete, (&app, Json(&location)))));
        }
    }
}

fn open(core: &Core, location: Location, id: &str) -> Arc<History> {
    Arc::new(History::new(location, core.options.state_dir.join("snapshots").join(id), core.options.dsh_home()))
}
