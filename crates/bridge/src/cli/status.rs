//! `dsh-lark-rs status`. It makes no call to Lark.

use std::io;

use cards::{Text, text};
use clap::{ArgMatches, Command};
use futures_util::FutureExt;
use serde_json::json;

use super::{Subcommand, Terminal, home::Home, print, print_json};
use crate::{health::Phase, quota};

pub const COMMAND: Subcommand = Subcommand {
    describe: |terminal| {
        Command::new("status").about(terminal.pick(text!("Show whether the bot is connected", "查看机器人是否已连接")))
    },
    run: |terminal, matches| run(terminal, matches).boxed(),
};

async fn run(terminal: &Terminal, matches: &ArgMatches) -> io::Result<bool> {
    let Home { settings, store, pid, link, .. } = Home::open(&terminal.options).await;
    let (broken, values, state_dir) = (settings.snapshot().broken, settings.get(), &terminal.options.state_dir);
    let calls = match &values.app_id {
        Some(app_id) => quota::usage(&store, app_id, values.monthly_budget).await.ok(),
        None => None,
    };
    store.close().await;
    let well = link.state == Phase::Connected && broken.is_none();
    if matches.get_flag("json") {
        print_json(&json!({
            "link": link, "pid": pid, "appId": values.app_id, "workspace": values.workspace, "pace": values.pace,
            "calls": calls, "settingsProblem": broken, "stateDir": state_dir,
        }))?;
        return Ok(well);
    }
    let fields = [
        (text!("Connection", "连接"), Some(link.text)),
        (text!("Process", "进程"), pid.map(|pid| Text::verbatim(pid.to_string()))),
        (text!("Settings", "设置"), broken),
        (text!("App", "应用"), values.app_id.as_ref().map(Text::verbatim)),
        (text!("Workspace", "工作区"), values.workspace.as_ref().map(|path| Text::verbatim(path.to_string_lossy()))),
        (text!("Pace", "节奏"), Some(Text::verbatim(values.pace.to_string()))),
        (text!("API calls", "API 调用"), calls.map(|calls| calls.describe())),
        (text!("State", "数据目录"), Some(Text::verbatim(state_dir.to_string_lossy()))),
    ];
    for (name, value) in fields {
        value.map(|value| print(&terminal.pick(text!("{}: {}", "{}：{}", name, value)))).transpose()?;
    }
    Ok(well)
}
