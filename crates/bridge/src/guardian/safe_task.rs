//! One message in safe mode: a headless dsh, shown on a turn's card.

use std::{collections::VecDeque, fmt::Write, process::ExitStatus, sync::Arc, time::Duration};

use cards::{
    ButtonStyle, Text, clip, duration,
    secrets::Masker,
    text,
    turn::{Ending, Outcome, ToolCall, ToolState, TurnView},
};
use opencode::Process;
use tokio::{io::AsyncReadExt, time::Instant};
use tokio_util::sync::CancellationToken;

use super::{duty::Duty, launch, profile::Profile, restart};
use crate::{
    app::App,
    audit::{self, Entry},
    buttons::button,
    conversation::Request,
    delivery::{Reply, ReplyHead},
    secrets::APP_SECRET,
};

pub const TIME_LIMIT: Duration = Duration::from_mins(10);
const ID_PREFIX: &str = "safe-";
/// The prompt is one argument, and Windows allows a whole command line 32,767 characters.
const MESSAGE_CHARS: usize = 8000;
const EXCHANGES_KEPT: usize = 6;
const EXCHANGE_CHARS: usize = 1000;
const ANSWER_BYTES: u64 = 1 << 20;

pub enum Ended {
    Done(String),
    Stopped,
    Failed(Text),
}

pub fn start(app: &Arc<App>, duty: &Duty, Request { body, origin, .. }: &Request) -> Result<(), Text> {
    if body.text.trim().is_empty() || !body.attachments.is_empty() || body.text.chars().count() > MESSAGE_CHARS {
        return Err(text!(
            "Not run: safe mode takes only text, of up to {MESSAGE_CHARS} characters.",
            "未执行：安全模式只接受文字，且不超过 {MESSAGE_CHARS} 个字符。"
        ));
    }
    let mut mode = duty.safe_mode.lock();
    let mode = mode.as_mut().filter(|mode| mode.running.is_none()).ok_or_else(|| {
        text!(
            "Not run: safe mode does one task at a time. Wait for it or press Stop, then send this again.",
            "未执行：安全模式一次只处理一个任务。请等待或点击“停止”，然后重新发送。"
        )
    })?;
    let (id, stop) = (format!("{ID_PREFIX}{}", uuid::Uuid::new_v4().simple()), duty.relieved.child_token());
    mode.running = Some((id.clone(), stop.clone()));
    audit::record(&app.core, Entry::new(&origin.sender, "safe mode task").at(&origin.place));

    let head = ReplyHead {
        id: id.clone(),
        origin: origin.clone(),
        message: origin.message.to_string(),
        asker: Some(origin.sender.clone()),
        workspace: Profile::new(&app.core.options, duty.launch.profile()).directory,
        dsh_home: app.core.options.dsh_home().into(),
    };
    // A turn with a call is never run again after a crash.
    let call = ToolCall {
        id: id.clone(),
        name: "dsh".into(),
        subject: format!("--profile {}", mode.profile),
        state: ToolState::Running,
        progress: Some(text!("Working in safe mode…", "正在安全模式下处理…")),
    };
    let buttons = vec![button(text!("Stop", "停止"), "stop-safe-task", &origin.place, &id).styled(ButtonStyle::Danger)];
    let view = TurnView { tools: vec![call], buttons, ..TurnView::default() };
    let reply = app.delivery.open_reply(head, view, app.sessions.pace(&origin.place));
    reply.checkpoint(vec![origin.message.clone()]);

    // Other users of the machine can read a command line.
    let prompt = app.core.secrets.masker().mask(&prompt(duty, &mode.exchanges, &body.text)).into_owned();
    let (app, profile, asked) = (app.clone(), mode.profile.clone(), clip(&body.text, EXCHANGE_CHARS));
    duty.tasks.spawn("safe mode task", async move {
        let Some(duty) = app.core.guardian.duty.get() else { return };
        let began = Instant::now();
        let ended = run_dsh(&app, duty, &profile, &prompt, TIME_LIMIT, &stop).await;
        if let Some(mode) = &mut *duty.safe_mode.lock() {
            mode.running.take_if(|(running, _)| *running == id);
            if mode.place == reply.head().origin.place {
                let answer = if let Ended::Done(answer) = &ended { answer } else { "(It did not finish.)" };
                mode.exchanges.push_back((asked, clip(answer, EXCHANGE_CHARS)));
                mode.exchanges.drain(..mode.exchanges.len().saturating_sub(EXCHANGES_KEPT));
            }
        }
        let (outcome, explanation) = match ended {
            Ended::Done(answer) => {
                reply.update(|view| view.answer = answer);
                (Outcome::Done, None)
            }
            Ended::Stopped if duty.relieved.is_cancelled() => (
                Outcome::Interrupted,
                Some(text!("dsh is back, so safe mode has ended.", "dsh 已恢复，安全模式随之结束。")),
            ),
            Ended::Stopped => (Outcome::Stopped, None),
            Ended::Failed(cause) => (Outcome::Failed, Some(cause)),
        };
        close(reply, outcome, explanation, Some(began.elapsed()));
    });
    Ok(())
}

/// Ends the card of a task whose guardian was killed.
pub fn end_if_orphaned(reply: Reply) {
    if reply.head().id.starts_with(ID_PREFIX) {
        let explanation = text!("The guardian stopped during this task.", "守护进程在此任务进行中停止。");
        close(reply, Outcome::Interrupted, Some(explanation), None);
    }
}

fn close(reply: Reply, outcome: Outcome, explanation: Option<Text>, elapsed: Option<Duration>) {
    reply.update(|view| (view.buttons, view.tools) = Default::default());
    let model = Some("safe mode".into());
    reply.finish(Ending { outcome, explanation, model, elapsed, tokens_in: 0, tokens_out: 0 }, Vec::new());
}

/// It starts with words of ours, so dsh never takes it for an option.
fn prompt(duty: &Duty, exchanges: &VecDeque<(String, String)>, message: &str) -> String {
    let mut prompt = format!(
        "You are in safe mode, because the dsh profile \"{}\" is not running. Your working directory is that \
         profile's: package.json lists its plugins under dsh.profile.bundles, and cordis.patch.yml holds the user's \
         own rows. Change as little as you can. Do not start dsh: the user does that with /safemode exit. \
         Answer in the user's language.\n",
        duty.launch.profile()
    );
    if let Some(error) = restart::last_error(duty) {
        let _ = write!(prompt, "\ndsh's last error:\n{error}\n");
    }
    for (asked, answered) in exchanges {
        let _ = write!(prompt, "\nEarlier, the user wrote: {asked}\nYou answered: {answered}\n");
    }
    format!("{prompt}\nThe user's message:\n{message}")
}

/// Runs a profile with one argument, in the broken profile's directory. What it starts ends with it, or with us.
pub async fn run_dsh(
    app: &App,
    duty: &Duty,
    profile: &str,
    argument: &str,
    limit: Duration,
    stop: &CancellationToken,
) -> Ended {
    let options = &app.core.options;
    let mut environment = duty.launch.environment(&options.environment);
    environment.remove(APP_SECRET);
    let launch = opencode::Launch {
        guarded: false,
        program: duty.launch.program.clone(),
        args: [duty.launch.entry.clone(), launch::bare(profile), vec![argument.to_owned()]].concat(),
        environment,
        directory: Profile::new(options, duty.launch.profile()).directory,
    };
    run(&launch, limit, stop, &app.core.secrets.masker()).await
}

async fn run(launch: &opencode::Launch, limit: Duration, stop: &CancellationToken, masker: &Masker) -> Ended {
    let (mut process, _, output) = match Process::spawn(launch).await {
        Ok(spawned) => spawned,
        Err(cause) => return Ended::Failed(text!("dsh could not be started: {cause}", "无法启动 dsh：{cause}")),
    };
    let (mut output, mut answer) = (output.take(ANSWER_BYTES), Vec::new());
    let finished = async {
        let _ = output.read_to_end(&mut answer).await;
        let _ = tokio::io::copy(&mut output.into_inner(), &mut tokio::io::sink()).await;
        process.exit().await == ExitStatus::default().to_string()
    };
    let finished = stop.run_until_cancelled(tokio::time::timeout(limit, finished)).await;
    let last_words = process.stop(Duration::ZERO).await;
    match finished {
        None => Ended::Stopped,
        Some(Ok(true)) => Ended::Done(String::from_utf8_lossy(&answer).trim().to_owned()),
        Some(Ok(false)) => Ended::Failed(Text::verbatim(restart::excerpt(&last_words, masker).unwrap_or_default())),
        Some(Err(_)) => Ended::Failed(text!("It was ended after {}.", "已超过 {}，因此被终止。", duration(limit))),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    async fn failure(script: &str, limit: Duration) -> String {
        let launch = opencode::Launch {
            guarded: false,
            program: "/bin/sh".into(),
            args: vec!["-c".into(), script.into()],
            environment: std::env::vars().collect(),
            directory: "/".into(),
        };
        match run(&launch, limit, &CancellationToken::new(), &Masker::new(["a-known-secret".to_owned()])).await {
            Ended::Failed(cause) => cause.en,
            _ => panic!("it did not fail"),
        }
    }

    #[tokio::test]
    async fn a_task_ends_at_its_time_limit() {
        assert_eq!(failure("exec sleep 600", Duration::from_millis(100)).await, "It was ended after 0.1 s.");
    }

    #[tokio::test]
    async fn a_failure_shows_its_error_without_the_stack_or_a_secret() {
        let cause = failure(r"printf 'dsh: AUTH: a-known-secret\n  at boot\n' >&2; exit 1", TIME_LIMIT).await;
        assert!(cause.starts_with("dsh: AUTH") && !cause.contains("known") && !cause.contains("boot"), "{cause}");
    }
}
