//! Commands that are not in our table: dsh's own, slips of the finger, and prompts that begin with a slash.

use std::time::Duration;

use cards::{Notice, Text, Tone, text};

use super::{Answer, Invocation, Outcome, reply_id};
use crate::{
    access::Role,
    decisions,
    host::sessions::{CommandResult, HostCommand, ListCommands, RunCommand, StopCommands},
    sessions::dsh_failed,
};

const SAY_RUNNING_AFTER: Duration = Duration::from_secs(2);
const LONGEST_RESULT: usize = 3000;

pub async fn run(call: Invocation, name: &str) -> Outcome {
    let offered = offered(&call).await;
    if offered.iter().any(|command| command.name == name) {
        call.app.access.authorize(&call.caller.id, &call.request.origin.place, Role::Admin, &format!("/{name}"))?;
        return pass(&call, name).await;
    }
    let ours = super::all().flat_map(|command| command.names).copied();
    if let Some(nearest) = nearest(name, ours.chain(offered.iter().map(|command| command.name.as_str()))) {
        return Err(text!(
            "There is no /{name}. Did you mean /{nearest}?",
            "没有 /{name} 这个命令。你是想用 /{nearest} 吗？"
        ));
    }
    if call.arguments.is_empty() {
        return Err(unknown(name));
    }
    if !decisions::take_answer(&call.app, &call.request).await {
        call.conversation().submit(call.request);
    }
    Ok(Answer::Prompted)
}

/// The commands of dsh and its other plugins, but for those that ours hide.
pub async fn offered(call: &Invocation) -> Vec<HostCommand> {
    let (app, origin) = (&call.app, &call.request.origin);
    let list = async |open| {
        app.core.host.call(ListCommands { session: app.sessions.session_at(&origin.place), open }).await.ok()?
    };
    let commands = match list(None).await {
        None => list(app.sessions.ensure(origin).ok()).await,
        known => known,
    };
    commands.into_iter().flatten().filter(|command| super::find(&command.name).is_none()).collect()
}

async fn pass(call: &Invocation, name: &str) -> Outcome {
    let (app, origin) = (&call.app, &call.request.origin);
    let (session, line) = (app.sessions.ensure(origin)?, format!("/{name} {}", call.arguments).trim_end().to_owned());
    call.conversation().expect_turn_for(call.request.clone());
    let mut running =
        std::pin::pin!(app.core.host.call(RunCommand { session, line, message: origin.message.to_string() }));
    let running_id = format!("{}:running", reply_id(origin));
    let result = if let Ok(result) = tokio::time::timeout(SAY_RUNNING_AFTER, &mut running).await {
        result
    } else {
        let waiting = Notice::default()
            .aside(text!("Running /{name}. Its result will follow.", "正在执行 /{name}，稍后告知结果。"));
        app.delivery.notify(&running_id, &origin.reply(), waiting);
        running.await
    };
    let CommandResult { failed, stopped, text } = result.map_err(dsh_failed)?.ok_or_else(|| unknown(name))?;
    if stopped {
        app.delivery.revise(&running_id, Notice::default().aside(text!("/{name} was stopped.", "/{name} 已停止。")));
        return Ok(Answer::Done);
    }
    let notice = Notice::titled(if failed { Tone::Error } else { Tone::Success }, Text::verbatim(format!("/{name}")));
    let text = app.core.secrets.masker().mask(text.trim()).into_owned();
    Ok(match text.char_indices().nth(LONGEST_RESULT) {
        Some((end, _)) => notice.literal(&text[..end]).aside(text!("The rest is in dsh.", "其余内容请在 dsh 中查看。")),
        None if text.is_empty() => notice.line(text!("Done.", "已完成。")),
        None => notice.literal(text),
    }
    .into())
}

/// Ends dsh's commands that are running in this conversation, and names them.
pub async fn stop(call: &Invocation) -> Option<Text> {
    let session =
        call.app.sessions.session_at(&call.request.origin.place).filter(|_| call.caller.role >= Role::Admin)?;
    let names = call.app.core.host.call(StopCommands { session }).await.ok()?.join(", ");
    (!names.is_empty()).then(|| text!("Stopped {names}.", "已停止 {names}。"))
}

fn unknown(name: &str) -> Text {
    text!("There is no /{name}. /help lists the commands.", "没有 /{name} 这个命令。发送 /help 查看全部命令。")
}

/// A short name may be one slip away and a longer one two, or it may be cut short.
fn nearest<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let slips = if typed.len() <= 4 { 1 } else { 2 };
    let scored = known.map(|name| (strsim::damerau_levenshtein(typed, name), name));
    let near = scored.filter(|(distance, name)| *distance <= slips || (typed.len() >= 3 && name.starts_with(typed)));
    near.min_by_key(|(distance, _)| *distance).map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::nearest;

    #[test]
    fn only_a_near_name_is_suggested() {
        let suggest = |typed| nearest(typed, ["status", "ps", "reconnect", "resume", "get"].into_iter());
        assert_eq!(["stauts", "rseum", "recon"].map(suggest), [Some("status"), Some("resume"), Some("reconnect")]);
        assert_eq!(["api", "etc", "deploy"].map(suggest), [None; 3]);
    }
}
