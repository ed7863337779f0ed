//! Chat commands: one table gives dispatch, rights and `/help`. None of them waits behind a turn.

mod basic;
mod config;
mod help;
mod parse;
mod passthrough;
mod pickers;
mod session_list;
pub mod sessions;

use std::sync::Arc;

use cards::{Notice, Text, text};
use futures_util::{FutureExt, future::BoxFuture};
pub use parse::{Line, first_word, keyword, parse, parse_text, path_argument, unquote};
pub use session_list::SessionLists;

use crate::{
    access::{self, Caller, Role},
    app::App,
    changes, comments,
    conversation::{Conversation, Request},
    decisions, doctor, files, guardian, handoff,
    routing::Origin,
    worktrees,
};

/// A section of `/help`.
struct Group {
    title: fn() -> Text,
    tables: &'static [&'static [Command]],
}

const GROUPS: &[Group] = &[
    Group {
        title: || text!("Sessions and workspaces", "会话与工作区"),
        tables: &[sessions::COMMANDS, worktrees::COMMANDS, handoff::COMMANDS],
    },
    Group { title: || text!("While it works", "任务进行中"), tables: &[basic::COMMANDS, decisions::COMMANDS] },
    Group { title: || text!("Files", "文件"), tables: &[files::COMMANDS, changes::COMMANDS] },
    Group { title: || text!("This chat's settings", "此对话的设置"), tables: &[config::COMMANDS] },
    Group { title: || text!("People", "成员与权限"), tables: &[access::COMMANDS] },
    Group { title: || text!("The bot", "机器人"), tables: &[doctor::COMMANDS, guardian::COMMANDS, basic::UPKEEP] },
];

impl Group {
    fn commands(&self) -> impl Iterator<Item = &'static Command> {
        self.tables.iter().copied().flatten()
    }
}

pub enum Answer {
    Notice(Notice),
    /// The message became a prompt, so its turn answers and settles it.
    Prompted,
    /// The command has sent its own answer.
    Done,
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

    /// Whether a listing covers other conversations, and what is left of `typed`.
    /// Everyone in a group reads the reply, so there an admin has to ask with `all`.
    fn scope<'a>(&self, typed: &'a str) -> (bool, &'a str) {
        let (word, rest) = parse::first_word(typed);
        let everywhere = self.caller.role >= Role::Admin && (word == "all" || self.request.origin.place.direct);
        (everywhere, if word == "all" { rest } else { typed })
    }

    /// For a command with nothing to wait for.
    pub fn now(self, command: impl FnOnce(Self) -> Outcome) -> BoxFuture<'static, Outcome> {
        std::future::ready(command(self)).boxed()
    }
}

pub fn all() -> impl Iterator<Item = &'static Command> {
    GROUPS.iter().flat_map(Group::commands)
}

fn find(name: &str) -> Option<&'static Command> {
    all().find(|command| command.names.contains(&name))
}

pub fn reply_id(origin: &Origin) -> String {
    format!("command:{}", origin.message)
}

pub async fn run(app: Arc<App>, request: Request, line: Line) {
    let origin = request.origin.clone();
    let notice = match invoke(app.clone(), request, line).await {
        Ok(Answer::Prompted) => return,
        Ok(Answer::Done) => return app.inbox.settle(&origin.message),
        Ok(Answer::Notice(notice)) => notice,
        Err(refusal) => refusal.into(),
    };
    app.delivery.notify(&reply_id(&origin), &origin.reply(), notice);
    app.inbox.settle(&origin.message);
}

async fn invoke(app: Arc<App>, request: Request, Line { name, arguments }: Line) -> Outcome {
    let command = find(&name);
    comments::check_command(&request.origin.place, command.map(|it| it.names[0]))?;
    let (needs, action) =
        command.map_or((Role::Member, "message".into()), |it| (it.needs, format!("/{}", it.names[0])));
    let caller = app.access.authorize(&request.message.sender, &request.origin.place, needs, &action)?;
    let call = Invocation { app, caller, request, arguments };
    match command {
        Some(command) => (command.run)(call).await,
        None => passthrough::run(call, &name).await,
    }
}
