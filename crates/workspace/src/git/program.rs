//! The only place that starts `git`.

use std::{
    ffi::{OsStr, OsString},
    fs, io,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{ChildStdout, Command},
};

use super::{Error, Result};

const DEADLINE: Duration = Duration::from_mins(2);
const LONGEST_OUTPUT: u64 = 128 << 20;
const LONGEST_COMPLAINT: u64 = 2000;
const NOWHERE: &str = "/dev/null";

/// How to run git on one git directory and work tree. Both are named outright, so git discovers neither.
#[derive(Clone)]
pub struct Git {
    directory: PathBuf,
    work_tree: PathBuf,
    settings: Vec<String>,
    environment: Vec<(&'static str, OsString)>,
}

impl Git {
    /// In a repository's own git directory. Only for commands that never look into the files of the work tree.
    pub fn untrusted(git_dir: &Path, work_tree: &Path) -> Self {
        Self {
            directory: git_dir.to_owned(),
            work_tree: work_tree.to_owned(),
            settings: Vec::new(),
            environment: Vec::new(),
        }
        .env("GIT_DIR", git_dir)
        .env("GIT_WORK_TREE", work_tree)
        // A partial clone would fetch what it lacks, with a command of its choice.
        .env("GIT_ALLOW_PROTOCOL", "none")
        .env("GIT_NO_LAZY_FETCH", "1")
        .set("core.hooksPath", NOWHERE)
        .set("core.fsmonitor", "")
        .set("submodule.recurse", "false")
    }

    /// In a git directory of ours. The user's configuration is left out too, since attributes could call its filters.
    pub fn private(git_dir: &Path, work_tree: &Path) -> Self {
        Self::untrusted(git_dir, work_tree)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CONFIG_GLOBAL", NOWHERE)
            .set("user.name", "dsh")
            .set("user.email", "dsh@localhost")
            .set("core.fileMode", &cfg!(unix).to_string())
            .set("core.quotePath", "false")
    }

    pub fn set(mut self, key: &str, value: &str) -> Self {
        self.settings.push(format!("{key}={value}"));
        self
    }

    pub fn env(mut self, name: &'static str, value: impl AsRef<OsStr>) -> Self {
        self.environment.push((name, value.as_ref().to_owned()));
        self
    }

    pub async fn run(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        self.feed(arguments, &[]).await
    }

    /// For a command that prints one id or name.
    pub async fn line(&self, arguments: &[&str]) -> Result<String> {
        Ok(line(&self.run(arguments).await?))
    }

    pub async fn feed(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        Ok(self.stream(arguments, input, &[0], all).await?.1)
    }

    /// For a command whose exit status 1 means "no".
    pub async fn ask(&self, arguments: &[&str]) -> Result<(bool, Vec<u8>)> {
        self.stream(arguments, &[], &[0, 1], all).await
    }

    pub async fn find(&self, arguments: &[&str]) -> Result<Option<String>> {
        let (found, output) = self.ask(arguments).await?;
        Ok(found.then(|| line(&output)))
    }

    /// Hands the output to `read` as it comes. Also returns whether the exit status was 0.
    pub async fn stream<T, F: Future<Output = Result<T>>>(
        &self,
        arguments: &[&str],
        input: &[u8],
        statuses: &[i32],
        read: impl FnOnce(BufReader<ChildStdout>) -> F,
    ) -> Result<(bool, T)> {
        let failed = |cause| Error::Failed { command: arguments.first().copied().unwrap_or_default().into(), cause };
        let mut child = self.command(arguments).spawn().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Error::NoGit,
            _ => error.into(),
        })?;
        let (Some(mut stdin), Some(stdout), Some(mut stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(failed("it has no pipes".into()));
        };
        let write = async move { stdin.write_all(input).await };
        let complaint = async {
            let start = up_to(LONGEST_COMPLAINT, &mut stderr).await.unwrap_or_default();
            let _ = tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await;
            line(&start)
        };
        let exchange = async { tokio::join!(write, read(BufReader::new(stdout)), complaint, child.wait()) };
        let (_, output, complaint, status) = tokio::time::timeout(DEADLINE, exchange)
            .await
            .map_err(|_| failed(format!("it did not finish within {DEADLINE:?}")))?;
        let status = status?;
        match output {
            _ if status.code().is_some_and(|code| statuses.contains(&code)) => Ok((status.success(), output?)),
            Err(error) if complaint.is_empty() => Err(error),
            _ if complaint.is_empty() => Err(failed(status.to_string())),
            _ => Err(self.missing_directory().map_or_else(|| failed(complaint), Error::Gone)),
        }
    }

    /// Both were recorded earlier, and anyone may have deleted them since.
    fn missing_directory(&self) -> Option<PathBuf> {
        let is_missing = |path: &&PathBuf| path.is_absolute() && matches!(path.try_exists(), Ok(false));
        [&self.work_tree, &self.directory].into_iter().find(is_missing).cloned()
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"GIT_")) {
            command.env_remove(name);
        }
        command.envs(self.environment.iter().cloned()).env("LC_ALL", "C");
        // Not `current_dir`, with which a relative entry of PATH would find a `git` in the workspace.
        command.arg("-C").arg(&self.work_tree);
        command.args(self.settings.iter().flat_map(|setting| ["-c", setting])).args(arguments);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        command
    }
}

pub async fn require_git() -> Result<()> {
    Git::private(NOWHERE.as_ref(), "".as_ref()).run(&["version"]).await.map(drop)
}

/// Makes `directory` an empty git directory, which only its owner can enter.
pub fn lay_out(directory: &Path, object_format: &str) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    ["objects", "refs", "info"].iter().try_for_each(|name| builder.recursive(true).create(directory.join(name)))?;
    let config = format!("[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = {object_format}\n");
    fs::write(directory.join("config"), config)?;
    fs::write(directory.join("HEAD"), "ref: refs/heads/latest\n")
}

async fn all(output: BufReader<ChildStdout>) -> Result<Vec<u8>> {
    let bytes = up_to(LONGEST_OUTPUT, output).await?;
    if bytes.len() as u64 == LONGEST_OUTPUT {
        return Err(Error::TooLarge(format!("git printed more than {} MB", LONGEST_OUTPUT >> 20)));
    }
    Ok(bytes)
}

async fn up_to(limit: u64, output: impl AsyncRead + Unpin) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    output.take(limit).read_to_end(&mut bytes).await?;
    Ok(bytes)
}

pub fn line(output: &[u8]) -> String {
    String::from_utf8_lossy(output).trim_end().to_owned()
}

/// The parts of an output made with `-z`.
pub fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split_inclusive(|&byte| byte == 0).map(|field| field.strip_suffix(b"\0").unwrap_or(field))
}

/// The input for `-z --stdin`.
pub fn listed(paths: &[PathBuf]) -> Vec<u8> {
    paths.iter().flat_map(|path| [path.as_os_str().as_encoded_bytes(), b"\0"]).flatten().copied().collect()
}

#[cfg(unix)]
pub fn path(bytes: &[u8]) -> PathBuf {
    <OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into()
}

#[cfg(not(unix))]
pub fn path(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}
