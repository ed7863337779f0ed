//! What we take from the user's repository: where it is, and a few settings that can run nothing.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{
    Error, Result, blocking,
    program::{Git, fields, path},
};

const LARGEST_RULES: u64 = 1 << 20;

#[derive(Clone)]
pub struct Repository {
    pub top: PathBuf,
    pub git_dir: PathBuf,
    /// Differs from `git_dir` in a linked worktree.
    pub common_dir: PathBuf,
    pub object_format: &'static str,
    pub git: Git,
}

impl Repository {
    pub async fn open(top: &Path) -> Result<Self> {
        let git = Git::untrusted(&top.join(".git"), top).env("GIT_OPTIONAL_LOCKS", "0");
        let asked = ["rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir", "--show-object-format"];
        let answer = git.run(&asked).await?;
        let [git_dir, common_dir, format, _] = answer.split(|&byte| byte == b'\n').collect::<Vec<_>>()[..] else {
            return Err(Error::NoRepository);
        };
        let (git_dir, common_dir) = (dunce::canonicalize(path(git_dir))?, dunce::canonicalize(path(common_dir))?);
        // From here on, neither `.git` nor `commondir` is read again.
        let git = git.env("GIT_DIR", &git_dir).env("GIT_COMMON_DIR", &common_dir);
        let object_format = if format == b"sha256" { "sha256" } else { "sha1" };
        Ok(Self { top: top.to_owned(), git_dir, common_dir, object_format, git })
    }

    /// Gives `private` the values of those settings that match `keys`, a regular expression in lower case.
    pub async fn lend_settings(&self, keys: &str, mut private: Git) -> Result<Git> {
        let (_, settings) = self.git.ask(&["config", "-z", "--get-regexp", &format!("^({keys})$")]).await?;
        for setting in fields(&settings).map(String::from_utf8_lossy) {
            let (key, value) = setting.split_once('\n').unwrap_or((&setting, "true"));
            private = private.set(key, value);
        }
        Ok(private)
    }

    /// A small file of the git directory, such as `info/exclude`.
    pub fn read(&self, name: &str) -> Option<Vec<u8>> {
        read_small(&self.common_dir.join(name))
    }

    /// Refuses a git directory through which a write would land somewhere else.
    pub async fn check_writable(&self) -> Result<()> {
        let this = self.clone();
        blocking(move || {
            let dot_git = this.top.join(".git");
            let names_us_back = || {
                let back = path(read_small(&this.git_dir.join("gitdir"))?.trim_ascii_end());
                dunce::canonicalize(this.git_dir.join(back)).ok().filter(|back| *back == dot_git)
            };
            let is_main = this.git_dir == dot_git && this.common_dir == dot_git;
            let is_linked = this.git_dir.parent() == Some(&this.common_dir.join("worktrees"));
            if !(is_main || is_linked && names_us_back().is_some()) {
                return Err(Error::Redirected(dot_git));
            }
            let unwritten = ["hooks", "modules", "lfs"].map(|name| this.common_dir.join(name));
            let mut directories = vec![this.common_dir];
            while let Some(directory) = directories.pop() {
                for entry in fs::read_dir(directory)? {
                    let entry = entry?;
                    match (entry.file_type()?, entry.path()) {
                        (_, path) if unwritten.contains(&path) => {}
                        (kind, path) if kind.is_symlink() => return Err(Error::Redirected(path)),
                        (kind, path) if kind.is_dir() => directories.push(path),
                        _ => {}
                    }
                }
            }
            Ok(())
        })
        .await
    }
}

/// Not a link, a pipe or a device, which could lead anywhere or never end.
pub fn read_small(file: &Path) -> Option<Vec<u8>> {
    fs::symlink_metadata(file).ok().filter(|file| file.is_file() && file.len() <= LARGEST_RULES)?;
    fs::read(file).ok()
}
