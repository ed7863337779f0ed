//! Seeing and changing who has access, for the chat and the settings page alike.

use std::sync::Arc;

use cards::{Text, clip, text};
use lark::{ChatId, OpenId};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{
    Role, only_admins,
    roster::{Group, Person, Standing},
    strangers,
};
use crate::{
    app::App,
    audit::{self, Actor, Entry},
    clock::now_ms,
    store::StoreError,
};

const LONGEST_ID: usize = 64;
pub(super) const LONGEST_NAME: usize = 60;

#[derive(Debug, Serialize, TS)]
#[ts(export, rename = "AccessOverview")]
pub struct Overview {
    pub owner: Option<String>,
    /// Strangers who have asked are among them.
    pub people: Vec<Listed<Person>>,
    /// Those that the bot is known to be in, invited or not.
    pub groups: Vec<Listed<Group>>,
}

#[derive(Debug, Serialize, TS)]
#[ts(rename = "AccessRow")]
pub struct Listed<T> {
    pub id: String,
    pub record: T,
}

#[derive(Clone, Debug, Deserialize, TS)]
#[serde(tag = "kind", content = "id", rename_all = "camelCase")]
#[ts(export, rename = "AccessChange")]
pub enum Change {
    MakeAdmin(#[ts(type = "string")] OpenId),
    MakeMember(#[ts(type = "string")] OpenId),
    /// Takes a role away, or forgets that a stranger has asked.
    Remove(#[ts(type = "string")] OpenId),
    /// Answers a stranger's request with yes, if it is still open.
    Admit(#[ts(type = "string")] OpenId),
    Ignore(#[ts(type = "string")] OpenId),
    InviteGroup(#[ts(type = "string")] ChatId),
    RemoveGroup(#[ts(type = "string")] ChatId),
}

/// For admins' eyes only.
pub fn overview(app: &App) -> Overview {
    fn listed<T: Clone>((id, record): (&str, &T)) -> Listed<T> {
        Listed { id: id.to_owned(), record: record.clone() }
    }
    let owner = app.access.owner().map(|owner| owner.to_string());
    let people = app.access.people.read().iter().filter(|(id, _)| Some(*id) != owner.as_deref()).map(listed).collect();
    let groups = app.access.groups.read().iter().filter(|(_, group)| !group.left).map(listed).collect();
    Overview { owner, people, groups }
}

/// Says what now holds, or why nothing changed. `name` saves a look-up where the caller knows it.
pub async fn change(app: &Arc<App>, by: &Actor, change: &Change, name: Option<&str>) -> Result<Text, Text> {
    let (action, id): (_, &str) = match change {
        Change::MakeAdmin(id) => ("make admin", id),
        Change::MakeMember(id) => ("make member", id),
        Change::Remove(id) => ("remove person", id),
        Change::Admit(id) => ("admit", id),
        Change::Ignore(id) => ("ignore request", id),
        Change::InviteGroup(id) => ("invite group", id),
        Change::RemoveGroup(id) => ("remove group", id),
    };
    let outcome = match change {
        _ if matches!(by, Actor::Person(person) if app.access.personal_role(person) < Role::Admin) => {
            Err(only_admins())
        }
        Change::Admit(person) | Change::Ignore(person) if !strangers::is_asking(app, person) => {
            Err(text!("That request has already been answered.", "该申请已处理。"))
        }
        Change::MakeAdmin(person) => set_person(app, person, name, Some(Standing::Admin)).await,
        Change::MakeMember(person) | Change::Admit(person) => {
            set_person(app, person, name, Some(Standing::Member)).await
        }
        Change::Ignore(person) => set_person(app, person, name, Some(Standing::Ignored)).await,
        Change::Remove(person) => set_person(app, person, name, None).await,
        Change::InviteGroup(chat) => invite_group(app, chat).await,
        Change::RemoveGroup(chat) => remove_group(app, chat).await,
    };
    audit::record(&app.core, Entry::new(by.clone(), action).about(id).refused(outcome.is_err()));
    outcome
}

/// Ends the work of those who may no longer give any.
pub(super) fn enforce(app: &Arc<App>) {
    for conversation in app.conversations.all(app) {
        let place = &conversation.place;
        conversation
            .dismiss(|person| app.access.has_left(&place.chat) || app.access.role(person, place) == Role::Stranger);
    }
}

async fn set_person(app: &Arc<App>, id: &OpenId, name: Option<&str>, standing: Option<Standing>) -> Result<Text, Text> {
    check_id(id, "ou_")?;
    if app.access.owner().as_ref() == Some(id) {
        return Err(text!("The owner always has full access.", "所有者始终拥有全部权限。"));
    }
    let before = app.access.people.read().get(id).cloned();
    let known = name.filter(|name| !name.is_empty()).or(before.as_ref().map(|person| person.name.as_str()));
    let name = match known {
        Some(name) => clip(name, LONGEST_NAME),
        None => app.names.of(id).await,
    };
    let done = match standing {
        Some(Standing::Admin) => text!("{name} is now an admin.", "{name} 现在是管理员。"),
        Some(Standing::Member) => text!(
            "{name} is now a member, in a direct chat and in invited groups.",
            "{name} 现在是成员，可在单聊和已邀请的群中使用。"
        ),
        Some(_) => text!("{name} is ignored, and can't ask again.", "已忽略 {name}，对方无法再次申请。"),
        None if before.is_none() => {
            return Err(text!(
                "{name} was never invited by name. In an invited group everyone is a member.",
                "{name} 未被单独邀请过。已邀请的群里，所有人都是成员。"
            ));
        }
        None => text!(
            "{name} no longer has access, except as part of an invited group.",
            "已移除 {name} 的权限，但其在已邀请的群中仍是成员。"
        ),
    };
    let asked = before.filter(|person| person.standing == Standing::Asking);
    // An ignored request keeps its time, which names its card and counts towards the bounds.
    let since_ms = asked.as_ref().map_or_else(now_ms, |person| person.since_ms);
    let stored = app.access.people.write().set(id, standing.map(|standing| Person { name, standing, since_ms }));
    if asked.is_some() {
        strangers::close_request(app, id, since_ms, &done);
    }
    conclude(app, stored, done).await
}

async fn invite_group(app: &Arc<App>, chat: &ChatId) -> Result<Text, Text> {
    check_id(chat, "oc_")?;
    let mut name = app.access.groups.read().get(chat).and_then(|group| group.name.clone());
    let invited = |name| Some(Group { name, invited: true, left: false, changed_ms: now_ms() });
    let stored = app.access.groups.write().set(chat, invited(name.clone()));
    if name.is_none() {
        name = app.client.chat_name(chat).await.ok().flatten().map(|name| clip(&name, LONGEST_NAME));
        let mut groups = app.access.groups.write();
        let named = groups.get(chat).map(|group| Group { name: name.clone(), ..group.clone() });
        drop(groups.set(chat, named));
    }
    let name = name.unwrap_or_else(|| chat.to_string());
    let done = text!(
        "Everyone in {name} is now a member there, including those who join later.",
        "{name} 中的所有人（包括之后加入的人）现在都是该群内的成员。"
    );
    conclude(app, stored, done).await
}

async fn remove_group(app: &Arc<App>, chat: &ChatId) -> Result<Text, Text> {
    let group = app.access.groups.read().get(chat).filter(|group| group.invited).cloned();
    let group = group.ok_or_else(|| text!("That group is not invited.", "该群未被邀请。"))?;
    let name = app.access.name_of(chat);
    let stored = app.access.groups.write().set(chat, Some(Group { invited: false, changed_ms: now_ms(), ..group }));
    conclude(
        app,
        stored,
        text!("Only admins can use the bot in {name} now.", "现在只有管理员可以在 {name} 中使用机器人。"),
    )
    .await
}

async fn conclude(
    app: &Arc<App>,
    stored: impl Future<Output = Result<usize, StoreError>>,
    done: Text,
) -> Result<Text, Text> {
    enforce(app);
    stored.await.map(|_| done).map_err(|cause| {
        text!(
            "The change could not be stored ({cause}). It holds only until dsh restarts.",
            "更改未能保存（{cause}），仅在 dsh 重启前有效。"
        )
    })
}

fn check_id(id: &str, prefix: &str) -> Result<(), Text> {
    let is_plain =
        |rest: &str| !rest.is_empty() && rest.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if id.len() <= LONGEST_ID && id.strip_prefix(prefix).is_some_and(is_plain) {
        return Ok(());
    }
    let id = clip(id, LONGEST_ID);
    Err(text!("{id} is not an id of the form {prefix}….", "{id} 不是 {prefix}… 形式的 ID。"))
}
