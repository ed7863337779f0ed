//! The command line. It works whether or not dsh runs, and only `guardian` changes anything.

mod doctor;
mod guardian;
mod home;
mod logs;
mod status;

use std::io::{self, Write};

use cards::{Text, text};
use clap::{Arg, ArgAction, ArgMatches, Command};
use futures_util::future::BoxFuture;
pub(crate) use home::without_dsh;
use serde::Serialize;

use crate::Options;

const SUBCOMMANDS: &[Subcommand] = &[doctor::COMMAND, status::COMMAND, logs::COMMAND, guardian::COMMAND];

const TROUBLE: u8 = 1;
const MISUSE: u8 = 2;

struct Subcommand {
    describe: fn(&Terminal) -> Command,
    /// Tells whether all is well.
    run: for<'a> fn(&'a Terminal, &'a ArgMatches) -> BoxFuture<'a, io::Result<bool>>,
}

struct Terminal {
    options: Options,
    chinese: bool,
}

impl Terminal {
    fn pick(&self, text: Text) -> String {
        if self.chinese { text.zh } else { text.en }
    }
}

/// `println!` panics on a closed pipe.
fn print(line: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{line}")
}

fn print_json(value: &impl Serialize) -> io::Result<()> {
    print(&serde_json::to_string_pretty(value)?)
}

/// Gives the exit code.
pub async fn run(options: Options, arguments: Vec<String>) -> u8 {
    let locale = ["LC_ALL", "LC_MESSAGES", "LANG"].into_iter().find_map(|name| options.environment.get(name));
    let terminal = Terminal { chinese: locale.is_some_and(|locale| locale.starts_with("zh")), options };
    let matches = match command(&terminal).try_get_matches_from(arguments) {
        Ok(matches) => matches,
        Err(error) => {
            let _ = error.print();
            return if error.use_stderr() { MISUSE } else { 0 };
        }
    };
    let chosen = SUBCOMMANDS.iter().find_map(|subcommand| {
        Some((subcommand.run, matches.subcommand_matches((subcommand.describe)(&terminal).get_name())?))
    });
    let Some((run, matches)) = chosen else { return MISUSE };
    match run(&terminal, matches).await {
        Ok(true) => 0,
        // The reader has had enough, as `head` does.
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => 0,
        Ok(false) => TROUBLE,
        Err(cause) => {
            crate::health::report(&cause.to_string());
            TROUBLE
        }
    }
}

fn command(terminal: &Terminal) -> Command {
    let json = Arg::new("json").long("json").global(true).action(ArgAction::SetTrue);
    Command::new("dsh-lark-rs")
        .bin_name("dsh-lark-rs")
        .no_binary_name(true)
        .version(env!("CARGO_PKG_VERSION"))
        .about(terminal.pick(text!("Looks after dsh's link to Feishu / Lark", "查看和诊断 dsh 与飞书的连接")))
        .after_help(terminal.pick(text!(
            "Run it with the same DSH_HOME and DSH_LARK_* variables as dsh.\nExit codes: 0 all is well, 1 something is wrong, 2 wrong usage.",
            "请使用与 dsh 相同的 DSH_HOME 和 DSH_LARK_* 环境变量。\n退出码：0 正常，1 有问题，2 用法错误。"
        )))
        .arg(json.help(terminal.pick(text!("Print JSON", "输出 JSON"))))
        .subcommands(SUBCOMMANDS.iter().map(|subcommand| (subcommand.describe)(terminal)))
        .subcommand_required(true)
        .arg_required_else_help(true)
}
