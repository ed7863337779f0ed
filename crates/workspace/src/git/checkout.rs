//! A work tree of the user's repository, with its real index and objects, seen from a git directory of ours.

use std::{
    fs,
    path::{Path, PathBuf},
};

use tempfile::TempDir;

use super::{
    Error, Result,
    program::{Git, fields, lay_out, listed, path},
    repository::Repository,
    status::Status,
};

/// How files are checked out and who commits. None of these names a command or a place to write.
const HARMLESS: &str =
    r"user\.(name|email)|core\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode|excludesfile)";

pub struct Checkout {
    pub git: Git,
    pub head: String,
    top: PathBuf,
    _git_dir: TempDir,
}

impl Checkout {
    /// `scratch` is a directory that the agent can't write.
    pub async fn open(repository: &Repository, top: &Path, index: &Path, head: String, scratch: &Path) -> Result<Self> {
        fs::create_dir_all(scratch)?;
        let git_dir = TempDir::new_in(scratch)?;
        lay_out(git_dir.path(), repository.object_format)?;
        fs::write(git_dir.path().join("HEAD"), &head)?;
        for name in ["info/exclude", "info/attributes", "shallow"] {
            repository.read(name).map_or(Ok(()), |content| fs::write(git_dir.path().join(name), content))?;
        }
        let git = Git::private(git_dir.path(), top)
            .env("GIT_OBJECT_DIRECTORY", repository.common_dir.join("objects"))
            .env("GIT_INDEX_FILE", index)
            .env("GIT_OPTIONAL_LOCKS", "0");
        Ok(Self { git: repository.lend_settings(HARMLESS, git).await?, head, top: top.to_owned(), _git_dir: git_dir })
    }

    /// Submodules that are checked out count as nested, since work in them is not seen either.
    pub async fn status(&self) -> Result<Status> {
        let (mut status, index) = tokio::try_join!(Status::read(&self.git, &[]), self.git.run(&["ls-files", "-sz"]))?;
        let submodules = fields(&index).filter(|entry| entry.starts_with(b"160000"));
        let submodules = submodules.filter_map(|entry| entry.splitn(2, |&byte| byte == b'\t').nth(1)).map(path);
        status.nested.extend(submodules.filter(|submodule| self.top.join(submodule).join(".git").exists()));
        Ok(status)
    }

    /// We run no filter, and without its filter a file would be committed as it should never be: decrypted, say.
    pub async fn refuse_filters(&self, paths: &[PathBuf]) -> Result<()> {
        let answers = self.git.feed(&["check-attr", "-z", "--stdin", "filter"], &listed(paths)).await?;
        let answers: Vec<_> = fields(&answers).collect();
        let filtered = answers.as_chunks().0.iter().find(|[_, _, value]| !matches!(*value, b"unspecified" | b"unset"));
        filtered.map_or(Ok(()), |[name, ..]| Err(Error::Filtered(path(name))))
    }

    pub async fn names(&self, arguments: &[&str]) -> Result<Vec<PathBuf>> {
        Ok(fields(&self.git.run(arguments).await?).map(path).collect())
    }

    pub async fn contains(&self, commit: &str, ancestor: &str) -> Result<bool> {
        Ok(self.git.ask(&["merge-base", "--is-ancestor", ancestor, commit]).await?.0)
    }

    /// The commit that joins `theirs` to the head. Nothing but objects is written.
    pub async fn join(&self, theirs: &str, message: &str) -> Result<String> {
        if self.contains(theirs, &self.head).await? {
            return Ok(theirs.to_owned());
        }
        let merge = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", &self.head, theirs];
        let (is_clean, output) = self.git.ask(&merge).await?;
        let mut output = fields(&output);
        let tree = String::from_utf8_lossy(output.next().unwrap_or_default());
        if !is_clean {
            return Err(Error::Conflict(output.map(path).collect()));
        }
        self.git.line(&["commit-tree", &tree, "-p", &self.head, "-p", theirs, "-m", message]).await
    }

    /// Brings the index and the files from one commit to another, or changes nothing.
    pub async fn switch(&self, from: &str, to: &str) -> Result<()> {
        self.git.ask(&["update-index", "-q", "--ignore-submodules", "--refresh"]).await?;
        self.git.run(&["read-tree", "-m", "-u", from, to]).await.map(drop)
    }
}
