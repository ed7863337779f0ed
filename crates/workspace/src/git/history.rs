//! The snapshots of one directory, in a git directory of their own.
//!
//! It shares no objects with the repository, so a snapshot outlives `git gc` and even `rm -rf .git`.
//! A snapshot is a commit without parents, whose message says what it leaves out.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    fs,
    path::{Path, PathBuf},
    time::{SystemTime, UNIX_EPOCH},
};

use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use super::{
    Error, Result, blocking, disk,
    program::{Git, lay_out, line},
    repository::Repository,
    status::{Status, stage, tracked_though_ignored},
};

pub const LARGEST_FILE: u64 = 10 << 20;
const MOST_NEW_FILES: usize = 300_000;
const MOST_NEW_BYTES: u64 = 2 << 30;
/// From here on, one pack is much quicker to write than a file for each object.
const PACK_FROM: usize = 200;
/// These win over the work tree's attributes, so that bytes are stored as they are and text is shown as text.
const VERBATIM: &str = "* -text -ident !eol !filter !working-tree-encoding !diff\n";

/// A directory in a git work tree. Both paths are real.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    pub top: PathBuf,
    pub directory: PathBuf,
}

impl Location {
    pub fn find(directory: &Path) -> Result<Self> {
        let directory = dunce::canonicalize(directory).map_err(|cause| Error::opening(directory, cause))?;
        let is_top = |top: &&Path| top.join(".git").is_file() || top.join(".git/HEAD").is_file();
        let top = directory.ancestors().find(is_top).ok_or(Error::NoRepository)?.to_owned();
        Ok(Self { top, directory })
    }

    pub(super) fn prefix(&self) -> &Path {
        self.directory.strip_prefix(&self.top).unwrap_or(&self.directory)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot(pub(super) String);

/// What a tree can't say. Without it, a file that is no longer ignored would look new, and undo would delete it.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Remarks {
    ignored: BTreeSet<String>,
    /// Ignored, but tracked by the repository.
    forced: BTreeSet<String>,
    pub nested: BTreeSet<String>,
    /// Too large or unreadable, with the size and time that show whether it has changed.
    pub skipped: BTreeMap<String, String>,
    /// Readable by the owner alone, which git does not record.
    pub private: BTreeSet<String>,
}

impl Remarks {
    pub fn covers(&self, path: &Path) -> bool {
        let is_left_out = |name: String| {
            self.ignored.contains(&name) || self.nested.contains(&name) || self.skipped.contains_key(&name)
        };
        !self.skipped.contains_key(&key(path))
            && (self.forced.contains(&key(path)) || !path.ancestors().map(key).any(is_left_out))
    }
}

pub(super) fn key(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// The repository's say in what is ignored, which is asked for again only when it may have changed.
struct Rules {
    repository: Option<Repository>,
    git: Git,
    stamp: Vec<Option<SystemTime>>,
    forced: Vec<PathBuf>,
}

impl Rules {
    fn stamp(repository: Option<&Repository>) -> Vec<Option<SystemTime>> {
        let files =
            repository.into_iter().flat_map(|it| [it.git_dir.join("index"), it.common_dir.join("info/exclude")]);
        files.map(|file| fs::metadata(file).and_then(|file| file.modified()).ok()).collect()
    }
}

/// Keep one for each `store`: it is what orders the writes there.
pub struct History {
    pub(super) location: Location,
    pub(super) git: Git,
    store: PathBuf,
    scope: Vec<String>,
    rules: Mutex<Option<Rules>>,
}

impl History {
    /// `store` is made at the first snapshot. Nothing under `dsh_home` is ever part of one.
    pub fn new(location: Location, store: PathBuf, dsh_home: &Path) -> Self {
        let git = Git::private(&store, &location.top)
            .set("core.compression", "1")
            .set("index.skipHash", "true")
            .set("core.ignoreCase", &location.top.join(".GIT").exists().to_string());
        let dsh_home = dunce::canonicalize(dsh_home).unwrap_or_else(|_| dsh_home.to_owned());
        let mut scope = Vec::new();
        if location.directory != location.top {
            scope.push(format!(":(literal){}", location.prefix().display()));
        }
        scope.extend(dsh_home.strip_prefix(&location.top).map(|home| format!(":(exclude,literal){}", home.display())));
        Self { location, git, store, scope, rules: Mutex::default() }
    }

    pub async fn snapshot(&self) -> Result<Snapshot> {
        let mut known = self.rules.lock().await;
        self.prepare()?;
        let current = known.take().filter(|rules| rules.stamp == Rules::stamp(rules.repository.as_ref()));
        let mut are_new = current.is_none();
        let mut rules = match current {
            Some(rules) => rules,
            None => self.read_rules().await?,
        };
        let (status, latest) = tokio::join!(Status::read(&rules.git, &self.scope), self.remarks("HEAD"));
        let Status { staged, modified, deleted: mut removed, untracked, mut ignored, nested } = status?;
        let mut written = [modified, untracked].concat();
        if !are_new && written.iter().chain(&removed).any(|path| path.ends_with(".gitignore")) {
            (rules, are_new) = (self.read_rules().await?, true);
        }
        if are_new {
            let forced: HashSet<_> = rules.forced.iter().collect();
            let mut dropped: HashSet<_> = tracked_though_ignored(&rules.git).await?.into_iter().collect();
            dropped.retain(|path| !forced.contains(path));
            written.retain(|path| !dropped.contains(path));
            ignored.extend(dropped.iter().cloned());
            removed.extend(dropped);
        }
        let keys = |paths: &[PathBuf]| paths.iter().map(|path| key(path)).collect();
        let remarks = Remarks {
            ignored: keys(&ignored),
            forced: keys(&rules.forced),
            nested: keys(&nested),
            skipped: BTreeMap::new(),
            private: latest.as_ref().map(|latest| latest.private.clone()).unwrap_or_default(),
        };
        let (top, forced) = (self.location.top.clone(), rules.forced.clone());
        let (written, removed, remarks) = blocking(move || {
            written.extend(forced.into_iter().filter(|path| disk::is_direct(&top, path)));
            sift(&top, written, removed, remarks)
        })
        .await?;
        let packing = (written.len() >= PACK_FROM).then(|| self.git.clone().set("core.bigFileThreshold", "1"));
        stage(packing.as_ref().unwrap_or(&self.git), &removed, &written).await?;
        let is_as_before = latest.is_ok() && staged.is_empty() && written.is_empty() && removed.is_empty();
        let tree = if is_as_before { "HEAD^{tree}".into() } else { self.git.line(&["write-tree"]).await? };
        let snapshot = self.commit(&tree, &remarks).await?;
        *known = Some(rules);
        Ok(snapshot)
    }

    pub fn is_empty(&self) -> bool {
        !self.store.exists()
    }

    /// Drops the snapshots from before `cutoff`, and the whole store with the last of them.
    pub async fn prune(&self, cutoff: SystemTime) -> Result<()> {
        let mut rules = self.rules.lock().await;
        if self.is_empty() {
            return Ok(());
        }
        // The work tree may be gone by now.
        let git = Git::private(&self.store, &self.store);
        let cutoff = cutoff.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let all = git.line(&["for-each-ref", "--format=%(committerdate:unix) %(refname)", "refs/kept"]).await?;
        let all = all.lines().filter_map(|line| line.split_once(' '));
        let (old, young): (Vec<_>, Vec<_>) = all.partition(|(time, _)| time.parse().is_ok_and(|at: u64| at < cutoff));
        if young.is_empty() {
            *rules = None;
            tokio::fs::remove_dir_all(&self.store).await?;
        } else if !old.is_empty() {
            let deletions: Vec<_> = old.iter().flat_map(|(_, name)| ["delete ", name, "\n"]).collect();
            git.feed(&["update-ref", "--stdin"], deletions.concat().as_bytes()).await?;
            git.set("pack.window", "0").run(&["gc", "--quiet", "--prune=now"]).await?;
        }
        Ok(())
    }

    pub(super) async fn remarks(&self, commit: &str) -> Result<Remarks> {
        let commit = self.git.line(&["cat-file", "commit", commit]).await?;
        let message = commit.split_once("\n\n").unwrap_or_default().1;
        Ok(serde_json::from_str(message).map_err(std::io::Error::other)?)
    }

    fn prepare(&self) -> Result<()> {
        let attributes = self.store.join("info/attributes");
        if !attributes.exists() {
            lay_out(&self.store, "sha1")?;
            fs::write(attributes, VERBATIM)?;
        }
        // Only a git of ours that was killed can have left these.
        for lock in ["index.lock", "HEAD.lock", "refs/heads/latest.lock"] {
            let _ = fs::remove_file(self.store.join(lock));
        }
        Ok(())
    }

    /// A repository that the turn has broken or deleted is when a snapshot matters most, so that is no error.
    async fn read_rules(&self) -> Result<Rules> {
        let repository = Repository::open(&self.location.top).await.ok();
        let stamp = Rules::stamp(repository.as_ref());
        let (mut git, mut forced) = (self.git.clone(), Vec::new());
        if let Some(repository) = &repository {
            fs::write(self.store.join("info/exclude"), repository.read("info/exclude").unwrap_or_default())?;
            let lending = repository.lend_settings(r"core\.excludesfile", git.clone());
            let (lent, tracked) = tokio::join!(lending, tracked_though_ignored(&repository.git));
            (git, forced) = (lent.unwrap_or(git), tracked.unwrap_or_default());
            forced.retain(|path| path.starts_with(self.location.prefix()));
        }
        Ok(Rules { repository, git, stamp, forced })
    }

    async fn commit(&self, tree: &str, remarks: &Remarks) -> Result<Snapshot> {
        let message = serde_json::to_vec(remarks).map_err(std::io::Error::other)?;
        let id = line(&self.git.feed(&["commit-tree", tree], &message).await?);
        let updates = format!("update refs/heads/latest {id}\nupdate refs/kept/{id} {id}\n");
        let git = self.git.clone().set("core.logAllRefUpdates", "false");
        git.feed(&["update-ref", "--stdin"], updates.as_bytes()).await?;
        Ok(Snapshot(id))
    }
}

/// Moves what can't be stored from the first list to the second.
fn sift(
    top: &Path,
    candidates: Vec<PathBuf>,
    mut removed: Vec<PathBuf>,
    mut remarks: Remarks,
) -> Result<(Vec<PathBuf>, Vec<PathBuf>, Remarks)> {
    if candidates.len() > MOST_NEW_FILES {
        return Err(Error::TooLarge(format!("more than {MOST_NEW_FILES} files are new and not ignored")));
    }
    for path in candidates.iter().chain(&removed) {
        remarks.private.remove(&key(path));
    }
    let (mut written, mut bytes) = (Vec::new(), 0);
    for path in candidates {
        let file = top.join(&path);
        match fs::symlink_metadata(&file) {
            Ok(link) if link.is_symlink() => written.push(path),
            Ok(found) if found.is_file() && found.len() <= LARGEST_FILE && fs::File::open(&file).is_ok() => {
                bytes += found.len();
                remarks.private.extend(disk::is_private(&found).then(|| key(&path)));
                written.push(path);
            }
            Ok(found) if !found.is_dir() => {
                remarks.skipped.insert(key(&path), format!("{} {:?}", found.len(), found.modified().ok()));
                removed.push(path);
            }
            _ => removed.push(path),
        }
    }
    if bytes > MOST_NEW_BYTES {
        return Err(Error::TooLarge(format!("more than {} GB are new and not ignored", MOST_NEW_BYTES >> 30)));
    }
    Ok((written, removed, remarks))
}
