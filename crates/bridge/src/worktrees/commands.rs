//! `/worktree new`, `list`, `merge` and `remove`.

use std::path::PathBuf;

use cards::{ButtonStyle, Notice, Text, Tone, clip, text};
use futures_util::FutureExt;
use workspace::git::{Merged, Worktree};

use crate::{
    access::Role,
    audit::{self, Entry},
    changes::{explain, listed},
    commands::{Answer, Command, Invocation, Outcome, first_word},
    sessions::Halt,
};

pub const COMMANDS: &[Command] = &[Command {
    names: &["worktree"],
    usage: "[list|new|merge|remove] [name]",
    needs: Role::Admin,
    help: || text!("Work on a branch in a directory of its own", "在独立的目录和分支中工作"),
    run: |call| run(call).boxed(),
}];

async fn run(mut call: Invocation) -> Outcome {
    let force = call.take_force();
    let (verb, name) = first_word(&call.arguments);
    match verb.as_str() {
        "" | "list" | "ls" => list(&call),
        "new" => new(&call, name, force).await,
        "merge" => merge(&call, &named(&call, name)?).await,
        "remove" | "rm" => remove(&call, &named(&call, name)?, force).await,
        _ => Err(text!(
            "Send /worktree with list, new, merge or remove.",
            "请在 /worktree 后加上 list、new、merge 或 remove。"
        )),
    }
}

fn here(call: &Invocation) -> PathBuf {
    call.app.sessions.workspace(&call.request.origin.place)
}

/// Without a name, the one that the conversation is in.
fn named(call: &Invocation, name: &str) -> Result<Worktree, Text> {
    let (worktrees, here) = (&call.app.worktrees, here(call));
    if name.is_empty() {
        return worktrees.around(&here).ok_or_else(|| {
            text!(
                "This conversation is not in a worktree. Name one from /worktree list.",
                "此对话不在工作树中。请写上 /worktree list 中的一个名称。"
            )
        });
    }
    let (found, name) =
        (worktrees.of(&worktrees.origin(&here)?).into_iter().find(|it| it.name == name), clip(name, 40));
    found.ok_or_else(|| {
        text!("There is no worktree “{name}”. See /worktree list.", "没有名为“{name}”的工作树，请查看 /worktree list。")
    })
}

fn record(call: &Invocation, action: &str, worktree: &Worktree) {
    let entry = Entry::new(&call.caller.id, action).about(worktree.top.to_string_lossy());
    audit::record(&call.app.core, entry.at(&call.request.origin.place));
}

fn list(call: &Invocation) -> Outcome {
    let (worktrees, here) = (&call.app.worktrees, here(call));
    let all = worktrees.of(&worktrees.origin(&here)?);
    let mut notice = Notice::titled(Tone::Info, text!("Worktrees", "工作树"));
    if all.is_empty() {
        notice = notice.line(text!("This repository has none.", "此仓库还没有工作树。"));
    }
    for worktree in all {
        let current = here.starts_with(&worktree.top).then(|| text!("this conversation", "当前对话"));
        let names = [&worktree.name, &worktree.branch()].map(Text::verbatim).into_iter().chain(current);
        notice = notice.line(Text::join(names, " · ")).aside(Text::verbatim(worktree.directory().to_string_lossy()));
    }
    let hint = text!(
        "/worktree new [name] moves this conversation into a new one.",
        "/worktree new [名称] 可将此对话移入新的工作树。"
    );
    Ok(notice.aside(hint).into())
}

async fn new(call: &Invocation, name: &str, force: bool) -> Outcome {
    let (app, place) = (&call.app, &call.request.origin.place);
    let generated = format!("task-{:04x}", uuid::Uuid::new_v4().as_u128() & 0xffff);
    let name = if name.is_empty() { &generated } else { name };
    let worktree = app.worktrees.create(app.worktrees.origin(&here(call))?, name).await?;
    let (switch, directory, branch) = (call.switch(force), worktree.directory(), worktree.branch());
    let has_history = app.sessions.entry_at(place).is_some_and(|entry| entry.title.is_some());
    let outcome = if has_history { switch.fork(&directory).await } else { switch.change_directory(&directory).await };
    if outcome.is_ok() {
        record(call, "create worktree", &worktree);
        let news = format!(
            "you now work in a git worktree, {}, on the branch {branch}. It starts from the last commit, so uncommitted \
             changes are not in it. Use no path in the earlier directory, and do not commit: the user's merge does that",
            directory.display()
        );
        app.changes.news.tell(app.sessions.session_at(place), news);
    } else {
        app.worktrees.remove(&worktree).await?;
    }
    let (is_made, title) = (outcome.is_ok(), text!("Now on the branch {branch}", "已切换到分支 {branch}"));
    match call.report_switch(outcome, title, "worktree", &format!("new {name}"))? {
        Answer::Notice(notice) if is_made => Ok(notice
            .aside(text!(
                "It starts from the last commit, without uncommitted or ignored files. /worktree merge brings the work back.",
                "它基于最近一次提交，不含未提交和被忽略的文件。完成后用 /worktree merge 合并回去。"
            ))
            .into()),
        answer => Ok(answer),
    }
}

async fn merge(call: &Invocation, worktree: &Worktree) -> Outcome {
    let (app, name) = (&call.app, &worktree.name);
    let Merged { into, files } = app.worktrees.merge(app, worktree, &format!("Work on {name}")).await?;
    record(call, "merge worktree", worktree);
    let notice = if files.is_empty() {
        Notice::from(text!("{into} has all the work of {name} already.", "{into} 已包含 {name} 的全部改动。"))
    } else {
        Notice::titled(Tone::Success, text!("Merged {name} into {into}", "已将 {name} 合并到 {into}"))
            .line(listed(&files))
    };
    let remove = call.button(text!("Remove the worktree", "移除工作树"), &format!("/worktree remove {name}"));
    Ok(notice.buttons([remove]).into())
}

async fn remove(call: &Invocation, worktree: &Worktree, force: bool) -> Outcome {
    let (app, name) = (&call.app, &worktree.name);
    let _own = app.changes.reserve(&worktree.top, &worktree.top).await?;
    if !force {
        let cost = match worktree.has_unmerged_work(&app.worktrees.scratch()).await {
            Ok(false) => None,
            Ok(true) => Some(text!(
                "It has work that is not merged, which would be lost.",
                "其中有尚未合并的改动，移除后将会丢失。"
            )),
            Err(error) => {
                Some(text!("It may have work that is not merged. {}", "其中可能有尚未合并的改动。{}", explain(&error)))
            }
        };
        if let Some(cost) = cost {
            return Ok(confirmation(call, name, cost).into());
        }
    }
    let branch = worktree.branch();
    let mut notice = Notice::titled(Tone::Success, text!("Removed {name}", "已移除 {name}")).line(text!(
        "The worktree's directory and the branch {branch} are deleted.",
        "已删除该工作树的目录和分支 {branch}。"
    ));
    if here(call).starts_with(&worktree.top) {
        match call.switch(force).change_directory(&worktree.origin.directory).await {
            Ok(switched) => notice = switched.cut_short.into_iter().fold(notice, Notice::line),
            Err(Halt::Refused(reason)) => return Err(reason),
            Err(Halt::Unconfirmed(cost)) => return Ok(confirmation(call, name, cost).into()),
        }
        let checkout = worktree.origin.directory.display();
        notice = notice.line(text!("This conversation is back in {checkout}.", "此对话已回到 {checkout}。"));
    }
    app.worktrees.remove(worktree).await?;
    record(call, "remove worktree", worktree);
    Ok(notice.into())
}

fn confirmation(call: &Invocation, name: &str, cost: Text) -> Notice {
    let line = format!("/worktree --force remove {name}");
    Notice::titled(Tone::Warning, text!("Remove {name}?", "移除 {name}？"))
        .line(cost)
        .buttons([call.button(text!("Discard", "丢弃"), &line).styled(ButtonStyle::Danger)])
        .aside(text!("Or send: {line}", "也可以发送：{line}"))
}
