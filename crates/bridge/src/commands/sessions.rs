//! Commands that choose the session and its directory.

use std::path::Path;

use cards::{ButtonStyle, Notice, Text, Tone, text};
use futures_util::FutureExt;

pub use super::pickers::BUTTONS;
use super::{
    Command, Invocation, Outcome, basic,
    parse::{first_word, unquote},
    path_argument, session_list,
};
use crate::{
    access::Role,
    sessions::{Halt, Switch, Switched},
};

pub const COMMANDS: &[Command] = &[
    Command {
        names: &["new", "reset", "clear"],
        usage: "[message]",
        needs: Role::Member,
        help: || text!("Start a new session", "开始新会话"),
        run: |call| new(call).boxed(),
    },
    Command {
        names: &["resume", "sessions"],
        usage: "[all] [words] | number | id",
        needs: Role::Member,
        help: || text!("Find an earlier session, or join one in dsh", "恢复以前的会话，或加入 dsh 中的会话"),
        run: |call| resume(call).boxed(),
    },
    Command {
        names: &["fork"],
        usage: "",
        needs: Role::Member,
        help: || text!("Go on in a copy of this session", "复制当前会话并在副本中继续"),
        run: |call| fork(call).boxed(),
    },
    Command {
        names: &["cd"],
        usage: "<path>",
        needs: Role::Admin,
        help: || text!("Work in another directory", "切换工作目录"),
        run: |call| cd(call).boxed(),
    },
    Command {
        names: &["ws"],
        usage: "[save|use|remove <name>]",
        needs: Role::Admin,
        help: || text!("Keep directories under a name", "管理已保存的工作区"),
        run: |call| ws(call).boxed(),
    },
];

impl Invocation {
    /// Takes a leading `--force` off the arguments. Phones make one long dash of the two.
    pub fn take_force(&mut self) -> bool {
        let (word, rest) = first_word(&self.arguments);
        let force = word.starts_with(['-', '–', '—']) && word.trim_start_matches(['-', '–', '—']) == "force";
        if force {
            self.arguments = rest.to_owned();
        }
        force
    }

    pub fn switch(&self, force: bool) -> Switch<'_> {
        Switch { app: &self.app, caller: &self.caller, origin: &self.request.origin, force }
    }

    /// Says where the conversation is now, or asks to confirm `/{command} {arguments}`.
    pub fn report_switch(
        &self,
        outcome: Result<Switched, Halt>,
        title: Text,
        command: &str,
        arguments: &str,
    ) -> Outcome {
        match outcome {
            Ok(Switched { session, cut_short }) => {
                let workspace = self.app.sessions.workspace(&self.request.origin.place);
                let session = session.map_or_else(
                    || text!("Your next message starts a new session.", "你的下一条消息将开始新会话。"),
                    |entry| entry.label(&self.app),
                );
                let mut notice = Notice::titled(Tone::Success, title).line(session);
                if !self.request.origin.place.is_comment() {
                    notice = notice.aside(shown(&workspace));
                }
                Ok(cut_short.into_iter().fold(notice, Notice::line).into())
            }
            Err(Halt::Refused(reason)) => Err(reason),
            Err(Halt::Unconfirmed(cost)) => {
                let line = format!("/{command} --force {arguments}");
                let line = line.trim_end();
                Ok(Notice::titled(Tone::Warning, text!("Not switched yet", "尚未切换"))
                    .line(cost)
                    .buttons([self.button(text!("Switch anyway", "仍要切换"), line).styled(ButtonStyle::Danger)])
                    .aside(text!("Or send: {line}", "也可以发送：{line}"))
                    .into())
            }
        }
    }
}

pub(super) fn shown(path: &Path) -> Text {
    Text::verbatim(path.display().to_string())
}

async fn new(mut call: Invocation) -> Outcome {
    let force = call.take_force();
    let outcome = call.switch(force).start_over().await;
    if call.arguments.is_empty() {
        return call.report_switch(outcome, text!("Fresh start", "重新开始"), "new", "");
    }
    match outcome {
        Ok(_) => basic::steer(call),
        // A button can't send the message along.
        Err(Halt::Unconfirmed(cost)) => Err(text!(
            "{}\nTo go ahead, send it again after /new --force.",
            "{}\n如要继续，请以 /new --force 开头重新发送。",
            cost
        )),
        Err(Halt::Refused(reason)) => Err(reason),
    }
}

async fn fork(mut call: Invocation) -> Outcome {
    let force = call.take_force();
    let outcome = call.switch(force).fork(&call.app.sessions.workspace(&call.request.origin.place)).await;
    call.report_switch(
        outcome,
        text!("Forked. /resume has the original", "已创建分支，可用 /resume 回到原会话"),
        "fork",
        "",
    )
}

async fn cd(mut call: Invocation) -> Outcome {
    let (force, here) = (call.take_force(), call.app.sessions.workspace(&call.request.origin.place));
    if call.arguments.is_empty() {
        return Ok(workspaces(&call).into());
    }
    go_to(&call, force, &path_argument(&call.arguments, &here, &call.app.core.options.home_dir)).await
}

async fn go_to(call: &Invocation, force: bool, directory: &Path) -> Outcome {
    let outcome = call.switch(force).change_directory(directory).await;
    let title = match &outcome {
        Ok(Switched { session: Some(_), .. }) => text!("Back in this workspace's session", "已回到此工作区的会话"),
        _ => text!("Workspace changed", "已切换工作区"),
    };
    call.report_switch(outcome, title, "cd", &directory.display().to_string())
}

async fn ws(call: Invocation) -> Outcome {
    let (sessions, (verb, name)) = (&call.app.sessions, first_word(&call.arguments));
    let name = unquote(name).to_lowercase();
    match verb.as_str() {
        "" | "list" | "ls" => Ok(workspaces(&call).into()),
        "use" => go_to(&call, false, &sessions.workspaces.get(&name)?).await,
        "save" => {
            let here = sessions.usable(&sessions.workspace(&call.request.origin.place))?;
            let replaced = sessions.workspaces.save(&name, here.clone())?.filter(|old| *old != here);
            let notice = Notice::from(text!("Saved as “{name}”.", "已保存为“{name}”。")).aside(shown(&here));
            Ok(replaced
                .iter()
                .map(|old| text!("It was {}.", "原先是 {}。", shown(old)))
                .fold(notice, Notice::aside)
                .into())
        }
        "remove" | "rm" => {
            sessions.workspaces.remove(&name)?;
            Ok(text!("Removed the name “{name}”. Its files stay.", "已移除名称“{name}”，文件不受影响。").into())
        }
        _ => Err(text!(
            "Send /ws, or /ws save, use or remove with a name.",
            "请发送 /ws，或在 /ws save、use、remove 后加上名称。"
        )),
    }
}

fn workspaces(call: &Invocation) -> Notice {
    let (here, saved) = (call.app.sessions.workspace(&call.request.origin.place), call.app.sessions.workspaces.all());
    let mut notice =
        Notice::titled(Tone::Info, text!("Workspaces", "工作区")).line(text!("Now in {}", "当前位于 {}", shown(&here)));
    for (name, path) in &saved {
        notice = notice.field(Text::verbatim(name), shown(path));
    }
    if !saved.is_empty() {
        let offer =
            |(name, path): (&String, _)| call.choice(Text::verbatim(name), &format!("/ws use {name}"), path == &here);
        notice = notice.buttons(saved.iter().map(offer));
    }
    notice.aside(text!(
        "/cd <path> changes directory. /ws save <name> keeps this one.",
        "/cd <路径> 切换目录，/ws save <名称> 保存当前目录。"
    ))
}

async fn resume(mut call: Invocation) -> Outcome {
    let force = call.take_force();
    let typed = unquote(&call.arguments);
    let id = if let Some(number) = session_list::number(typed) {
        let Some(id) = call.app.session_lists.shown_under(number, &call.request).await else {
            let again =
                text!("Nothing was resumed. Choose a number from this list.", "未恢复任何会话。请从此列表中选择序号。");
            return Ok(session_list::show(&call, "", Some(again)).await);
        };
        id
    } else {
        match &call.app.sessions.catalog.find(|entry| entry.is_called(typed))[..] {
            [entry] => entry.id.clone(),
            _ => return Ok(session_list::show(&call, &typed.to_lowercase(), None).await),
        }
    };
    let outcome = call.switch(force).resume(&id).await;
    call.report_switch(outcome, text!("Session resumed", "已恢复会话"), "resume", &id)
}
