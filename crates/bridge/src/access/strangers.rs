//! People without access: told once, shown to the owner once, and never able to spend much.

use std::{collections::HashMap, sync::Arc, time::Duration};

use cards::{ButtonStyle, Notice, Text, Tone, text};
use futures_util::FutureExt;
use lark::{Message, OpenId};
use tokio::time::Instant;

use super::{
    Role,
    events::group_name,
    roster::{Person, Standing},
    service::{self, Change},
};
use crate::{
    app::App,
    buttons::{Action, Press, Pressed, button},
    clock::now_ms,
    routing::{Address, Place},
};

const DAY_MS: i64 = 24 * 60 * 60 * 1000;
/// Within so many days, so many requests that the owner has not admitted. Each costs a few metered calls.
const MOST_REQUESTS: [(i64, usize); 2] = [(1, 10), (30, 50)];
const REFUSALS_RECORDED_HOURLY: usize = 60;

pub const BUTTONS: &[Action] = &[
    Action { name: "admit", needs: Role::Admin, run: |press| answer(press, Change::Admit) },
    Action { name: "ignore", needs: Role::Admin, run: |press| answer(press, Change::Ignore) },
];

fn answer(press: Press, change: fn(OpenId) -> Change) -> Pressed {
    let Press { app, caller, argument, .. } = press;
    async move { service::change(&app, &(&caller.id).into(), &change(argument.into()), None).await }.boxed()
}

/// Someone without access has addressed the bot.
pub fn meet_stranger(app: &Arc<App>, message: &Message) {
    meet(app, &message.sender, &Place::of(message));
}

/// Nothing is said in a group, where the bot may have been added by anyone.
pub(super) fn meet(app: &Arc<App>, person: &OpenId, place: &Place) {
    let Some(owner) = app.access.owner().filter(|_| !person.is_empty()) else { return };
    if app.access.personal_role(person) == Role::Member {
        let not_here = text!(
            "That group is not invited. Write to me here, or ask an admin to @ me there with /invite group.",
            "该群尚未被邀请。你可以在这里和我单聊，或请管理员在群里 @ 我并发送 /invite group。"
        );
        return app.delivery.notify(&format!("uninvited:{person}"), &Address::person(person), not_here.into());
    }
    let Some(since_ms) = open_request(app, person) else { return };
    let told = Notice::titled(Tone::Warning, text!("Access needed", "需要授权"))
        .line(text!(
            "You don't have access to this bot, so your message was not read. Its owner has been asked, and you will hear here if you are admitted.",
            "你还没有使用此机器人的权限，消息未被处理。已向所有者提出申请，通过后会在这里通知你。"
        ))
        .field(text!("Your id", "你的 ID"), Text::verbatim(&**person));
    app.delivery.notify(&notice_id("told", person, since_ms), &Address::person(person), told);

    let (asking, person, direct) = (app.clone(), person.clone(), place.direct || place.is_comment());
    let chat = place.chat.clone();
    app.tasks.spawn("access request", async move {
        let group = async { if direct { None } else { Some(group_name(&asking, &chat).await) } };
        let (name, group) = tokio::join!(asking.names.of(&person), group);
        // Held until the card is queued, so that an answer from elsewhere finds a card to close.
        let mut people = asking.access.people.write();
        if people.get(&person).is_some_and(|known| known.standing == Standing::Asking) {
            let card = request_card(&person, &name, group);
            drop(people.set(&person, Some(Person { name, standing: Standing::Asking, since_ms })));
            asking.delivery.notify(&notice_id("request", &person, since_ms), &Address::person(&owner), card);
        }
    });
}

/// Returns the request's time, unless they have asked before or too many others have.
fn open_request(app: &App, person: &OpenId) -> Option<i64> {
    let (mut people, since_ms) = (app.access.people.write(), now_ms());
    let has_room = |&(days, most): &(i64, usize)| {
        let counts = |known: &Person| {
            matches!(known.standing, Standing::Asking | Standing::Ignored) && since_ms - known.since_ms < days * DAY_MS
        };
        people.iter().filter(|(_, known)| counts(known)).count() < most
    };
    (people.get(person).is_none() && MOST_REQUESTS.iter().all(has_room)).then(|| {
        drop(people.set(person, Some(Person { name: person.to_string(), standing: Standing::Asking, since_ms })));
        since_ms
    })
}

fn request_card(person: &OpenId, name: &str, group: Option<String>) -> Notice {
    let card = Notice::titled(Tone::Warning, text!("Someone asks for access", "有人申请使用"))
        .field(text!("Name", "姓名"), Text::verbatim(name))
        .field(text!("Id", "ID"), Text::verbatim(&**person))
        .line(text!(
            "A member can have the agent read and edit the workspace. Anything else asks an admin first.",
            "成员可以让智能体读取和编辑工作区，其他操作需先经管理员批准。"
        ));
    let from_group = group.map(|group| {
        text!(
            "They wrote in {group}, which is not invited. Admit opens only their direct chat; \
             to open the group, @ me there with /invite group.",
            "对方在未邀请的群 {group} 里发了消息。批准后仅可单聊；如需开放该群，请在群里 @ 我并发送 /invite group。"
        )
    });
    from_group.into_iter().fold(card, Notice::aside).buttons([
        button(text!("Admit", "批准"), "admit", None, person).styled(ButtonStyle::Primary),
        button(text!("Ignore", "忽略"), "ignore", None, person),
    ])
}

pub(super) fn is_asking(app: &App, person: &OpenId) -> bool {
    app.access.people.read().get(person).is_some_and(|known| known.standing == Standing::Asking)
}

/// However the request was answered, the owner's card says so. Only good news reaches the one who asked.
pub(super) fn close_request(app: &App, person: &OpenId, since_ms: i64, outcome: &Text) {
    app.delivery.revise(&notice_id("request", person, since_ms), outcome.clone().into());
    if app.access.personal_role(person) >= Role::Member {
        let welcome = text!(
            "You have access now. Send your message again here, or /help.",
            "你已获得使用权限。请在这里重新发送消息，或发送 /help 查看帮助。"
        );
        app.delivery.notify(&notice_id("admitted", person, since_ms), &Address::person(person), welcome.into());
    }
}

fn notice_id(kind: &str, person: &OpenId, since_ms: i64) -> String {
    format!("access-{kind}:{person}:{since_ms}")
}

/// Strangers' refusals of the last hour, so that they can neither fill the audit log nor push others out of it.
#[derive(Default)]
pub(super) struct Refusals(HashMap<(OpenId, String), Instant>);

impl Refusals {
    pub fn is_news(&mut self, person: &OpenId, action: &str) -> bool {
        self.0.retain(|_, at| at.elapsed() < Duration::from_hours(1));
        let key = (person.clone(), action.to_owned());
        let is_news = self.0.len() < REFUSALS_RECORDED_HOURLY && !self.0.contains_key(&key);
        self.0.extend(is_news.then(|| (key, Instant::now())));
        is_news
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_flood_is_recorded_within_bounds_and_again_an_hour_later() {
        let mut refusals = Refusals::default();
        let mut flood =
            |people| (0..1000).filter(|n| refusals.is_news(&format!("ou_{}", n % people).into(), "x")).count();
        assert_eq!(flood(2), 2);
        assert_eq!(flood(1000), REFUSALS_RECORDED_HOURLY - 2);
        tokio::time::advance(Duration::from_hours(1)).await;
        assert_eq!(flood(2), 2);
    }
}
