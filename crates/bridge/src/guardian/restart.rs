//! Starts dsh as it was last started, so that it outlives the guardian, and tells how that went.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    process::Stdio,
    sync::Arc,
    time::Duration,
};

use cards::{Notice, Text, Tone, duration, secrets::Masker, text};
use parking_lot::Mutex;
use tokio::{
    process::{Child, Command},
    sync::OwnedMutexGuard,
};
use tokio_util::sync::CancellationToken;

use super::{directory, duty::Duty};
use crate::{app::App, private_file, routing::Origin};

const BOOT_WITHIN: Duration = Duration::from_mins(2);
const OUTPUT_READ_BYTES: u64 = 64 << 10;
const EXCERPT_LINES: usize = 8;
const EXCERPT_LINE_CHARS: usize = 400;

#[derive(Default)]
pub struct Starts {
    /// Locked during a start. Afterwards it holds a dsh that neither ended nor came up.
    stuck: Arc<tokio::sync::Mutex<Option<Child>>>,
    error: Arc<Mutex<Option<String>>>,
}

impl Starts {
    pub fn is_under_way(&self) -> bool {
        self.stuck.try_lock().is_err()
    }

    fn begin(&self) -> Result<OwnedMutexGuard<Option<Child>>, Text> {
        let busy = |_| text!("dsh is already starting.", "dsh 正在启动。");
        let mut stuck = self.stuck.clone().try_lock_owned().map_err(busy)?;
        if let Some(mut earlier) = stuck.take() {
            let _ = earlier.start_kill();
        }
        Ok(stuck)
    }
}

pub fn last_error(duty: &Duty) -> Option<String> {
    duty.starts.error.lock().clone().or_else(|| duty.crash.as_ref()?.cause.clone())
}

fn output_path(state_dir: &Path) -> PathBuf {
    directory(state_dir).join("dsh.log")
}

pub fn start(app: &Arc<App>, duty: &Duty, origin: &Origin) -> Result<Notice, Text> {
    let stuck = duty.starts.begin()?;
    let child = spawn(app, duty).map_err(|cause| {
        let (program, place) = (duty.launch.program.display(), duty.launch.directory.display());
        text!("{program} could not be started in {place}: {cause}", "无法在 {place} 中启动 {program}：{cause}")
    })?;
    let pid = child.id().unwrap_or_default();
    let (app, origin, relieved, error) =
        (app.clone(), origin.clone(), duty.relieved.clone(), duty.starts.error.clone());
    duty.tasks.spawn("watch dsh start", async move {
        let problem = watch(child, stuck, &relieved).await;
        let output = || read_end(&output_path(&app.core.options.state_dir)).unwrap_or_default();
        let said = problem.as_ref().and_then(|_| excerpt(&output(), &app.core.secrets.masker()));
        error.lock().clone_from(&said);
        let notice = match problem {
            None => Notice::titled(Tone::Success, text!("dsh is back", "dsh 已恢复"))
                .line(text!("Kept messages run now.", "保留的消息现在开始执行。")),
            Some(problem) => {
                let notice = Notice::titled(Tone::Error, text!("dsh did not start", "dsh 未能启动")).line(problem);
                said.iter().fold(notice, Notice::literal).aside(text!(
                    "/safemode plugins lists what can be disabled. /safemode lets an agent mend the profile.",
                    "发送 /safemode plugins 查看可停用的插件，或发送 /safemode 让智能体修复配置。"
                ))
            }
        };
        app.delivery.notify(&format!("started:{}", origin.message), &origin.reply(), notice);
    });
    Ok(text!("Starting dsh as process {pid}…", "正在启动 dsh（进程 {pid}）…").into())
}

/// Says why dsh did not come up.
async fn watch(
    mut child: Child,
    mut stuck: OwnedMutexGuard<Option<Child>>,
    relieved: &CancellationToken,
) -> Option<Text> {
    tokio::select! {
        biased;
        () = relieved.cancelled() => None,
        ended = child.wait() => {
            let ended = ended.map_or_else(|cause| cause.to_string(), |status| status.to_string());
            Some(text!("It ended ({ended}).", "进程已退出（{ended}）。"))
        }
        () = tokio::time::sleep(BOOT_WITHIN) => {
            *stuck = Some(child);
            Some(text!(
                "It has not loaded this plugin within {}. It is left running, and the next /restart ends it.",
                "它在 {}内未加载本插件。该进程仍在运行，下一次 /restart 会将其结束。",
                duration(BOOT_WITHIN)
            ))
        }
    }
}

/// Its output goes to a file, since a pipe would break when the guardian ends.
fn spawn(app: &App, Duty { launch, .. }: &Duty) -> io::Result<Child> {
    let path = output_path(&app.core.options.state_dir);
    private_file::replace(&path, &[])?;
    let output = File::options().append(true).open(path)?;
    let mut command = Command::new(&launch.program);
    command.args(&launch.entry).args(&launch.arguments).current_dir(&launch.directory).envs(&launch.variables);
    command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
    #[cfg(unix)]
    command.process_group(0);
    #[cfg(windows)]
    {
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        const CREATE_NO_WINDOW: u32 = 0x0800_0000;
        command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW);
    }
    command.spawn()
}

fn read_end(path: &Path) -> io::Result<String> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(OUTPUT_READ_BYTES)))?;
    file.take(OUTPUT_READ_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Node's report of an error without its stack and the causes that it quotes:
/// from the first line that names one, else the last lines.
pub fn excerpt(output: &str, masker: &Masker) -> Option<String> {
    let output = masker.mask(output);
    let is_noise =
        |line: &str| line.len() < 2 || ["at ", "... ", "[cause]", "Node.js v"].iter().any(|it| line.starts_with(it));
    let lines: Vec<_> = output.lines().map(str::trim).filter(|line| !is_noise(line)).collect();
    let names_an_error =
        |line: &&str| line.split(' ').next().is_some_and(|word| word.ends_with("Error:") || word == "dsh:");
    let first = lines.iter().position(names_an_error).unwrap_or(lines.len().saturating_sub(EXCERPT_LINES));
    let shown = lines[first..].iter().take(EXCERPT_LINES).map(|line| cards::clip(line, EXCERPT_LINE_CHARS));
    Some(shown.collect::<Vec<_>>().join("\n")).filter(|shown| !shown.is_empty())
}

#[cfg(all(test, unix))]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_start_that_hangs_is_left_running_until_the_next() {
        let mut child = Command::new("cat").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut input, mut output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        let starts = Starts::default();
        let stuck = starts.begin().unwrap();
        assert!(starts.is_under_way() && starts.begin().is_err());
        let problem = watch(child, stuck, &CancellationToken::new()).await.unwrap();
        assert!(problem.en.contains("within 2 min") && !starts.is_under_way(), "{problem:?}");
        input.write_u8(7).await.unwrap();
        assert_eq!(output.read_u8().await.unwrap(), 7);

        drop(starts.begin().unwrap());
        let _ = input.write_u8(8).await;
        assert!(output.read_u8().await.is_err());
    }
}
