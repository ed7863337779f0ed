//! The list from which `/resume` lets one pick.

use std::path::Path;

use cards::{Notice, Text, Tone, text};

use super::{Invocation, sessions::shown};
use crate::{access::Role, clock::now_ms, host::sessions::ListArchived, sessions::Entry};

const PAGE_SIZE: usize = 8;

pub async fn picker(call: &Invocation, typed: &str) -> Notice {
    let archived = call.app.core.host.call(ListArchived {}).await.unwrap_or_default();
    let (sessions, place) = (&call.app.sessions, &call.request.origin.place);
    let (everywhere, words) = call.scope(typed);
    let is_listed = |it: &Entry| (everywhere || it.place.as_ref() == Some(place)) && !archived.contains(&it.id);
    let found = sessions.catalog.find(|it| is_listed(it) && it.mentions(words));
    let overview = call.conversation().overview();
    let can_be_joined = overview.at_the_desk && overview.turn.is_none();
    let (current, total) = (sessions.session_at(place).filter(|_| !can_be_joined), found.len());
    let (mut notice, mut buttons) = (Notice::titled(Tone::Info, text!("Sessions", "会话")), Vec::new());
    for (number, entry) in (1..).zip(found.iter().take(PAGE_SIZE)) {
        notice =
            notice.line(text!("{number} · {}", "{number} · {}", entry.label(&call.app))).aside(details(call, entry));
        if current.as_ref() != Some(&entry.id) {
            buttons.push(call.button(Text::verbatim(number.to_string()), &format!("/resume {}", entry.id)));
        }
    }
    if !buttons.is_empty() {
        notice = notice
            .buttons(buttons)
            .aside(text!("Press a number, or send /resume <id>.", "点击序号，或发送 /resume <ID>。"));
    }
    if total == 0 {
        notice = notice.line(text!("No session found.", "没有找到会话。"));
    } else if total > PAGE_SIZE {
        notice = notice.aside(text!(
            "The latest {PAGE_SIZE} of {total}. Add words to search titles and directories.",
            "共 {total} 个，仅显示最近 {PAGE_SIZE} 个。加上关键词可搜索标题和目录。"
        ));
    }
    if !everywhere && call.caller.role >= Role::Admin {
        notice = notice.aside(text!(
            "/resume all shows everyone here the sessions of other chats too.",
            "/resume all 会向这里的所有人显示其他对话的会话。"
        ));
    }
    notice
}

fn details(call: &Invocation, entry: &Entry) -> Text {
    let whose = match (call.app.sessions.place_of(&entry.id), &entry.place) {
        (Some(holder), _) if holder == call.request.origin.place => Some(text!("current", "当前会话")),
        (Some(_), _) => Some(text!("in another chat", "其他对话使用中")),
        (None, None) => Some(text!("from dsh", "来自 dsh")),
        (None, Some(_)) => None,
    };
    let directory = shown(entry.cwd.file_name().map_or(&entry.cwd, Path::new));
    Text::join(
        [age(now_ms() - entry.active_ms), directory, Text::verbatim(entry.short_id())].into_iter().chain(whose),
        " · ",
    )
}

fn age(ms: i64) -> Text {
    let (minutes, hours, days) = (ms / 60_000, ms / 3_600_000, ms / 86_400_000);
    match (minutes, hours) {
        (..1, _) => text!("just now", "刚刚"),
        (_, 0) => text!("{minutes} min ago", "{minutes} 分钟前"),
        (_, ..48) => text!("{hours} h ago", "{hours} 小时前"),
        _ => text!("{days} days ago", "{days} 天前"),
    }
}
