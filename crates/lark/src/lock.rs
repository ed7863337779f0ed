//! One process for each app, because Lark gives each event to one of its connections at random.

use std::{
    fmt,
    fs::{self, File, OpenOptions, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use crate::ids;

/// A lock of the operating system, so it is also released when the process is killed.
#[derive(Debug)]
pub struct AppLock {
    file: File,
    note: PathBuf,
}

/// Who has the lock. Both fields are empty in the moment before a new holder has written them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holder {
    pub pid: Option<u32>,
    pub since: Option<SystemTime>,
}

impl AppLock {
    pub fn try_acquire(dir: &Path, app_id: &str) -> io::Result<Result<Self, Holder>> {
        fs::create_dir_all(dir)?;
        let [lock, note] = paths(dir, app_id);
        let file = private().open(lock)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) => return Ok(Err(read_holder(&note))),
        }
        let holder = serde_json::to_vec(&Holder { pid: Some(std::process::id()), since: Some(SystemTime::now()) })?;
        // A full disk must not keep the app offline.
        if let Err(error) = private().truncate(true).open(&note).and_then(|mut note| note.write_all(&holder)) {
            tracing::warn!(%error, "could not record who holds the app");
        }
        Ok(Ok(Self { file, note }))
    }

    /// Looks without creating anything.
    pub fn holder(dir: &Path, app_id: &str) -> Option<Holder> {
        let [lock, note] = paths(dir, app_id);
        matches!(File::open(lock).ok()?.try_lock_shared(), Err(TryLockError::WouldBlock)).then(|| read_holder(&note))
    }
}

/// The holder's name is in a file of its own, since Windows lets nobody read a locked one.
fn paths(dir: &Path, app_id: &str) -> [PathBuf; 2] {
    ["lock", "holder"].map(|extension| dir.join(format!("{}.{extension}", ids::escape(app_id))))
}

fn read_holder(note: &Path) -> Holder {
    serde_json::from_slice(&fs::read(note).unwrap_or_default()).unwrap_or_default()
}

impl Drop for AppLock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.note);
        // Closing is not enough while a child that is being spawned still shares the descriptor.
        let _ = self.file.unlock();
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(pid) = self.pid else { return f.write_str("another process") };
        write!(f, "process {pid}")?;
        match self.since.and_then(|since| since.elapsed().ok()) {
            Some(held) => write!(f, " (for {} min)", held.as_secs() / 60),
            None => Ok(()),
        }
    }
}

fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).create(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_holder_for_each_app_until_it_lets_go() {
        let dir = tempfile::tempdir().unwrap();
        let acquire = |app_id| AppLock::try_acquire(&dir.path().join("locks"), app_id).unwrap();
        let held = acquire("cli_a").unwrap();
        let holder = acquire("cli_a").unwrap_err();
        assert!(holder.to_string().starts_with(&format!("process {} ", std::process::id())), "{holder}");
        assert!(acquire("../cli_a").is_ok());
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1, "an id is never a path");
        drop(held);
        assert!(acquire("cli_a").is_ok());
    }
}
