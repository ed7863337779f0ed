//! The latest runs, on disk.

use opencode::Session;
use rusqlite::{OptionalExtension, Row, named_params, params};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::record::{Delegation, Outcome};
use crate::store::{Json, Store, StoreError, json, readable};

const KEPT_RUNS: u32 = 1000;
const PAGE_RUNS: u32 = 50;

#[derive(Debug, Default, Deserialize, TS)]
#[serde(default)]
#[ts(export, rename = "DelegationFilter")]
pub struct Filter {
    /// Found in the task, the directory, the model or an id, whatever the case of its ASCII letters.
    pub text: String,
    pub outcome: Option<Outcome>,
    /// From zero, newest first.
    pub page: u32,
}

#[derive(Debug, Serialize, TS)]
#[ts(export, rename = "DelegationPage")]
pub struct Page {
    pub runs: Vec<Delegation>,
    /// How many runs pass the filter.
    pub total: u32,
    pub pages: u32,
}

/// Stores a new run, or replaces its record.
pub fn save(store: &Store, run: Delegation) {
    store.write(move |db| {
        let change = db.transaction()?;
        change.execute(
            "INSERT INTO delegations (id, thread, session, record)
             VALUES (?1, coalesce((SELECT thread FROM delegations WHERE id = ?2), ?1),
                     coalesce((SELECT session FROM delegations WHERE id = ?2), 'null'), ?3)
             ON CONFLICT (id) DO UPDATE SET record = ?3",
            params![run.id, run.continues, Json(&run)],
        )?;
        change.execute(
            "DELETE FROM delegations WHERE number <= (SELECT max(number) FROM delegations) - ?",
            [KEPT_RUNS],
        )?;
        change.commit()
    });
}

/// A session's id can change, and a follow-up may name any run of its thread.
pub fn set_session(store: &Store, run: String, session: Option<Session>) {
    let update = "UPDATE delegations SET session = ? WHERE thread = (SELECT thread FROM delegations WHERE id = ?)";
    store.write(move |db| db.execute(update, params![Json(session), run]));
}

/// A run that the dsh session `parent` started, and what there is to continue of it.
pub async fn resumable(
    store: &Store,
    run: String,
    parent: String,
) -> Result<Option<(Delegation, Session)>, StoreError> {
    let select =
        "SELECT record, session FROM delegations WHERE id = ? AND record ->> 'parent' = ? AND session != 'null'";
    let found = |row: &Row| Ok((json(row, "record")?, json(row, "session")?));
    store.run(move |db| db.query_row(select, [run, parent], found).optional()).await
}

pub async fn page(store: &Store, filter: Filter, still_running: Vec<String>) -> Result<Page, StoreError> {
    let matching = "FROM delegations
        WHERE id NOT IN (SELECT value FROM json_each(:running))
        AND (:outcome = 'null' OR record -> 'outcome' = :outcome)
        AND instr(lower(concat_ws(' ', id, session ->> 'id', record ->> 'task', record ->> 'directory',
                                  record ->> 'model')), lower(:text))";
    let found = |row: &Row| {
        let session = json::<Option<Session>>(row, "session")?.map(|session| session.id);
        Ok(Delegation { session, ..json(row, "record")? })
    };
    store
        .run(move |db| {
            let (running, outcome, text) = (Json(still_running), Json(filter.outcome), filter.text.trim());
            let values = named_params! { ":running": running, ":outcome": outcome, ":text": text };
            let total: u32 = db.query_row(&format!("SELECT count(*) {matching}"), values, |row| row.get(0))?;
            let skipped = filter.page.saturating_mul(PAGE_RUNS);
            let select = format!("SELECT record, session {matching} ORDER BY number DESC LIMIT {skipped}, {PAGE_RUNS}");
            let runs = db.prepare(&select)?.query_map(values, found)?.filter_map(readable).collect::<Result<_, _>>()?;
            Ok(Page { runs, total, pages: total.div_ceil(PAGE_RUNS) })
        })
        .await
}
