//! Chat commands: one table gives dispatch, rights and `/help`. None of them waits behind a turn.

mod basic;
mod parse;
pub mod sessions;

use std::sync::Arc;

use cards::{Notice, Text, text};
use futures_util::{FutureExt, future::BoxFuture};
pub use parse::{Line, parse, path_argument};

use crate::{
    access::{self, Caller, Role},
    app::App,
    conversation::{Conversation, Request},
    decisions, doctor, files,
};

const TABLES: &[&[Command]] =
    &[basic::COMMANDS, sessions::COMMANDS, files::COMMANDS, decisions::COMMANDS, access::COMMANDS, doctor::COMMANDS];

pub enum Answer {
    Notice(Notice),
    /// The message became a prompt, so its turn answers and settles it.
    Prompted,
}

/// An error is the reason for a refusal.
pub type Outcome = Result<Answer, Text>;

impl<T: Into<Notice>> From<T> for Answer {
    fn from(notice: T) -> Self {
        Self::Notice(notice.into())
    }
}

pub struct Command {
    /// Its name, then its aliases.
    pub names: &'static [&'static str],
    pub usage: &'static str,
    pub needs: Role,
    pub help: fn() -> Text,
    pub run: fn(Invocation) -> BoxFuture<'static, Outcome>,
}

pub struct Invocation {
    pub app: Arc<App>,
    pub caller: Caller,
    pub request: Request,
    pub arguments: String,
}

impl Invocation {
    pub fn conversation(&self) -> Conversation {
        self.app.conversation(&self.request.origin.place)
    }

    /// For a command with nothing to wait for.
    pub fn now(self, command: impl FnOnce(Self) -> Outcome) -> BoxFuture<'static, Outcome> {
        std::future::ready(command(self)).boxed()
    }
}

pub fn all() -> impl Iterator<Item = &'static Command> {
    TABLES.iter().copied().flatten()
}

pub async fn run(app: Arc<App>, request: Request, line: Line) {
    let origin = request.origin.clone();
    let notice = match invoke(app.clone(), request, line).await {
        Ok(Answer::Prompted) => return,
        Ok(Answer::Notice(notice)) => notice,
        Err(refusal) => refusal.into(),
    };
    app.delivery.notify(&format!("command:{}", origin.message), &origin.reply(), notice);
    app.inbox.settle(&origin.message);
}

async fn invoke(app: Arc<App>, request: Request, Line { name, arguments }: Line) -> Outcome {
    let command = all().find(|command| command.names.contains(&name.as_str())).ok_or_else(|| unknown(&name))?;
    let action = format!("/{}", command.names[0]);
    let caller = app.access.authorize(&request.message.sender, &request.origin.place, command.needs, &action)?;
    (command.run)(Invocation { app, caller, request, arguments }).await
}

fn unknown(name: &str) -> Text {
    let distance = |known: &&&str| strsim::damerau_levenshtein(name, known);
    match all().flat_map(|command| command.names).min_by_key(distance).filter(|nearest| distance(nearest) <= 2) {
        Some(nearest) => {
            text!("There is no /{name}. Did you mean /{nearest}?", "没有 /{name} 这个命令。你是想用 /{nearest} 吗？")
        }
        None => {
            text!("There is no /{name}. /help lists the commands.", "没有 /{name} 这个命令。发送 /help 查看全部命令。")
        }
    }
}
