//! The SQLite database, on a thread of its own. Jobs run in the order in which they were handed in.
//! Each table's SQL lives beside the module that owns it.

use std::{
    fs,
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
};

use rusqlite::{
    Connection, ToSql,
    types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef},
};
use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::{mpsc, oneshot};

const MIGRATIONS: &[&str] = &[
    include_str!("../migrations/001_conversations.sql"),
    include_str!("../migrations/002_access.sql"),
    include_str!("../migrations/003_decisions.sql"),
    include_str!("../migrations/004_files.sql"),
    include_str!("../migrations/005_workspaces.sql"),
    include_str!("../migrations/006_delegations.sql"),
    include_str!("../migrations/007_recovery.sql"),
];

#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct StoreError(String);

type Opened = Result<Connection, StoreError>;
type Job = Box<dyn FnOnce(&mut Opened) + Send>;

#[derive(Clone)]
pub struct Store(mpsc::UnboundedSender<Job>);

impl Store {
    /// Never fails: a database that will not open fails each job instead, with the cause.
    pub fn open(path: PathBuf) -> Self {
        let (jobs, mut queue) = mpsc::unbounded_channel::<Job>();
        std::thread::spawn(move || {
            let mut database = connect(&path).map_err(|cause| StoreError(format!("{}: {cause}", path.display())));
            while let Some(job) = queue.blocking_recv() {
                // The job's caller learns of a panic from its dropped answer.
                let _ = catch_unwind(AssertUnwindSafe(|| job(&mut database)));
            }
        });
        Self(jobs)
    }

    /// Queues `job` at once; it runs whether or not the result is awaited.
    pub fn run<T, F>(&self, job: F) -> impl Future<Output = Result<T, StoreError>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    {
        self.submit(|database| {
            let result = job(database.as_mut().map_err(|error| error.clone())?);
            result
                .map_err(|cause| StoreError(cause.to_string()))
                .inspect_err(|error| tracing::error!(%error, "database"))
        })
    }

    /// For a write that nothing waits for. A failure is logged.
    pub fn write<T: Send + 'static>(&self, job: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static) {
        drop(self.run(job));
    }

    /// Finishes the queued jobs and releases the file.
    pub async fn close(&self) {
        let closed = self.submit(|database| {
            *database = Err(StoreError("the database is closed".into()));
            Ok(())
        });
        let _ = closed.await;
    }

    fn submit<T, F>(&self, job: F) -> impl Future<Output = Result<T, StoreError>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&mut Opened) -> Result<T, StoreError> + Send + 'static,
    {
        let (answer, answered) = oneshot::channel();
        let _ = self.0.send(Box::new(|database| drop(answer.send(job(database)))));
        async { answered.await.unwrap_or_else(|_| Err(StoreError("a database job was lost".into()))) }
    }
}

fn connect(path: &Path) -> Result<Connection, Box<dyn std::error::Error>> {
    path.parent().map(fs::create_dir_all).transpose()?;
    let mut file = fs::File::options();
    // SQLite gives its journal files the database's mode.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    // Closing a second descriptor would drop this process's SQLite locks, so an existing file is left alone.
    let _ = file.write(true).create_new(true).open(path);

    let mut database = Connection::open(path)?;
    let version = |database: &Connection| database.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0));
    if version(&database)? as usize > MIGRATIONS.len() {
        return Err("it was written by a newer release of dsh-lark-rs; upgrade the plugin".into());
    }
    database.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")?;
    let migration = database.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
    for (number, sql) in (1..).zip(MIGRATIONS).skip(version(&migration)? as usize) {
        migration.execute_batch(sql)?;
        migration.pragma_update(None, "user_version", number)?;
    }
    migration.commit()?;
    Ok(database)
}

/// A value kept in a column as JSON.
pub struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        let text =
            serde_json::to_string(&self.0).map_err(|cause| rusqlite::Error::ToSqlConversionFailure(cause.into()));
        column.assign_transient_text(text?)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

/// Reads a JSON column.
pub fn json<T: DeserializeOwned>(row: &rusqlite::Row, column: &str) -> rusqlite::Result<T> {
    row.get::<_, Json<T>>(column).map(|value| value.0)
}
