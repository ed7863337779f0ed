//! `/diff` and `/undo`, and the buttons that do the same for one turn.

use cards::{Button, Text, text};
use futures_util::FutureExt;
use workspace::git::{Location, Span};

use super::{KEPT_DAYS, diff, explain, records::Record, undo, words};
use crate::{
    access::{Caller, Role},
    app::App,
    buttons::{Action, Press, button},
    commands::{Answer, Command, Invocation, Outcome, path_argument},
    routing::{Origin, Place},
};

pub const COMMANDS: &[Command] = &[
    Command {
        names: &["diff"],
        usage: "[path]",
        needs: Role::Member,
        help: || text!("Show the latest changes to files", "查看最近一次文件改动"),
        run: |call| diff_command(call).boxed(),
    },
    Command {
        names: &["undo"],
        usage: "",
        needs: Role::Member,
        help: || text!("Take the latest changes back", "撤销最近一次文件改动"),
        run: |call| undo_command(call).boxed(),
    },
];

pub const BUTTONS: &[Action] = &[
    Action { name: "diff", needs: Role::Member, run: |press| diff_button(press).boxed() },
    Action { name: "undo", needs: Role::Member, run: |press| undo_button(press).boxed() },
];

pub fn buttons(place: &Place, record: &str) -> [Button; 2] {
    [button(text!("Diff", "查看改动"), "diff", place, record), button(text!("Undo", "撤销"), "undo", place, record)]
}

/// Someone's request about one record.
pub struct Asked<'a> {
    pub app: &'a App,
    pub caller: &'a Caller,
    pub origin: Origin,
    /// The same for a command that runs again after a crash.
    pub id: String,
    pub record: Record,
    pub span: Span,
}

impl<'a> Asked<'a> {
    async fn typed(call: &'a Invocation) -> Result<Self, Text> {
        let (app, origin) = (&call.app, call.request.origin.clone());
        let Some((record, span)) = find(app, &origin.place, None).await? else {
            Location::find(&app.sessions.workspace(&origin.place)).map_err(|error| explain(&error))?;
            workspace::git::require_git().await.map_err(|error| explain(&error))?;
            return Err(text!(
                "No turn here has changed files in the last {KEPT_DAYS} days.",
                "最近 {KEPT_DAYS} 天内，此对话没有改动过文件。"
            ));
        };
        Ok(Self { app, caller: &call.caller, id: origin.message.to_string(), origin, record, span })
    }

    async fn pressed(press: &'a Press) -> Result<Self, Text> {
        let Press { app, caller, place, argument, click } = press;
        let expired = || text!("Changes are kept for {KEPT_DAYS} days only.", "改动记录只保留 {KEPT_DAYS} 天。");
        let (record, span) = find(app, place, Some(argument)).await?.ok_or_else(expired)?;
        let origin = press.origin(click.message.clone());
        Ok(Self { app, caller, origin, id: uuid::Uuid::new_v4().simple().to_string(), record, span })
    }

    /// Names the record's directory if the conversation has left it, since paths start there.
    pub fn elsewhere(&self) -> Option<Text> {
        let here = dunce::canonicalize(self.app.sessions.workspace(&self.origin.place)).unwrap_or_default();
        let then = &self.record.location.directory;
        let path = then.display();
        (here != *then).then(|| {
            text!("These files are in {path}, not in the present workspace.", "这些文件位于 {path}，不在当前工作区。")
        })
    }

    pub fn reply_id(&self) -> String {
        format!("changes:{}", self.id)
    }
}

async fn find(app: &App, place: &Place, id: Option<&str>) -> Result<Option<(Record, Span)>, Text> {
    let record = app.changes.records.find(place, id).await;
    let record = record.map_err(|error| text!("The database failed: {error}", "数据库出错：{error}"))?;
    if let Some(Record { location, .. }) = record.as_ref().filter(|record| !record.location.top.is_dir()) {
        return Err(words::out_of_reach(&location.directory));
    }
    Ok(record.and_then(|record| record.span().map(|span| (record, span))))
}

async fn diff_command(call: Invocation) -> Outcome {
    let asked = Asked::typed(&call).await?;
    let directory = &asked.record.location.directory;
    let path = path_argument(&call.arguments, directory, &call.app.core.options.home_dir);
    diff::show(&asked, path.strip_prefix(directory).unwrap_or(&path)).await?;
    Ok(Answer::Done)
}

async fn diff_button(press: Press) -> Result<Text, Text> {
    diff::show(&Asked::pressed(&press).await?, "".as_ref()).await?;
    Ok(text!("The diff is below.", "改动详情见下方。"))
}

async fn undo_command(call: Invocation) -> Outcome {
    if !call.arguments.is_empty() {
        return Err(text!(
            "/undo takes back a whole turn, and needs nothing after it.",
            "/undo 会撤销整轮改动，后面不需要任何内容。"
        ));
    }
    undo::run(&Asked::typed(&call).await?).await?;
    Ok(Answer::Done)
}

async fn undo_button(press: Press) -> Result<Text, Text> {
    undo::run(&Asked::pressed(&press).await?).await?;
    Ok(text!("The result is below.", "结果见下方。"))
}
