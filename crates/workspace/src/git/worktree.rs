//! A branch with a directory of its own, beside the checkout that it came from.

use std::{
    collections::{BTreeMap, HashSet},
    fs, io,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{
    Error, Location, Result,
    checkout::Checkout,
    disk::{Disk, Form},
    program::path,
    repository::{Repository, read_small},
    status::{Status, stage},
};

/// What dsh reads in each directory from the top of the repository down to the session's.
const RULES: [&str; 4] = ["AGENTS.md", "CLAUDE.md", "AGENTS.local.md", "CLAUDE.local.md"];
const UNFINISHED: [&str; 5] = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"];

/// Recorded when it is made, so that its `.git` file, which its agent can replace, is never read again.
/// Every method takes `scratch`, a directory that no agent can write.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Worktree {
    pub name: String,
    pub origin: Location,
    pub top: PathBuf,
    /// Its directory under `.git/worktrees`.
    id: String,
    /// Rules that were not committed in the checkout. They are no part of the work, unless they are edited.
    carried: BTreeMap<PathBuf, String>,
}

#[derive(Debug)]
pub struct Merged {
    pub into: String,
    /// From the top of the checkout. Empty when there was nothing to merge.
    pub files: Vec<PathBuf>,
}

impl Worktree {
    /// Starts from the checkout's last commit.
    pub async fn create(origin: Location, name: &str, scratch: &Path) -> Result<Self> {
        let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter));
        if !is_plain || !name.starts_with(char::is_alphanumeric) || name.chars().count() > 40 {
            return Err(Error::BadName);
        }
        let repository = writable(&origin).await?;
        let head = commit_of(&repository, "HEAD").await?.ok_or(Error::NoCommit)?;
        let checkout =
            Checkout::open(&repository, &origin.top, &repository.git_dir.join("index"), head, scratch).await?;
        checkout.refuse_filters(&checkout.names(&["ls-files", "-z"]).await?).await?;
        let home = origin.top.with_added_extension("worktrees");
        if home.is_symlink() {
            return Err(Error::Redirected(home));
        }
        let mut this = Self { name: name.into(), top: home.join(name), origin, id: String::new(), carried: [].into() };
        if this.top.symlink_metadata().is_ok() || commit_of(&repository, &this.reference()).await?.is_some() {
            return Err(Error::NameTaken);
        }
        repository.git.run(&["update-ref", &this.reference(), &checkout.head, ""]).await?;
        if let Err(error) = this.fill(&repository, scratch).await {
            let _ = this.remove().await;
            return Err(error);
        }
        Ok(this)
    }

    pub fn branch(&self) -> String {
        format!("dsh/{}", self.name)
    }

    /// Where its session works: the same place in the repository as in the checkout.
    pub fn directory(&self) -> PathBuf {
        self.top.components().chain(self.origin.prefix().components()).collect()
    }

    /// Whether it holds files or commits that the checkout lacks.
    pub async fn has_unmerged_work(&self, scratch: &Path) -> Result<bool> {
        let repository = writable(&self.origin).await?;
        let own = self.open(&repository, scratch).await?;
        let Status { staged, modified, deleted, untracked, nested, .. } = self.work(&own).await?;
        let theirs = commit_of(&repository, "HEAD").await?.ok_or(Error::NoCommit)?;
        Ok([staged, modified, deleted, untracked, nested].iter().any(|paths| !paths.is_empty())
            || !own.contains(&theirs, &own.head).await?)
    }

    /// Commits the work and merges it into the checkout's branch. On any refusal the checkout is as it was.
    pub async fn merge(&self, message: &str, scratch: &Path) -> Result<Merged> {
        let (repository, top) = (writable(&self.origin).await?, &self.origin.top);
        let is_settled = !UNFINISHED.iter().any(|name| repository.git_dir.join(name).exists());
        let target = repository.git.find(&["symbolic-ref", "-q", "HEAD"]).await?.filter(|_| is_settled);
        let into = target.as_ref().and_then(|target| target.strip_prefix("refs/heads/"));
        let (Some(target), Some(into)) = (&target, into.map(str::to_owned)) else {
            return Err(Error::OffBranch(top.clone()));
        };
        let head = commit_of(&repository, target).await?.ok_or(Error::NoCommit)?;
        let checkout = Checkout::open(&repository, top, &repository.git_dir.join("index"), head, scratch).await?;
        let Status { staged, modified, deleted, untracked, ignored, .. } = checkout.status().await?;
        refuse_dirt([staged, modified, deleted].concat())?;
        let work = self.commit(&repository, message, scratch).await?;
        if checkout.contains(&checkout.head, &work).await? {
            return Ok(Merged { into, files: Vec::new() });
        }
        let joined = checkout.join(&work, &format!("Merge branch '{}'", self.branch())).await?;
        let files = checkout.names(&["diff-tree", "-r", "-z", "--name-only", &checkout.head, &joined]).await?;
        checkout.refuse_filters(&files).await?;
        // git itself would overwrite an ignored file.
        refuse_dirt(in_the_way(top, &files, &[untracked, ignored].concat()))?;
        checkout.switch(&checkout.head, &joined).await?;
        let reason = format!("merge {}", self.branch());
        if let Err(error) = repository.git.run(&["update-ref", "-m", &reason, target, &joined, &checkout.head]).await {
            checkout.switch(&joined, &checkout.head).await?;
            return Err(error);
        }
        Ok(Merged { into, files })
    }

    /// Deletes the directory and the branch, whatever they hold.
    pub async fn remove(&self) -> Result<()> {
        if self.origin.top.exists() {
            let repository = writable(&self.origin).await?;
            let checked_out = repository.git.find(&["symbolic-ref", "-q", "HEAD"]).await?;
            if checked_out != Some(self.reference()) {
                repository.git.run(&["update-ref", "--no-deref", "-d", &self.reference()]).await?;
            }
            if !self.id.is_empty() {
                remove_all(&self.git_dir(&repository)).await?;
            }
        }
        remove_all(&self.top).await?;
        let _ = self.top.parent().map(fs::remove_dir);
        Ok(())
    }

    fn reference(&self) -> String {
        format!("refs/heads/{}", self.branch())
    }

    fn git_dir(&self, repository: &Repository) -> PathBuf {
        repository.common_dir.join("worktrees").join(&self.id)
    }

    async fn fill(&mut self, repository: &Repository, scratch: &Path) -> Result<()> {
        repository.git.run(&["worktree", "add", "--no-checkout", &self.top.to_string_lossy(), &self.branch()]).await?;
        let git_dir = path(fs::read(self.top.join(".git"))?.trim_ascii_end());
        self.id = git_dir.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let own = self.open(repository, scratch).await?;
        own.git.run(&["read-tree", "--reset", "-u", &own.head]).await?;
        let disk = Disk::open(&self.top)?;
        disk.make_directory(self.origin.prefix())?;
        for file in self.origin.prefix().ancestors().flat_map(|directory| RULES.map(|name| directory.join(name))) {
            let Some(rules) = read_small(&self.origin.top.join(&file)) else { continue };
            if read_small(&self.top.join(&file)).as_ref() != Some(&rules) {
                disk.replace(&file, &Form::File { executable: false, private: false }, &rules)?;
                self.carried.insert(file, String::from_utf8_lossy(&rules).into_owned());
            }
        }
        Ok(())
    }

    async fn open(&self, repository: &Repository, scratch: &Path) -> Result<Checkout> {
        Disk::open(&self.top)?;
        let git_dir = self.git_dir(repository);
        let on = repository.git.find(&["symbolic-ref", "-q", &format!("worktrees/{}/HEAD", self.id)]).await?;
        let is_settled = on == Some(self.reference()) && !UNFINISHED.iter().any(|name| git_dir.join(name).exists());
        let head = commit_of(repository, &self.reference()).await?.filter(|_| is_settled);
        let head = head.ok_or_else(|| Error::OffBranch(self.top.clone()))?;
        Checkout::open(repository, &self.top, &git_dir.join("index"), head, scratch).await
    }

    async fn work(&self, own: &Checkout) -> Result<Status> {
        let mut status = own.status().await?;
        let is_carried = |file: &PathBuf| {
            let is_unedited =
                |rules| read_small(&self.top.join(file)).is_some_and(|now| String::from_utf8_lossy(&now) == rules);
            self.carried.get(file).map(String::as_str).is_some_and(is_unedited)
        };
        status.modified.retain(|file| !is_carried(file));
        status.untracked.retain(|file| !is_carried(file));
        Ok(status)
    }

    /// Returns the branch's newest commit.
    async fn commit(&self, repository: &Repository, message: &str, scratch: &Path) -> Result<String> {
        let own = self.open(repository, scratch).await?;
        let Status { modified, deleted, untracked, mut nested, .. } = self.work(&own).await?;
        if let Some(nested) = nested.pop() {
            return Err(Error::Nested(nested));
        }
        let written = [modified, untracked].concat();
        own.refuse_filters(&written).await?;
        stage(&own.git, &deleted, &written).await?;
        let tree = own.git.line(&["write-tree"]).await?;
        if tree == own.git.line(&["rev-parse", "HEAD^{tree}"]).await? {
            return Ok(own.head);
        }
        let commit = own.git.line(&["commit-tree", &tree, "-p", &own.head, "-m", message]).await?;
        repository.git.run(&["update-ref", "--no-deref", &self.reference(), &commit, &own.head]).await?;
        Ok(commit)
    }
}

async fn writable(origin: &Location) -> Result<Repository> {
    let repository = Repository::open(&origin.top).await?;
    repository.check_writable().await?;
    Ok(repository)
}

async fn commit_of(repository: &Repository, reference: &str) -> Result<Option<String>> {
    repository.git.find(&["rev-parse", "-q", "--verify", reference]).await
}

fn refuse_dirt(mut files: Vec<PathBuf>) -> Result<()> {
    files.sort();
    files.dedup();
    if files.is_empty() { Ok(()) } else { Err(Error::Dirty(files)) }
}

/// What git does not track, and writing the `incoming` files would replace.
fn in_the_way(top: &Path, incoming: &[PathBuf], unknown: &[PathBuf]) -> Vec<PathBuf> {
    let [incoming, unknown] = [incoming, unknown].map(|all| all.iter().map(PathBuf::as_path).collect::<HashSet<_>>());
    let replaced = unknown.iter().copied().filter(|path| path.ancestors().any(|step| incoming.contains(step)));
    let blocked = incoming.iter().copied().filter(|file| {
        let is_occupied = |step: &Path| top.join(step).symlink_metadata().is_ok_and(|it| step == *file || !it.is_dir());
        file.ancestors().any(|step| unknown.contains(step)) && file.ancestors().any(is_occupied)
    });
    replaced.chain(blocked).map(Path::to_owned).collect()
}

async fn remove_all(directory: &Path) -> io::Result<()> {
    match tokio::fs::remove_dir_all(directory).await {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}
