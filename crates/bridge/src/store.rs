//! The SQLite database, on a thread of its own. Jobs run in the order in which they were handed in.
//! Each table's SQL lives beside the module that owns it.

use std::{
    collections::VecDeque,
    fs,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    path::{Path, PathBuf},
};

use rusqlite::{
    Connection, ErrorCode, OpenFlags, ToSql,
    types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef},
};
use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::{mpsc, oneshot};

use crate::alarms::Alarm;

const MIGRATIONS: &[&str] = &[include_str!("../migrations/001_initial.sql")];

/// No new message is taken while writes fail, so only work in hand adds to the backlog.
const BACKLOG_LIMIT: usize = 10_000;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct StoreError(String);

type Cause = Box<dyn std::error::Error>;
type Job = Box<dyn FnOnce(&mut Database) + Send>;
type Write = Box<dyn Fn(&mut Connection) -> rusqlite::Result<()> + Send>;

struct Database {
    path: PathBuf,
    /// Tried for each job until it works.
    connect: fn(&Path) -> Result<Connection, Cause>,
    connection: Option<Connection>,
    /// Writes that wait for room on the disk, oldest first.
    backlog: VecDeque<Write>,
}

impl Database {
    fn run<T>(&mut self, job: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T, StoreError> {
        let path = self.path.display();
        let connection = match self.connection.take() {
            Some(open) => open,
            None => (self.connect)(&self.path).map_err(|cause| StoreError(format!("{path}: {cause}")))?,
        };
        let connection = self.connection.insert(connection);
        let failed = |cause: &rusqlite::Error| {
            tracing::error!(%cause, "database");
            let error = StoreError(format!("{path}: {cause}"));
            if may_pass(cause) || cause.sqlite_error_code() == Some(ErrorCode::DatabaseCorrupt) {
                error.raise();
            }
            error
        };
        while let Some(write) = self.backlog.pop_front() {
            if let Err(cause) = write(connection).inspect_err(|cause| drop(failed(cause)))
                && may_pass(&cause)
            {
                self.backlog.push_front(write);
                break;
            }
        }
        job(connection).map_err(|cause| failed(&cause))
    }
}

fn may_pass(cause: &rusqlite::Error) -> bool {
    matches!(
        cause.sqlite_error_code(),
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure | ErrorCode::DatabaseBusy)
    )
}

impl StoreError {
    pub fn raise(&self) {
        Alarm::Storage.raise(&format!(
            "cannot store messages ({self}). Lark is asked to bring them again. Free some disk space or, if the file is damaged, stop dsh and move it aside."
        ));
    }
}

#[derive(Clone)]
pub struct Store(mpsc::UnboundedSender<Job>);

impl Store {
    /// Never fails: a database that will not open fails each job instead, with the cause.
    pub fn open(path: PathBuf) -> Self {
        Self::start(path, connect)
    }

    /// For looking on from another process: it creates, migrates and writes nothing.
    pub fn inspect(path: PathBuf) -> Self {
        Self::start(path, |path| {
            // Opened read-only, it could not remove the journal files that opening creates.
            let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
            database.pragma_update(None, "query_only", true)?;
            if version(&database)? != MIGRATIONS.len() {
                return Err("it belongs to another release of dsh-lark-rs".into());
            }
            Ok(database)
        })
    }

    fn start(path: PathBuf, connect: fn(&Path) -> Result<Connection, Cause>) -> Self {
        let (jobs, mut queue) = mpsc::unbounded_channel::<Job>();
        std::thread::spawn(move || {
            let connection = connect(&path).ok();
            let mut database = Database { path, connect, connection, backlog: VecDeque::new() };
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
        self.submit(|database| database.run(job))
    }

    /// For a write that nothing waits for. A failure is logged.
    pub fn write<T: Send + 'static>(&self, job: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static) {
        drop(self.run(job));
    }

    /// For frequent writes that answers should not queue behind. It outlasts a crash of dsh at once, and a power cut
    /// from the next other write on.
    pub fn jot<T: Send + 'static>(&self, job: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static) {
        self.write(|db| {
            db.pragma_update(None, "synchronous", "NORMAL")?;
            let written = catch_unwind(AssertUnwindSafe(|| job(db)));
            db.pragma_update(None, "synchronous", "FULL")?;
            written.unwrap_or_else(|panic| resume_unwind(panic))
        });
    }

    /// For a write that must not be lost to a full disk: it is tried again, in order, before each later job.
    /// Resolves after the first attempt.
    pub fn insist<T, F>(&self, write: F) -> impl Future<Output = ()> + use<T, F>
    where
        F: Fn(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    {
        let tried = self.submit(|database| {
            if database.backlog.len() < BACKLOG_LIMIT {
                database.backlog.push_back(Box::new(move |db| write(db).map(drop)));
            }
            database.run(|_| Ok(()))
        });
        async { drop(tried.await) }
    }

    /// Finishes the queued jobs and releases the file.
    pub async fn close(&self) {
        let closed = self.submit(|database| {
            database.connect = |_| Err("the database is closed".into());
            let last_try = database.run(|_| Ok(()));
            (database.connection, database.backlog) = Default::default();
            last_try
        });
        let _ = closed.await;
    }

    fn submit<T, F>(&self, job: F) -> impl Future<Output = Result<T, StoreError>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&mut Database) -> Result<T, StoreError> + Send + 'static,
    {
        let (answer, answered) = oneshot::channel();
        let _ = self.0.send(Box::new(|database| drop(answer.send(job(database)))));
        async { answered.await.unwrap_or_else(|_| Err(StoreError("a database job was lost".into()))) }
    }
}

fn version(database: &Connection) -> rusqlite::Result<usize> {
    database.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0)).map(|version| version as usize)
}

fn connect(path: &Path) -> Result<Connection, Cause> {
    path.parent().map(fs::create_dir_all).transpose()?;
    let mut file = fs::File::options();
    // SQLite gives its journal files the database's mode.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    // Closing a second descriptor would drop this process's SQLite locks, so an existing file is left alone.
    let _ = file.write(true).create_new(true).open(path);

    let mut database = Connection::open(path)?;
    if version(&database)? > MIGRATIONS.len() {
        return Err("it was written by a newer release of dsh-lark-rs; upgrade the plugin".into());
    }
    database.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")?;
    let migration = database.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
    for (number, sql) in (1..).zip(MIGRATIONS).skip(version(&migration)?) {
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

/// Leaves out a row whose JSON is damaged, so that it does not cost all the others.
pub fn readable<T>(row: rusqlite::Result<T>) -> Option<rusqlite::Result<T>> {
    if let Err(cause @ rusqlite::Error::FromSqlConversionFailure(..)) = &row {
        StoreError(format!("a row is unreadable: {cause}")).raise();
        return None;
    }
    Some(row)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn writes_wait_for_the_disk_again_after_any_jotting() {
        const FULL: u8 = 2;
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(dir.path().join("lark.db"));
        for sql in [Some("CREATE TABLE notes (text)"), Some("no statement"), None] {
            store.jot(move |db| db.execute(sql.unwrap(), []));
            let mode = store.run(|db| db.pragma_query_value(None, "synchronous", |row| row.get::<_, u8>(0)));
            assert_eq!(mode.await.unwrap(), FULL);
        }
    }

    #[tokio::test]
    async fn writes_outlast_a_full_disk_in_their_order() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(dir.path().join("lark.db"));
        let pages = |limit: u32| store.run(move |db| db.pragma_update(None, "max_page_count", limit));
        let sizes = || {
            store.run(|db| {
                let mut select = db.prepare("SELECT length(data) FROM blobs ORDER BY rowid")?;
                select.query_map([], |row| row.get(0))?.collect::<Result<Vec<u32>, _>>()
            })
        };
        store.run(|db| db.execute("CREATE TABLE blobs (data)", [])).await.unwrap();
        pages(1).await.unwrap();
        for size in [100_000, 1] {
            store.insist(move |db| db.execute("INSERT INTO blobs VALUES (zeroblob(?))", [size])).await;
        }
        let refusal = store.run(|db| db.execute("INSERT INTO blobs VALUES (zeroblob(99999))", [])).await.unwrap_err();
        assert!(refusal.to_string().contains("disk is full"), "{refusal}");
        assert!(sizes().await.unwrap().is_empty());
        pages(10_000).await.unwrap();
        assert_eq!(sizes().await.unwrap(), [100_000, 1]);
    }

    #[tokio::test]
    async fn a_newer_release_s_database_is_refused_untouched() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("lark.db");
        let newer = format!("CREATE TABLE later (data); PRAGMA user_version = {}", MIGRATIONS.len() + 1);
        Connection::open(&path).unwrap().execute_batch(&newer).unwrap();
        let before = fs::read(&path).unwrap();
        let store = Store::open(path.clone());
        let refusal = store.run(|db| db.execute("DROP TABLE later", [])).await.unwrap_err();
        assert!(refusal.to_string().contains("newer release"), "{refusal}");
        store.close().await;
        assert_eq!(fs::read(&path).unwrap(), before);
    }
}
