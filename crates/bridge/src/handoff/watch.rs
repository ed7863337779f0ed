//! Finding the owner when a session that no chat shows needs them.

use std::{sync::Arc, time::Duration};

use cards::{Button, Notice, Text, Tone, duration, text};
use futures_util::FutureExt;
use serde::Deserialize;
use ts_rs::TS;

use super::join::Exchange;
use crate::{
    access::Role,
    app::App,
    audit::{self, Entry},
    buttons::{Action, button},
    commands::{Command, Invocation, Outcome, first_word},
    core::Core,
    endings,
    host::EndReason,
    routing::Address,
    settings::Change,
};

pub const COMMANDS: &[Command] = &[Command {
    names: &["watch"],
    usage: "[on|off]",
    needs: Role::Owner,
    help: || text!("Hear when a session in dsh needs you", "dsh 中的会话需要你时通知你"),
    run: |call| watch(call).boxed(),
}];

pub const BUTTONS: &[Action] = &[Action {
    name: "resume",
    needs: Role::Admin,
    run: |press| {
        let line = format!("/resume {}", press.argument);
        press.say(line).boxed()
    },
}];

async fn watch(call: Invocation) -> Outcome {
    let core = &call.app.core;
    let wanted = match first_word(&call.arguments) {
        (word, "") if word.is_empty() => None,
        (word, "") if matches!(&*word, "on" | "off") => Some(word),
        _ => return Err(text!("Send /watch on or /watch off.", "请发送 /watch on 或 /watch off。")),
    };
    if let Some(word) = wanted {
        let values = [("watch".to_owned(), (word == "on").into())].into_iter().collect();
        core.settings.change(Change { revision: None, values }).await.map_err(|problem| problem.text)?;
        audit::record(core, Entry::new(&call.caller.id, "change settings").about("watch"));
    }
    let (state, other) = if core.settings.get().watch {
        let on = text!(
            "Watching. You get a card in your direct chat when a session in dsh has waited {} for a decision, or ends a turn that long.",
            "已开启。dsh 中的会话等待决定或一轮任务耗时达到 {} 时，会在单聊中给你发卡片。",
            duration(patience(core))
        );
        (on, call.button(text!("Turn off", "关闭"), "/watch off"))
    } else {
        let off = text!("Not watching. Sessions in dsh stay there.", "未开启。dsh 中的会话不会通知你。");
        (off, call.button(text!("Turn on", "开启"), "/watch on"))
    };
    Ok(Notice::from(state).buttons([other]).into())
}

fn patience(core: &Core) -> Duration {
    Duration::from_secs(core.settings.get().watch_after_seconds.into())
}

/// Resolves when the owner should hear of something that begins to wait now.
pub async fn until_due(core: &Core) {
    tokio::time::sleep(patience(core)).await;
    let _ = core.settings.subscribe().wait_for(|now| now.values.watch).await;
}

/// Which session a card for the owner is about.
pub fn whereabouts(app: &App, session: &str) -> Text {
    let Some(entry) = app.sessions.catalog.get(session) else {
        return text!("A session in dsh", "dsh 中的一个会话");
    };
    let directory = entry.cwd.file_name().map(|name| Text::verbatim(name.to_string_lossy()));
    Text::join([entry.label(app)].into_iter().chain(directory).chain([Text::verbatim(entry.short_id())]), " · ")
}

pub fn continue_button(session: &str) -> Button {
    button(text!("Continue here", "在这里继续"), "resume", None, session)
}

#[derive(Deserialize, TS)]
#[ts(export, rename = "AnyTurnEnded")]
pub struct TurnEnded {
    session: String,
    #[ts(type = "number")]
    ms: u64,
    reason: EndReason,
    exchange: Exchange,
}

/// Call it before the conversation hears of the end, while it still knows whether it showed the turn.
pub fn turn_ended(core: &Core, ended: TurnEnded) -> std::future::Ready<Option<()>> {
    std::future::ready(core.app().filter(|_| core.settings.get().watch).and_then(|app| tell_owner(&app, ended)))
}

fn tell_owner(app: &Arc<App>, TurnEnded { session, ms, reason, exchange }: TurnEnded) -> Option<()> {
    let elapsed = Duration::from_millis(ms);
    let is_shown =
        || app.sessions.place_of(&session).is_some_and(|place| app.conversation(&place).shows_running_turn());
    // Whoever stopped it is there.
    if elapsed < patience(&app.core) || matches!(reason, EndReason::Stopped | EndReason::Interrupted) || is_shown() {
        return None;
    }
    let masker = app.core.secrets.masker();
    let (outcome, explanation) = endings::explain(&reason, &masker);
    let tone = if reason == EndReason::Completed { Tone::Success } else { Tone::Warning };
    let title = text!("In dsh: {} · {}", "dsh 中的任务：{} · {}", outcome.label(), duration(elapsed));
    let notice = exchange.add_to(Notice::titled(tone, title), &masker);
    let notice = explanation.into_iter().fold(notice, Notice::line).aside(whereabouts(app, &session));
    let (id, owner) = (format!("watch:{}", uuid::Uuid::new_v4()), Address::person(&app.access.owner()?));
    app.delivery.notify(&id, &owner, notice.buttons([continue_button(&session)]));
    Some(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tokio::time::{Instant, timeout};

    use super::*;
    use crate::host::{Host, Port};

    struct NoDsh;

    #[async_trait::async_trait]
    impl Port for NoDsh {
        async fn call(&self, name: &'static str, _: String) -> Result<String, String> {
            Err(format!("unexpected {name}"))
        }
    }

    #[tokio::test(start_paused = true)]
    async fn nothing_is_due_until_watching_is_on_and_a_minute_has_passed() {
        let home = tempfile::tempdir().unwrap();
        let options = json!({ "stateDir": home.path(), "homeDir": home.path(), "environment": {} });
        let core = Core::new(serde_json::from_value(options).unwrap(), Host(Arc::new(NoDsh)));
        let mut overdue = Box::pin(until_due(&core));
        assert!(timeout(Duration::from_hours(24), &mut overdue).await.is_err());

        core.settings.change(serde_json::from_value(json!({ "values": { "watch": true } })).unwrap()).await.unwrap();
        assert!(overdue.now_or_never().is_some());
        let began = Instant::now();
        until_due(&core).await;
        assert_eq!(began.elapsed().as_secs(), 60);
    }
}
