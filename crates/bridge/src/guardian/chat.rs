//! What the guardian does with messages and clicks that have passed the intake.

use std::sync::Arc;

use cards::{Notice, Text, Tone, duration, text};
use futures_util::FutureExt;
use lark::MessageId;

use super::{duty::Duty, is_on_duty, restart, safe_mode, safe_task};
use crate::{
    access::{self, Role},
    app::App,
    buttons::Action,
    commands::{self, Command, Invocation, Line, Outcome},
    comments,
    conversation::Request,
    endings,
    routing::{Address, Origin},
    store::StoreError,
};

/// As dsh answers them.
pub const COMMANDS: &[Command] = &[
    Command {
        names: &["restart"],
        usage: "",
        needs: Role::Admin,
        help: || text!("While dsh is down: have the guardian start it", "dsh 未运行时：由守护进程启动它"),
        run: |call| call.now(|call| not_needed(&call)),
    },
    Command {
        names: &["safemode"],
        usage: "",
        needs: Role::Admin,
        help: || text!("While dsh is down: mend its profile from the chat", "dsh 未运行时：在对话中修复其配置"),
        run: |call| call.now(|call| not_needed(&call)),
    },
];

pub const BUTTONS: &[Action] = &[Action {
    name: "stop-safe-task",
    needs: Role::Admin,
    run: |press| {
        let duty = press.app.core.guardian.duty.get();
        std::future::ready(Ok(safe_mode::stop(duty, Some(&press.argument)))).boxed()
    },
}];

fn not_needed(call: &Invocation) -> Outcome {
    let guardian = super::service::status(&call.app.core.options).text;
    Err(text!(
        "dsh is running, and this command is for when it is not. Guardian: {}",
        "dsh 正在运行，此命令仅在它未运行时使用。守护进程：{}",
        guardian
    ))
}

fn ways_out() -> Text {
    text!(
        "An admin can send /restart to start dsh, /safemode to mend it, or /status.",
        "管理员可发送 /restart 启动 dsh，发送 /safemode 进行修复，或发送 /status 查看状态。"
    )
}

/// In place of recovery. Open messages and cut-off turns are left to dsh, whose log knows how far they came.
pub fn begin(app: &Arc<App>) {
    let (notices, replies, app) = (app.delivery.resume_notices(), app.delivery.resume_replies(), app.clone());
    app.core.set_app(app.clone());
    app.tasks.clone().spawn("stand in", async move {
        let _ = notices.await.inspect_err(StoreError::raise);
        replies.await.unwrap_or_default().into_iter().for_each(safe_task::end_if_orphaned);
        let _ = app.intake.recovered.set(());
        if let Some(duty) = app.core.guardian.duty.get()
            && let (Some(run), Some(owner)) = (&duty.crash, app.access.owner())
        {
            let notice = Notice::titled(Tone::Error, text!("dsh has crashed", "dsh 已崩溃")).line(text!(
                "Messages are kept until it is back. {}",
                "消息会保留到它恢复为止。{}",
                ways_out()
            ));
            let notice = run.cause.iter().fold(notice, Notice::literal);
            app.delivery.notify(&format!("crash:{}:{}", run.pid, run.since_ms), &Address::person(&owner), notice);
        }
    });
}

pub fn allow_button(app: &App, name: &str) -> Result<(), Text> {
    let needs_no_dsh = matches!(name, "run-late" | "discard-late")
        || BUTTONS.iter().chain(access::BUTTONS).any(|action| action.name == name);
    if needs_no_dsh || !is_on_duty(&app.core) {
        return Ok(());
    }
    Err(text!("dsh is not running. Press it again when dsh is back.", "dsh 未运行，请在它恢复后再点击。"))
}

fn kept_id(message: &MessageId) -> String {
    format!("kept:{message}")
}

pub fn recall(app: &App, message: &MessageId) {
    if is_on_duty(&app.core) {
        app.inbox.settle(message);
        let recalled = endings::recalled();
        app.delivery.revise(&kept_id(message), Notice::default().aside(recalled));
    }
}

/// Whether this is the guardian, which has then dealt with the message. Call it in the chat's turn.
pub async fn take(app: &Arc<App>, request: &Request) -> bool {
    let Some(duty) = app.core.guardian.duty.get() else { return false };
    let origin = &request.origin;
    let answer = match commands::parse(request) {
        _ if duty.relieved.is_cancelled() => return true,
        Some(line) => command(app, duty, origin, line).await,
        None if safe_mode::serves(app, duty, origin) => match safe_task::start(app, duty, request) {
            Ok(()) => return true,
            Err(refusal) => Err(refusal),
        },
        None => {
            let kept = text!(
                "dsh is not running. Your message is kept, and runs when dsh is back.",
                "dsh 未运行。你的消息已保留，将在它恢复后执行。"
            );
            app.delivery.notify(&kept_id(&origin.message), &origin.reply(), Notice::from(kept).aside(ways_out()));
            return true;
        }
    };
    app.delivery.notify(&commands::reply_id(origin), &origin.reply(), answer.unwrap_or_else(Notice::from));
    app.inbox.settle(&origin.message);
    true
}

async fn command(app: &Arc<App>, duty: &Duty, origin: &Origin, Line { name, arguments }: Line) -> Result<Notice, Text> {
    comments::check_command(&origin.place, Some(&name))?;
    let authorize = || app.access.authorize(&origin.sender, &origin.place, Role::Admin, &format!("/{name}"));
    match name.as_str() {
        "status" => {
            authorize()?;
            Ok(status(app, duty).await)
        }
        "restart" => authorize().and_then(|_| restart::start(app, duty, origin)),
        "safemode" => {
            authorize()?;
            safe_mode::command(app, duty, origin, &arguments).await
        }
        "stop" if safe_mode::serves(app, duty, origin) => authorize().map(|_| safe_mode::stop(Some(duty), None).into()),
        // A command that ran hours later would come as a surprise.
        _ => Err(text!(
            "/{name} was not run, because dsh is not running. {}",
            "dsh 未运行，/{name} 未执行。{}",
            ways_out()
        )),
    }
}

pub async fn status(app: &App, duty: &Duty) -> Notice {
    let open = app.inbox.open_messages().await.unwrap_or_default();
    let is_command = |message: &lark::Message| commands::parse_text(&message.read(&app.bot.open_id).text).is_some();
    let kept = open.iter().filter(|entry| !entry.late && !is_command(&entry.message)).count();
    let state = match &duty.crash {
        _ if duty.starts.is_under_way() => text!("starting", "正在启动"),
        Some(_) => text!("crashed", "已崩溃"),
        None => text!("stopped", "已停止"),
    };
    let notice = Notice::titled(Tone::Warning, text!("dsh is not running", "dsh 未运行"))
        .field(Text::verbatim("dsh"), state)
        .field(text!("Profile", "配置"), Text::verbatim(duty.launch.profile()))
        .field(text!("Guardian on duty for", "守护进程已接管"), duration(duty.since.elapsed()))
        .field(text!("Kept messages", "保留的消息"), Text::verbatim(kept.to_string()))
        .field(text!("Safe mode", "安全模式"), safe_mode::describe(duty));
    restart::last_error(duty).iter().fold(notice, Notice::literal).aside(ways_out())
}
