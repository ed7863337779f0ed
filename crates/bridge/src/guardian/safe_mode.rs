//! `/safemode`: mending a profile that does not boot, with a model or without one.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use cards::{Notice, Text, Tone, duration, text};
use tokio_util::sync::CancellationToken;

use super::{
    chat,
    duty::Duty,
    profile::Profile,
    restart,
    safe_task::{self, Ended},
};
use crate::{
    access::Role,
    app::App,
    audit::{self, Entry},
    commands::{first_word, unquote},
    endings,
    routing::{Origin, Place},
};

const CHECK_WITHIN: Duration = Duration::from_mins(1);

pub struct SafeMode {
    /// Only here are an admin's messages tasks.
    pub place: Place,
    /// The safe profile's name.
    pub profile: String,
    /// What was asked and answered, oldest first.
    pub exchanges: VecDeque<(String, String)>,
    /// The running task's id, and its Stop.
    pub running: Option<(String, CancellationToken)>,
}

pub fn serves(app: &App, duty: &Duty, origin: &Origin) -> bool {
    duty.safe_mode.lock().as_ref().is_some_and(|mode| mode.place == origin.place)
        && app.access.role(&origin.sender, &origin.place) >= Role::Admin
}

pub fn describe(duty: &Duty) -> Text {
    match &*duty.safe_mode.lock() {
        None => text!("off", "未开启"),
        Some(SafeMode { running: None, .. }) => text!("on", "已开启"),
        Some(_) => text!("on, and a task is running", "已开启，有任务正在运行"),
    }
}

/// Stops the running task, or the one with this id.
pub fn stop(duty: Option<&Duty>, task: Option<&str>) -> Text {
    let running = duty.and_then(|duty| duty.safe_mode.lock().as_ref()?.running.clone());
    let Some((_, stop)) = running.filter(|(id, _)| task.is_none_or(|task| task == id)) else {
        return endings::nothing_running();
    };
    stop.cancel();
    text!("Stopped.", "已停止。")
}

pub async fn command(app: &Arc<App>, duty: &Duty, origin: &Origin, arguments: &str) -> Result<Notice, Text> {
    let (profile, (word, rest)) = (Profile::new(&app.core.options, duty.launch.profile()), first_word(arguments));
    match (word.as_str(), unquote(rest)) {
        ("", "") => enter(app, duty, &origin.place, &profile).await,
        ("status", "") => Ok(chat::status(app, duty).await),
        ("plugins", "") => list(&profile),
        ("stop", "") => Ok(stop(Some(duty), None).into()),
        ("exit", "") => {
            stop(Some(duty), None);
            duty.safe_mode.lock().take();
            restart::start(app, duty, origin)
        }
        ("disable" | "enable", plugin) if !plugin.is_empty() => {
            let done = profile.switch(plugin, word == "enable")?;
            let entry = Entry::new(&origin.sender, &format!("{word} plugin"));
            audit::record(&app.core, entry.about(plugin).at(&origin.place));
            Ok(done.into())
        }
        _ => Ok(with_usage(text!("/safemode alone turns safe mode on.", "单独发送 /safemode 可开启安全模式。").into())),
    }
}

fn with_usage(notice: Notice) -> Notice {
    let rows = [
        ("plugins", text!("List the plugins", "列出插件")),
        ("disable <plugin>", text!("Leave one out", "停用插件")),
        ("enable <plugin>", text!("Put it back", "重新启用")),
        ("status", text!("Show the state", "查看状态")),
        ("stop", text!("Stop the task", "停止任务")),
        ("exit", text!("Start the full dsh", "启动完整的 dsh")),
    ];
    rows.into_iter()
        .fold(notice, |notice, (words, what)| notice.field(Text::verbatim(format!("/safemode {words}")), what))
}

fn list(profile: &Profile) -> Result<Notice, Text> {
    let name = &profile.name;
    let notice = Notice::titled(Tone::Info, text!("Plugins of profile {name}", "配置 {name} 的插件"));
    let notice = profile.plugins()?.into_iter().fold(notice, |notice, (plugin, enabled)| {
        let state = if enabled { text!("enabled", "已启用") } else { text!("disabled", "已停用") };
        notice.field(state, Text::verbatim(plugin))
    });
    Ok(notice.aside(text!("/safemode disable <plugin> leaves one out.", "发送 /safemode disable <插件> 可将其停用。")))
}

async fn enter(app: &App, duty: &Duty, place: &Place, broken: &Profile) -> Result<Notice, Text> {
    let safe = broken.make_safe()?;
    let check = safe_task::run_dsh(app, duty, &safe.name, "--dump-config", CHECK_WITHIN, &duty.relieved);
    if let Ended::Failed(cause) = check.await {
        let title = text!("Safe mode cannot start", "无法进入安全模式");
        return Ok(Notice::titled(Tone::Error, title).line(cause).aside(text!(
            "The fault is outside the profile, such as in $DSH_HOME/cordis.patch.yml or a .env file.",
            "问题出在该配置之外，例如 $DSH_HOME/cordis.patch.yml 或某个 .env 文件。"
        )));
    }
    let mut mode = duty.safe_mode.lock();
    let (running, mut exchanges) = mode.take().map(|old| (old.running, (old.place, old.exchanges))).unzip();
    // What was said in one chat is not carried into another.
    let exchanges = exchanges.take_if(|(earlier, _)| earlier == place).map(|(_, said)| said).unwrap_or_default();
    *mode = Some(SafeMode { place: place.clone(), profile: safe.name, exchanges, running: running.flatten() });
    let name = &broken.name;
    Ok(with_usage(Notice::titled(Tone::Info, text!("Safe mode is on", "安全模式已开启")).line(text!(
        "An admin's messages here now go to a dsh without plugins, which works in the directory of profile {name}, for up to {} each.",
        "管理员在这里发送的消息将交给不带插件的 dsh 处理，它在配置 {name} 的目录中工作，每个任务最长 {}。",
        duration(safe_task::TIME_LIMIT)
    ))))
}
