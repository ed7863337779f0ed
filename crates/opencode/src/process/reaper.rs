//! Ends processes that no signal to our child would reach.
//!
//! opencode's server and each of its commands have a process group of their own, and a package manager's launcher
//! passes no signal on. So they are found by a variable in their environment, which takes Linux's `/proc`; elsewhere
//! only the child's group is killed, and opencode's server then ends its commands itself.
//!
//! The reaper is a shell that waits for its input to close. That also happens when the host is killed with
//! `SIGKILL`, when none of our own code can run.

use std::{io, process::Stdio};

use tokio::{
    io::AsyncWriteExt,
    process::{Child, Command},
};

/// The arguments are `grep` options. The first loop lets the server end commands that cleared their environment;
/// the second repeats because a process may fork while it is being killed.
const SCRIPT: &str = r#"
marked() { printf '%s\0' /proc/[0-9]*/environ | xargs -0 grep -lszxF "$@" | cut -d/ -f3; }
read -r group && read -r _
if [ -n "$group" ]; then
  kill -s KILL -- "-$group"
  for _ in 1 2 3 4 5; do [ -n "$(marked "$@")" ] || exit 0; sleep 0.1; done
fi
for _ in 1 2 3 4 5; do pids=$(marked "$@"); [ -n "$pids" ] || exit 0; kill -s KILL $pids; done
"#;

/// Dropping it reaps too, without waiting.
pub struct Reaper(Child);

impl Reaper {
    /// Will end every process whose `variable` has one of the `values`.
    pub fn arm<'a>(variable: &str, values: impl IntoIterator<Item = &'a str>) -> io::Result<Self> {
        Command::new("/bin/sh")
            .args(["-c", SCRIPT, "opencode-reaper"])
            .args(values.into_iter().flat_map(|value| ["-e".into(), format!("{variable}={value}")]))
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // Out of reach of whatever kills the host's group.
            .process_group(0)
            .spawn()
            .map(Self)
    }

    pub async fn include_group(&mut self, leader: u32) -> io::Result<()> {
        let input = self.0.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        input.write_all(format!("{leader}\n").as_bytes()).await
    }

    pub async fn reap(mut self) {
        // Waiting closes its input.
        if let Err(error) = self.0.wait().await {
            tracing::warn!(%error, "lost track of opencode's reaper");
        }
    }
}
