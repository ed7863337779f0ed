//! Snapshots, diffs, undo and worktrees, on the `git` program.
//!
//! We run outside the sandbox in a directory that the agent can write, so the repository is not trusted.
//! Whatever reads or writes the content of files runs in a git directory of our own, which has none of the
//! repository's configuration or hooks: an attribute may name a filter or a driver, but none is defined there.
//! The repository itself is only asked for names and settings, and to move branches.

mod changes;
mod checkout;
mod disk;
mod history;
mod program;
mod repository;
mod status;
mod undo;
mod worktree;

use std::{
    io,
    path::{Path, PathBuf},
};

pub use changes::{Change, Changes, Kind, Lines, Patch, Span};
pub use history::{History, LARGEST_FILE, Location, Snapshot};
pub use program::require_git;
pub use undo::Undone;
pub use worktree::{Merged, Worktree};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("git is not installed")]
    NoGit,
    #[error("the directory is not in a git repository")]
    NoRepository,
    #[error("{} no longer exists", .0.display())]
    Gone(PathBuf),
    #[error("{0}")]
    TooLarge(String),
    #[error("the repository has no commit yet")]
    NoCommit,
    #[error("a name is up to 40 letters, digits, hyphens and underscores, and starts with a letter or digit")]
    BadName,
    #[error("a branch or directory of that name exists")]
    NameTaken,
    #[error("{} is not on its branch, or is in the middle of a merge", .0.display())]
    OffBranch(PathBuf),
    #[error("{} leads out of the repository", .0.display())]
    Redirected(PathBuf),
    #[error("{} needs a git filter", .0.display())]
    Filtered(PathBuf),
    #[error("{} is a repository of its own", .0.display())]
    Nested(PathBuf),
    #[error("the checkout has uncommitted changes")]
    Dirty(Vec<PathBuf>),
    #[error("the branches conflict")]
    Conflict(Vec<PathBuf>),
    #[error("git {command}: {cause}")]
    Failed { command: String, cause: String },
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Error {
    /// Why `directory` could not be opened.
    fn opening(directory: &Path, cause: io::Error) -> Self {
        if cause.kind() == io::ErrorKind::NotFound { Self::Gone(directory.to_owned()) } else { cause.into() }
    }
}

type Result<T> = std::result::Result<T, Error>;

/// Keeps work on many files off the runtime's workers.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(io::Error::other)?
}
