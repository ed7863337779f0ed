//! `/invite`, `/remove` and `/whoami`.

use cards::{Notice, Text, Tone, text};
use futures_util::FutureExt;
use lark::{ChatId, OpenId};

use super::{
    Role,
    roster::Standing,
    service::{self, Change},
};
use crate::{
    commands::{self, Command, Invocation, Outcome},
    routing::Address,
};

const MOST_AT_ONCE: usize = 30;
const MOST_LISTED: usize = 40;

pub const COMMANDS: &[Command] = &[
    Command {
        names: &["invite"],
        usage: "user|admin @name | group | list",
        needs: Role::Admin,
        help: || text!("Give access, or list who has it", "授予权限，或查看已授权名单"),
        run: |call| invite(call).boxed(),
    },
    Command {
        names: &["remove"],
        usage: "@name | group",
        needs: Role::Admin,
        help: || text!("Take access away", "移除权限"),
        run: |call| remove(call).boxed(),
    },
    Command {
        names: &["whoami"],
        usage: "",
        needs: Role::Member,
        help: || text!("Show your role and id", "查看你的角色和 ID"),
        run: |call| call.now(|call| Ok(whoami(&call).into())),
    },
];

async fn invite(call: Invocation) -> Outcome {
    let usage = text!(
        "Send /invite user @name, /invite admin @name, /invite group or /invite list. Pick the name from the @ list, or give an id (ou_…).",
        "请发送 /invite user @姓名、/invite admin @姓名、/invite group 或 /invite list。姓名请从 @ 列表中选择，也可以填写 ID（ou_…）。"
    );
    match first_word(&call).as_str() {
        "user" | "member" => change_people(&call, Change::MakeMember, usage).await,
        "admin" => change_people(&call, Change::MakeAdmin, usage).await,
        "group" => change_group(&call, Change::InviteGroup).await,
        "list" => Ok(list(&call).await.into()),
        _ => Err(usage),
    }
}

async fn remove(call: Invocation) -> Outcome {
    let usage = text!(
        "Send /remove @name or /remove group. Pick the name from the @ list, or give an id from /invite list.",
        "请发送 /remove @姓名 或 /remove group。姓名请从 @ 列表中选择，也可以填写 /invite list 中的 ID。"
    );
    match first_word(&call).as_str() {
        "group" => change_group(&call, Change::RemoveGroup).await,
        _ => change_people(&call, Change::Remove, usage).await,
    }
}

/// Phones leave out the space before a mention.
fn first_word(call: &Invocation) -> String {
    commands::first_word(call.arguments.split('@').next().unwrap_or_default()).0
}

async fn change_people(call: &Invocation, change: fn(OpenId) -> Change, usage: Text) -> Outcome {
    let mentions = call.request.message.mentions.iter().filter(|mention| mention.id != call.app.bot.open_id);
    let mut people: Vec<_> = mentions.map(|mention| (mention.id.clone(), Some(mention.name.as_str()))).collect();
    // People choose their own names, so an id is only read where no name stands.
    if people.is_empty() {
        let ids = call.arguments.split_whitespace().filter(|word| word.starts_with("ou_"));
        people.extend(ids.map(|id| (id.into(), None)));
    }
    match people.len() {
        0 => return Err(usage),
        1..=MOST_AT_ONCE => {}
        _ => return Err(text!("Name at most {MOST_AT_ONCE} people at a time.", "一次最多指定 {MOST_AT_ONCE} 人。")),
    }
    let mut outcomes = Vec::new();
    for (id, name) in people {
        outcomes.push(service::change(&call.app, &(&call.caller.id).into(), &change(id), name).await);
    }
    let none_changed = outcomes.iter().all(Result::is_err);
    let lines = outcomes.into_iter().map(|(Ok(line) | Err(line))| line);
    if none_changed { Err(Text::join(lines, "\n")) } else { Ok(lines.fold(Notice::default(), Notice::line).into()) }
}

async fn change_group(call: &Invocation, change: fn(ChatId) -> Change) -> Outcome {
    let here = &call.request.origin.place;
    let chat = match call.arguments.split_whitespace().nth(1) {
        Some(id) => id.into(),
        None if here.direct => {
            return Err(text!(
                "@ me with this in the group, or add the group's id (oc_…).",
                "请在群里 @ 我并发送此命令，或在后面加上群 ID（oc_…）。"
            ));
        }
        None => here.chat.clone(),
    };
    Ok(service::change(&call.app, &(&call.caller.id).into(), &change(chat), None).await?.into())
}

/// A group's members would read the list, so it goes to the admin's direct chat.
async fn list(call: &Invocation) -> Notice {
    let service::Overview { owner, people, groups } = service::overview(&call.app);
    let owner = owner.unwrap_or_default();
    let mut rows = vec![(text!("Owner", "所有者"), call.app.names.of(&owner.as_str().into()).await, &owner)];
    let those = |standing, label: Text| {
        let those = people.iter().filter(move |person| person.record.standing == standing);
        those.map(move |person| (label.clone(), person.record.name.clone(), &person.id))
    };
    rows.extend(those(Standing::Admin, text!("Admin", "管理员")));
    let invited = groups.iter().filter(|group| group.record.invited);
    rows.extend(invited.map(|it| (text!("Group", "群"), it.record.name.as_ref().unwrap_or(&it.id).clone(), &it.id)));
    rows.extend(those(Standing::Member, text!("Member", "成员")));
    rows.extend(those(Standing::Asking, text!("Asking", "申请中")));
    let more = rows.len().saturating_sub(MOST_LISTED);
    let mut list = Notice::titled(Tone::Info, text!("Who has access", "已授权名单"));
    for (label, name, id) in rows.into_iter().take(MOST_LISTED) {
        let id = (name != *id).then(|| Text::verbatim(id));
        list = id.into_iter().fold(list.field(label, Text::verbatim(name)), Notice::aside);
    }
    if more > 0 {
        list = list.aside(text!("{more} more are on the settings page.", "另有 {more} 项，请在设置页查看。"));
    }
    if call.request.origin.place.direct {
        return list;
    }
    call.app.delivery.notify(
        &format!("access-list:{}", call.request.message.id),
        &Address::person(&call.caller.id),
        list,
    );
    text!("The list is in your direct chat with me.", "名单已通过单聊发送给你。").into()
}

fn whoami(call: &Invocation) -> Notice {
    let everything = text!(
        "Your turns use tools as the session's permission preset allows. You can approve requests and change access.",
        "你发起的任务按会话的权限预设使用工具。你可以审批请求、更改权限。"
    );
    let (role, rights) = match call.caller.role {
        Role::Owner => (text!("Owner", "所有者"), everything),
        Role::Admin => (text!("Admin", "管理员"), everything),
        _ => (
            text!("Member", "成员"),
            text!(
                "Your turns read, search and edit inside the workspace. Anything else asks an admin first.",
                "你发起的任务可以在工作区内读取、搜索和编辑，其他操作需先经管理员批准。"
            ),
        ),
    };
    Notice::default()
        .field(text!("Role here", "当前角色"), role)
        .field(text!("Your id", "你的 ID"), Text::verbatim(&*call.caller.id))
        .field(text!("This chat", "当前聊天"), Text::verbatim(&*call.request.origin.place.chat))
        .aside(rights)
}
