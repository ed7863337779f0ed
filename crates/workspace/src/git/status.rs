//! How a work tree differs from an index, and bringing the index up to date.
//! `git add` is no use for that: it runs `git status` in every submodule, under the submodule's configuration.

use std::path::PathBuf;

use super::{
    Result,
    program::{Git, fields, listed, path},
};

/// Paths start at the top of the work tree.
#[derive(Default)]
pub struct Status {
    /// Different in the index and in `HEAD`.
    pub staged: Vec<PathBuf>,
    pub modified: Vec<PathBuf>,
    pub deleted: Vec<PathBuf>,
    pub untracked: Vec<PathBuf>,
    /// A directory that is ignored as a whole stands for its files.
    pub ignored: Vec<PathBuf>,
    /// Untracked repositories.
    pub nested: Vec<PathBuf>,
}

impl Status {
    pub async fn read(git: &Git, pathspecs: &[String]) -> Result<Self> {
        let command = "status --porcelain -z --no-renames -uall --ignored=matching --ignore-submodules=all --";
        let arguments: Vec<_> = command.split(' ').chain(pathspecs.iter().map(String::as_str)).collect();
        let mut status = Self::default();
        for entry in fields(&git.run(&arguments).await?) {
            let [index, work_tree, b' ', name @ ..] = entry else { continue };
            let directory = name.strip_suffix(b"/");
            let name = path(directory.unwrap_or(name));
            if !b" ?!".contains(index) {
                status.staged.push(name.clone());
            }
            match work_tree {
                b' ' => {}
                b'!' => status.ignored.push(name),
                b'?' if directory.is_some() => status.nested.push(name),
                b'?' => status.untracked.push(name),
                b'D' => status.deleted.push(name),
                _ => status.modified.push(name),
            }
        }
        Ok(status)
    }
}

pub async fn stage(git: &Git, removed: &[PathBuf], written: &[PathBuf]) -> Result<()> {
    if !removed.is_empty() {
        git.feed(&["update-index", "--force-remove", "-z", "--stdin"], &listed(removed)).await?;
    }
    if !written.is_empty() {
        git.feed(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], &listed(written)).await?;
    }
    Ok(())
}

pub async fn tracked_though_ignored(git: &Git) -> Result<Vec<PathBuf>> {
    let names = git.run(&["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]).await?;
    Ok(fields(&names).map(path).collect())
}
