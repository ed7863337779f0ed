//! Against the real `git`, in repositories that each test makes for itself.
#![cfg(unix)]

mod any_edits;
mod snapshots;
mod untrusted;
mod worktrees;

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use workspace::git::{Error, History, Location, Merged, Span, Worktree};

struct Sample {
    base: PathBuf,
    top: PathBuf,
    _base: tempfile::TempDir,
}

impl Sample {
    /// With no files, the branch stays unborn.
    fn new(committed: &[(&str, &str)]) -> Self {
        let guard = tempfile::tempdir().unwrap();
        let base = guard.path().canonicalize().unwrap();
        let sample = Self { top: base.join("project"), base, _base: guard };
        git(&sample.base, "init -q -b main project");
        for (name, content) in committed {
            sample.write(name, content);
        }
        if !committed.is_empty() {
            sample.commit();
        }
        sample
    }

    fn commit(&self) {
        self.git("add -Af");
        self.git("commit -qm work");
    }

    fn git(&self, arguments: &str) -> String {
        git(&self.top, arguments)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        write(&self.top.join(name), content);
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.top.join(name)).unwrap()
    }

    fn history(&self, directory: &str) -> History {
        let location = Location::find(&self.top.join(directory)).unwrap();
        History::new(location, self.base.join("store"), &self.top.join("dsh-home"))
    }

    async fn worktree(&self, name: &str) -> Result<Worktree, Error> {
        Worktree::create(Location::find(&self.top)?, name, &self.scratch()).await
    }

    async fn merge(&self, worktree: &Worktree) -> Result<Merged, Error> {
        worktree.merge("Do the work", &self.scratch()).await
    }

    fn scratch(&self) -> PathBuf {
        self.base.join("scratch")
    }
}

fn git(directory: &Path, arguments: &str) -> String {
    let output = Command::new("git")
        .current_dir(directory)
        .envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1")])
        .args(["-c", "user.name=Owner", "-c", "user.email=owner@example.com", "-c", "maintenance.auto=false"])
        .args(arguments.split(' '))
        .output()
        .unwrap();
    assert!(output.status.success(), "git {arguments}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

fn write(file: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, content).unwrap();
}

async fn turn(history: &History, work: impl FnOnce()) -> Span {
    let before = history.snapshot().await.unwrap();
    work();
    Span { before, after: history.snapshot().await.unwrap() }
}

fn names<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>) -> Vec<String> {
    paths.into_iter().map(|path| path.as_ref().display().to_string()).collect()
}

/// Every file and link under `directory`, with its mode and its content or target.
fn contents(directory: &Path) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let mut all = BTreeMap::new();
    for path in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
        let found = path.symlink_metadata().unwrap();
        if found.is_dir() {
            all.extend(contents(&path));
        } else {
            let target = fs::read_link(&path).map(|target| target.into_os_string().into_encoded_bytes());
            let content = target.or_else(|_| fs::read(&path)).unwrap();
            all.insert(path, (found.permissions().mode(), content));
        }
    }
    all
}
