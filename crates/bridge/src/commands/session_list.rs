//! The list from which `/resume` lets one pick.

use std::{collections::HashMap, path::Path, time::Duration};

use cards::{Notice, Text, Tone, text};
use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use lark::{MessageId, OpenId};
use parking_lot::Mutex;

use super::{Answer, Invocation, keyword, reply_id, sessions::shown};
use crate::{
    access::Role, clock::now_ms, conversation::Request, host::sessions::ListArchived, routing::Place, sessions::Entry,
};

const PAGE_SIZE: usize = 8;
/// A person can be quicker than Lark's word to us that the list was sent.
const ARRIVAL_PATIENCE: Duration = Duration::from_secs(3);

/// Each conversation's latest list as it was shown, since the order of the sessions changes with every turn.
#[derive(Default)]
pub struct SessionLists(Mutex<HashMap<Place, List>>);

#[derive(Clone)]
struct List {
    asker: OpenId,
    sessions: Vec<String>,
    /// Its message, and when that was sent by Lark's clock.
    arrived: Shared<BoxFuture<'static, Option<(MessageId, i64)>>>,
}

impl SessionLists {
    /// `None` if the writer may have been reading another list: the latest is someone else's, or is newer than their
    /// message, or is not the one that they quote.
    pub(super) async fn shown_under(&self, number: usize, Request { message, origin, .. }: &Request) -> Option<String> {
        let list = self.0.lock().get(&origin.place).filter(|list| list.asker == message.sender).cloned()?;
        let (card, sent_ms) = tokio::time::timeout(ARRIVAL_PATIENCE, list.arrived).await.ok()??;
        // In a thread, `parent` is always the root and means no quote.
        let quotes_another = origin.place.thread.is_none() && message.parent.as_ref().is_some_and(|it| *it != card);
        list.sessions.into_iter().nth(number - 1).filter(|_| sent_ms <= message.created_ms && !quotes_another)
    }
}

/// A number that a list can show. Any other is a word to search for.
pub fn number(typed: &str) -> Option<usize> {
    keyword(typed).parse().ok().filter(|number| (1..=PAGE_SIZE).contains(number))
}

pub async fn show(call: &Invocation, typed: &str, remark: Option<Text>) -> Answer {
    let (notice, sessions) = picker(call, typed, remark).await;
    if sessions.is_empty() {
        return notice.into();
    }
    // Held while it is queued, so that the list that is kept is the one that arrives last.
    let (mut lists, origin) = (call.app.session_lists.0.lock(), &call.request.origin);
    let arrival = call.app.delivery.deliver(&reply_id(origin), &origin.reply(), notice);
    let arrived = arrival.map(|arrival| arrival.and_then(|it| Some((it.sent.message_id, it.sent.created_ms?))));
    lists.insert(
        origin.place.clone(),
        List { asker: call.caller.id.clone(), sessions, arrived: arrived.boxed().shared() },
    );
    Answer::Done
}

/// Also gives the ids of the sessions on it, in order.
async fn picker(call: &Invocation, typed: &str, remark: Option<Text>) -> (Notice, Vec<String>) {
    let archived = call.app.core.host.call(ListArchived {}).await.unwrap_or_default();
    let (sessions, place) = (&call.app.sessions, &call.request.origin.place);
    let (everywhere, words) = call.scope(typed);
    let is_listed = |it: &Entry| (everywhere || it.place.as_ref() == Some(place)) && !archived.contains(&it.id);
    let found = sessions.catalog.find(|it| is_listed(it) && it.mentions(words));
    let overview = call.conversation().overview();
    let can_be_joined = overview.at_the_desk && overview.turn.is_none();
    let (current, total) = (sessions.session_at(place).filter(|_| !can_be_joined), found.len());
    let (mut notice, mut buttons) = (Notice::titled(Tone::Info, text!("Sessions", "会话")), Vec::new());
    notice = remark.into_iter().filter(|_| total > 0).fold(notice, Notice::line);
    for (number, entry) in (1..).zip(found.iter().take(PAGE_SIZE)) {
        notice =
            notice.line(text!("{number} · {}", "{number} · {}", entry.label(&call.app))).aside(details(call, entry));
        if current.as_ref() != Some(&entry.id) {
            buttons.push(call.button(Text::verbatim(number.to_string()), &format!("/resume {}", entry.id)));
        }
    }
    if !buttons.is_empty() {
        notice = notice.buttons(buttons).aside(text!(
            "Press a number, or send /resume with the number or the id.",
            "点击序号，或发送 /resume 加序号或 ID。"
        ));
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
    (notice, found.into_iter().take(PAGE_SIZE).map(|entry| entry.id).collect())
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
