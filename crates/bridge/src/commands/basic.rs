//! Commands about the work in this conversation.

use std::time::Duration;

use cards::{Notice, Text, Tone, duration, text};

use super::{Answer, Command, Invocation, Outcome};
use crate::{access::Role, conversation::Overview};

const LONGEST_IDLE_LIMIT: Duration = Duration::from_hours(24);

pub const COMMANDS: &[Command] = &[
    Command {
        names: &["new", "reset", "clear"],
        usage: "[message]",
        needs: Role::Member,
        help: || text!("Start a new session", "开始新会话"),
        run: |call| call.now(new),
    },
    Command {
        names: &["stop", "cancel"],
        usage: "",
        needs: Role::Member,
        help: || text!("Stop the running turn", "停止当前这一轮"),
        run: |call| call.now(|call| Ok(call.conversation().stop(&call.caller, None)?.into())),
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
        run: |call| call.now(|call| Ok(status(&call).into())),
    },
    Command {
        names: &["timeout"],
        usage: "<minutes>|off|default",
        needs: Role::Admin,
        help: || text!("Stop turns that go silent", "自动停止长时间没有动静的任务"),
        run: |call| call.now(|call| timeout(&call)),
    },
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
        run: |call| call.now(|call| Ok(help(&call).into())),
    },
];

fn new(call: Invocation) -> Outcome {
    let cut_short = call.conversation().leave_session(&call.caller, &call.request.origin, |_| {})?;
    if !call.arguments.is_empty() {
        return steer(call);
    }
    let begun = text!("Your next message starts a new session.", "你的下一条消息将开始新会话。");
    Ok(cut_short.into_iter().fold(Notice::from(begun), Notice::aside).into())
}

fn steer(mut call: Invocation) -> Outcome {
    if call.arguments.is_empty() {
        return Err(text!("Say what to add: /steer use tabs", "请写上要补充的内容，例如：/steer 用制表符缩进"));
    }
    call.request.body.text = std::mem::take(&mut call.arguments);
    call.conversation().steer(&call.caller, call.request)?;
    Ok(Answer::Prompted)
}

fn status(call: &Invocation) -> Notice {
    let (app, place) = (&call.app, &call.request.origin.place);
    let Overview { busy, turn, waiting } = call.conversation().overview();
    let work = match turn {
        Some(turn) => Text::join(std::iter::once(turn.status).chain(turn.elapsed.map(duration)), " · "),
        None if busy => text!("Busy with a turn typed in dsh", "正在处理 dsh 界面中发起的任务"),
        None => text!("Idle", "空闲"),
    };
    let model = app.sessions.model(place).map(|choice| Text::verbatim(choice.model));
    let session = app.sessions.session_at(place).map(Text::verbatim);
    Notice::titled(Tone::Info, text!("Status", "状态"))
        .field(text!("Now", "当前"), work)
        .field(text!("Queued", "排队"), Text::verbatim(waiting.to_string()))
        .field(text!("Workspace", "工作区"), Text::verbatim(app.sessions.workspace(place).display().to_string()))
        .field(text!("Session", "会话"), session.unwrap_or_else(|| text!("none yet", "尚未开始")))
        .field(text!("Model", "模型"), model.unwrap_or_else(|| text!("dsh's default", "dsh 默认模型")))
        .field(text!("Pace", "节奏"), Text::verbatim(app.sessions.pace(place).to_string()))
        .field(text!("Connection", "连接"), app.core.health.link().describe())
}

fn timeout(call: &Invocation) -> Outcome {
    let (sessions, origin) = (&call.app.sessions, &call.request.origin);
    let limit = match call.arguments.to_lowercase().as_str() {
        "" => sessions.record(&origin.place).and_then(|record| record.idle_limit),
        "off" => Some(Duration::ZERO),
        "default" => None,
        amount => Some(parse_minutes(amount).ok_or_else(|| {
            text!(
                "Give the minutes, up to a day, or off or default: /timeout 10",
                "请填写分钟数（最长一天），或 off、default，例如：/timeout 10"
            )
        })?),
    };
    sessions.update(origin, |record| record.idle_limit = limit);
    Ok(match limit.filter(|limit| !limit.is_zero()) {
        Some(limit) => text!(
            "A turn here is stopped after {} without activity. A running tool or a waiting person counts as activity.",
            "此处的任务连续 {} 没有动静就会停止。工具运行中或等待人回复不算没有动静。",
            duration(limit)
        ),
        None => text!("Turns here have no idle limit.", "此处的任务不设空闲时限。"),
    }
    .into())
}

fn parse_minutes(amount: &str) -> Option<Duration> {
    let (number, unit) = amount.split_at(amount.find(char::is_alphabetic).unwrap_or(amount.len()));
    let seconds_each = match unit {
        "s" | "sec" | "秒" => 1.0,
        "" | "m" | "min" | "minute" | "minutes" | "分" | "分钟" => 60.0,
        "h" | "hour" | "hours" | "小时" => 3600.0,
        _ => return None,
    };
    let limit = Duration::try_from_secs_f64(number.trim().parse::<f64>().ok()? * seconds_each).ok();
    limit.filter(|&limit| limit <= LONGEST_IDLE_LIMIT)
}

fn help(call: &Invocation) -> Notice {
    let intro = text!(
        "Write what you need, and the agent does it in the workspace. In a group, @ the bot.",
        "直接说出你的需求，智能体会在工作区中完成。在群里请 @ 机器人。"
    );
    let usable = super::all().filter(|command| command.needs <= call.caller.role);
    usable.fold(Notice::titled(Tone::Info, text!("Commands", "命令")).line(intro), |notice, command| {
        notice.field(Text::verbatim(format!("/{} {}", command.names[0], command.usage).trim_end()), (command.help)())
    })
}
