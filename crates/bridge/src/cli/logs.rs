//! `dsh-lark-rs logs`

use std::{
    fmt::Write,
    fs::{self, File},
    io::{self, Read, Seek},
    path::Path,
    time::Duration,
};

use cards::text;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use futures_util::FutureExt;
use serde_json::{Map, Value};

use super::{Subcommand, Terminal, print};
use crate::{health::report, logging};

const LOOK_EVERY: Duration = Duration::from_millis(200);

pub const COMMAND: Subcommand = Subcommand {
    describe: |terminal| {
        let follow = Arg::new("follow").short('f').long("follow").action(ArgAction::SetTrue);
        let lines = Arg::new("lines").short('n').long("lines").value_parser(value_parser!(usize)).default_value("100");
        Command::new("logs")
            .about(terminal.pick(text!("Show the end of the log", "查看最近的日志")))
            .arg(follow.help(terminal.pick(text!("Keep showing new lines", "持续显示新的日志"))))
            .arg(lines.help(terminal.pick(text!("How many lines", "显示的行数"))))
    },
    run: |terminal, matches| run(terminal, matches).boxed(),
};

async fn run(terminal: &Terminal, matches: &ArgMatches) -> io::Result<bool> {
    let [newest, older @ ..] = &logging::files(&terminal.options.state_dir);
    let show = |line: &str| if matches.get_flag("json") { print(line) } else { print(&readable(line)) };
    let mut past = String::new();
    for path in older.iter().rev() {
        past += &Tail::default().news(path)?;
    }
    let mut tail = Tail::default();
    past += &tail.news(newest)?;
    if past.is_empty() {
        let path = newest.display();
        report(&terminal.pick(text!("nothing has been logged in {path} yet.", "{path} 中还没有日志。")));
    }
    let earlier = past.lines().count().saturating_sub(matches.get_one("lines").copied().unwrap_or_default());
    past.lines().skip(earlier).try_for_each(show)?;
    while matches.get_flag("follow") {
        tokio::time::sleep(LOOK_EVERY).await;
        tail.news(newest)?.lines().try_for_each(show)?;
    }
    Ok(true)
}

#[derive(Default)]
struct Tail {
    file: Option<File>,
    unfinished: Vec<u8>,
}

impl Tail {
    /// The whole lines that came since the last call, also across a rotation.
    fn news(&mut self, path: &Path) -> io::Result<String> {
        if let Some(file) = &mut self.file {
            let rotated = fs::metadata(path).map_or(0, |now| now.len()) < file.stream_position()?;
            file.read_to_end(&mut self.unfinished)?;
            self.file.take_if(|_| rotated);
        }
        if self.file.is_none() {
            match File::open(path) {
                Ok(file) => drop(self.file.insert(file).read_to_end(&mut self.unfinished)?),
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                Err(cause) => return Err(io::Error::other(format!("{}: {cause}", path.display()))),
            }
        }
        let whole = self.unfinished.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        Ok(String::from_utf8_lossy(self.unfinished.drain(..whole).as_slice()).into_owned())
    }
}

/// Control characters stay out of the terminal, since an error may quote anyone.
fn readable(line: &str) -> String {
    let shown = serde_json::from_str::<Map<String, Value>>(line).map(|mut fields| {
        let head = ["time", "level", "source", "message"].map(|name| fields.remove(name).unwrap_or_default());
        let [time, level, _, message] = head.each_ref().map(|value| value.as_str().unwrap_or_default());
        fields.iter().fold(format!("{time} {level:5} {message}"), |mut shown, (name, value)| {
            let _ = write!(shown, " {name}={value}");
            shown
        })
    });
    shown.as_deref().unwrap_or(line).replace(char::is_control, " ")
}
