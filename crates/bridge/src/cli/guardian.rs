//! `dsh-lark-rs guardian`

use std::io;

use cards::{Text, text};
use clap::{Arg, ArgMatches, Command};
use futures_util::FutureExt;

use super::{Subcommand, Terminal, print, print_json};
use crate::guardian::{self, service};

pub const COMMAND: Subcommand = Subcommand { describe, run: |terminal, matches| run(terminal, matches).boxed() };

fn describe(terminal: &Terminal) -> Command {
    let command = |name, about: Text| Command::new(name).about(terminal.pick(about));
    let name = |name: &str| guardian::is_profile_name(name).then(|| name.to_owned()).ok_or("not a profile's name");
    let profile = Arg::new("profile").long("profile").value_parser(name).help(terminal.pick(text!(
        "The profile to restart and mend. By default, the one that ran last",
        "要重启和修复的配置，默认为最近运行的那个"
    )));
    command("guardian", text!("Answer in the chat while dsh is down", "在 dsh 未运行时代为应答"))
        .subcommand_required(true)
        .subcommands([
            command("run", text!("Run the guardian in the foreground", "在前台运行守护进程")).arg(&profile),
            command("install", text!("Run it as a service of this user", "安装为当前用户的服务")).arg(&profile),
            command("uninstall", text!("Stop and remove the service", "停止并移除该服务")),
            command("status", text!("Show whether it is installed and running", "查看是否已安装、是否在运行")),
        ])
}

async fn run(terminal: &Terminal, matches: &ArgMatches) -> io::Result<bool> {
    let (options, Some((name, matches))) = (&terminal.options, matches.subcommand()) else { return Ok(false) };
    let profile = || matches.get_one::<String>("profile").map(String::as_str);
    let changed = match name {
        "run" => match guardian::run(options, profile()).await? {},
        "install" => service::set_up(options, profile()).await.map(|()| Some(text!("installed", "已安装"))),
        "uninstall" => service::take_down(options).await.map(|()| Some(text!("removed", "已移除"))),
        _ => Ok(None),
    };
    let (changed, status) = (changed.map_err(|why| io::Error::other(terminal.pick(why)))?, service::status(options));
    let well = changed.is_some() || status.running;
    if matches.get_flag("json") {
        print_json(&status)?;
    } else {
        print(&terminal.pick(text!("Guardian: {}", "守护进程：{}", changed.as_ref().unwrap_or(&status.text))))?;
    }
    Ok(well)
}
