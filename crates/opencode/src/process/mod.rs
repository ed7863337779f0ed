//! Starting and ending one opencode process, with everything that it starts in turn.

pub mod config;
mod launch;
pub mod memory;
#[cfg(unix)]
mod reaper;

use std::{io, process::Stdio, time::Duration};

pub use launch::Launch;
use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};
use tokio::{
    io::AsyncReadExt,
    process::{ChildStderr, ChildStdin, ChildStdout, Command},
    time::timeout,
};
use tokio_util::task::AbortOnDropHandle;

const STDERR_TAIL_BYTES: usize = 1500;
/// How long a process that has closed its output gets to leave its exit status and last words.
const LAST_WORDS: Duration = Duration::from_millis(500);

pub struct Process {
    child: Box<dyn ChildWrapper>,
    stderr_tail: AbortOnDropHandle<Vec<u8>>,
    #[cfg(unix)]
    reaper: reaper::Reaper,
}

impl Process {
    #[cfg_attr(windows, expect(clippy::unused_async))]
    pub async fn spawn(launch: &Launch) -> io::Result<(Self, ChildStdin, ChildStdout)> {
        let mut command = Command::new(&launch.program);
        command.args(&launch.args).env_clear().envs(&launch.environment).current_dir(&launch.directory);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut command = CommandWrap::from(command);
        command.wrap(KillOnDrop);

        #[cfg(windows)]
        let mut child = command.wrap(process_wrap::tokio::JobObject).spawn()?;
        #[cfg(unix)]
        let (mut child, reaper) = {
            const MARK: &str = "ACP_PROCESS_TREE";
            let tree = uuid::Uuid::new_v4().to_string();
            let mut reaper = reaper::Reaper::arm(MARK, [tree.as_str()])?;
            command.command_mut().env(MARK, &tree);
            let child = command.wrap(process_wrap::tokio::ProcessGroup::leader()).spawn()?;
            reaper.include_group(child.id().ok_or(io::ErrorKind::NotFound)?).await?;
            (child, reaper)
        };

        let pipes = (child.stdin().take(), child.stdout().take(), child.stderr().take());
        let (Some(stdin), Some(stdout), Some(stderr)) = pipes else { return Err(io::ErrorKind::BrokenPipe.into()) };
        let process = Self {
            child,
            stderr_tail: AbortOnDropHandle::new(tokio::spawn(tail(stderr))),
            #[cfg(unix)]
            reaper,
        };
        Ok((process, stdin, stdout))
    }

    pub fn id(&self) -> Option<u32> {
        self.child.id()
    }

    /// Waits for the child alone, not for what it started.
    pub async fn exit(&mut self) -> String {
        self.child.inner_mut().wait().await.map_or_else(|error| error.to_string(), |status| status.to_string())
    }

    /// Kills whatever is left after `grace`, and returns how the child ended, with the end of its error output.
    pub async fn stop(mut self, grace: Duration) -> String {
        let status = timeout(grace, self.exit()).await.unwrap_or_else(|_| "killed".into());
        // This fails when nothing is left to kill.
        let _ = self.child.start_kill();
        let _ = timeout(LAST_WORDS, self.exit()).await;
        #[cfg(unix)]
        self.reaper.reap().await;
        let stderr = timeout(LAST_WORDS, self.stderr_tail).await.ok().and_then(Result::ok).unwrap_or_default();
        format!("{status}\n{}", String::from_utf8_lossy(&stderr)).trim().into()
    }
}

/// Ends what the commands of these sessions left running, such as `nohup server &`.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables, clippy::unused_async))]
pub async fn end_commands<'a>(sessions: impl IntoIterator<Item = &'a str>) {
    #[cfg(target_os = "linux")]
    match reaper::Reaper::arm("OPENCODE_SESSION_ID", sessions) {
        Ok(reaper) => reaper.reap().await,
        Err(error) => tracing::warn!(%error, "could not end the commands of an opencode session"),
    }
}

async fn tail(mut stderr: ChildStderr) -> Vec<u8> {
    let mut tail = Vec::with_capacity(8 * STDERR_TAIL_BYTES);
    while stderr.read_buf(&mut tail).await.is_ok_and(|read| read > 0) {
        tail.drain(..tail.len().saturating_sub(STDERR_TAIL_BYTES));
    }
    tail
}
