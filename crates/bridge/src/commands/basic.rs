//! Commands about the work in this conversation.

use cards::{Notice, Text, Tone, duration, text};
use futures_util::FutureExt;

use super::{Answer, Command, Invocation, Outcome, config, help, passthrough, sessions::shown};
use crate::{
    access::Role,
    conversation::Overview,
    endings, files, quota,
    routing::Place,
    sessions::{Activity, Entry, conversations},
};

const MOST_LISTED: usize = 12;

pub const COMMANDS: &[Command] = &[
    Command {
        names: &["stop", "cancel"],
        usage: "",
        needs: Role::Member,
        help: || text!("Stop the running turn", "停止当前这一轮"),
        run: |call| stop(call).boxed(),
    },
    Command {
        names: &["steer"],
        usage: "<text>",
        needs: Role::Member,
        help: || text!("Add to the running turn", "向当前这一轮补充内容"),
        run: |call| call.now(steer),
    },
    Command {
        names: &["status"],
        usage: "",
        needs: Role::Member,
        help: || text!("Show this conversation and the connection", "查看当前会话和连接状态"),
        run: |call| status(call).boxed(),
    },
    Command {
        names: &["ps"],
        usage: "[all]",
        needs: Role::Member,
        help: || text!("Show running turns and background jobs", "查看进行中的任务和后台任务"),
        run: |call| ps(call).boxed(),
    },
];

pub const UPKEEP: &[Command] = &[
    Command {
        names: &["reconnect"],
        usage: "",
        needs: Role::Admin,
        help: || text!("Open the connection to Lark afresh", "重新连接飞书"),
        run: |call| {
            call.app.core.reconnect.notify_one();
            call.now(|_| {
                Ok(text!("Reconnecting. Running turns carry on.", "正在重新连接，进行中的任务不受影响。").into())
            })
        },
    },
    Command {
        names: &["help"],
        usage: "",
        needs: Role::Member,
        help: || text!("List the commands", "查看命令列表"),
        run: |call| help::help(call).boxed(),
    },
];

async fn stop(call: Invocation) -> Outcome {
    let conversation = call.conversation();
    let held = files::stop_waiting(&call.app, &call.caller, &conversation.place);
    let (was_busy, turn) = (conversation.overview().busy, conversation.stop(&call.caller, None));
    let others: Vec<_> = passthrough::stop(&call).await.into_iter().chain(held).collect();
    let (Ok(turn) | Err(turn)) = turn;
    let turn = (was_busy || others.is_empty()).then_some(turn);
    Ok(turn.into_iter().chain(others).fold(Notice::default(), Notice::line).into())
}

pub(super) fn steer(mut call: Invocation) -> Outcome {
    if call.arguments.is_empty() {
        return Err(text!("Say what to add: /steer use tabs", "请写上要补充的内容，例如：/steer 用制表符缩进"));
    }
    call.request.body.text = std::mem::take(&mut call.arguments);
    call.conversation().steer(&call.caller, call.request)?;
    Ok(Answer::Prompted)
}

fn doing(overview: &Overview) -> Text {
    match &overview.turn {
        Some(turn) => Text::join(std::iter::once(turn.status.clone()).chain(turn.elapsed.map(duration)), " · "),
        None if overview.busy => text!("Busy with a turn typed in dsh", "正在处理 dsh 界面中发起的任务"),
        None => text!("Idle", "空闲"),
    }
}

async fn status(call: Invocation) -> Outcome {
    let (app, place) = (&call.app, &call.request.origin.place);
    let overview = call.conversation().overview();
    let joined = call.conversation().joined().map(|_| text!("joined with dsh", "已与 dsh 同步"));
    let describe =
        |it: Entry| Text::join([it.label(app), Text::verbatim(it.short_id())].into_iter().chain(joined), " · ");
    let session = app.sessions.entry_at(place).map(describe);
    let workspace = app.sessions.workspace(place);
    let notice = Notice::titled(Tone::Info, text!("Status", "状态"))
        .field(text!("Now", "当前"), doing(&overview))
        .field(text!("Queued", "排队"), Text::verbatim(overview.waiting.to_string()))
        .field(text!("Workspace", "工作区"), shown(&workspace));
    let worktree = app.worktrees.describe(&workspace).into_iter();
    Ok(worktree
        .fold(notice, |notice, worktree| notice.field(text!("Worktree", "工作树"), worktree))
        .field(text!("Session", "会话"), session.unwrap_or_else(|| text!("none yet", "尚未开始")))
        .field(text!("Model", "模型"), config::model_name(&call).await)
        .field(text!("Pace", "节奏"), config::pace_name(app.sessions.pace(place).min(app.quota.ceiling())))
        .field(text!("API calls", "API 调用"), quota::describe(app))
        .field(text!("Connection", "连接"), app.core.health.link().describe())
        .into())
}

async fn ps(call: Invocation) -> Outcome {
    let (here, (everywhere, _)) = (&call.request.origin.place, call.scope(&call.arguments));
    let may_see = |activity: &Activity| {
        let turn = activity.overview.as_ref().and_then(|overview| overview.turn.as_ref());
        let own_turn = turn.is_some_and(|turn| turn.speakers.contains(&call.caller.id));
        everywhere || activity.record.origin.place == *here || (here.direct && own_turn)
    };
    let working = conversations(&call.app).await.into_iter().filter(Activity::is_working);
    let (visible, hidden): (Vec<_>, Vec<_>) = working.partition(may_see);
    let mut notice = Notice::titled(Tone::Info, text!("Running now", "正在运行"));
    for Activity { record, session, overview, jobs } in visible.iter().take(MOST_LISTED) {
        let title = session.iter().map(|entry| entry.label(&call.app));
        notice = notice.line(Text::join([whereabouts(&record.origin.place, here)].into_iter().chain(title), " · "));
        if let Some(overview) = overview.as_ref().filter(|overview| overview.busy) {
            notice = notice.field(text!("Turn", "当前"), doing(overview));
            if overview.waiting > 0 {
                notice = notice.field(text!("Queued", "排队"), Text::verbatim(overview.waiting.to_string()));
            }
        }
        notice = jobs.iter().fold(notice, |notice, job| notice.field(text!("Background", "后台"), Text::verbatim(job)));
        let delegated = record.session.iter().flat_map(|session| call.app.core.delegations.in_background(&session.id));
        notice = delegated.take(MOST_LISTED).fold(notice, Notice::aside);
    }
    let (more, elsewhere) = (visible.len().saturating_sub(MOST_LISTED), hidden.len());
    if visible.is_empty() {
        notice = notice.line(endings::nothing_running());
    } else if more > 0 {
        notice = notice.aside(text!("And {more} more.", "另有 {more} 个。"));
    }
    if elsewhere > 0 && call.caller.role >= Role::Admin {
        notice = notice.aside(text!(
            "Other chats at work: {elsewhere}. /ps all shows them to everyone here.",
            "另有 {elsewhere} 个对话在工作。/ps all 会向这里的所有人显示它们。"
        ));
    }
    Ok(notice.into())
}

fn whereabouts(place: &Place, here: &Place) -> Text {
    match place {
        _ if place == here => text!("Here", "此对话"),
        _ if place.is_comment() => text!("A comment on a document", "文档评论"),
        Place { direct: true, .. } => text!("A direct chat", "单聊"),
        Place { thread: Some(_), .. } => text!("A topic", "话题"),
        _ => text!("A group", "群聊"),
    }
}
