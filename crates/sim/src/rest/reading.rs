//! Chats and messages as the REST side shows them, which is not how events do.

use serde_json::{Value, json};

use super::{Reply, Request};
use crate::{
    refusal::{Outcome, Refusal, ensure},
    world::{APP_ID, BOT, Chat, ChatKind, Message, TENANT, World, stamp},
};

pub fn joined<'a>(world: &'a World, chat: &str) -> Outcome<&'a Chat> {
    let chat = world.chats.get(chat).filter(|chat| chat.has_bot);
    chat.ok_or_else(|| Refusal::new(230_002, "Bot/User can NOT be out of the chat."))
}

pub fn chat(world: &mut World, request: &Request) -> Outcome<Reply> {
    let chat = joined(world, &request.ids[0])?;
    Ok(Reply::Data(match chat.kind {
        ChatKind::Direct => json!({ "chat_mode": "p2p" }),
        ChatKind::Group => json!({ "name": chat.name, "chat_mode": "group", "group_message_type": "chat" }),
        ChatKind::Topic => json!({ "name": chat.name, "chat_mode": "topic" }),
    }))
}

pub fn item(world: &World, message: &Message, request: &Request) -> Value {
    let content = match &message.card {
        _ if message.recalled => "This message was recalled".into(),
        card if request.query("card_msg_content_type") == "user_card_content" => {
            card.as_ref().map_or_else(|| message.content.clone(), |id| world.cards[id].json.to_string())
        }
        _ => message.public_content(),
    };
    let sender = match (message.from.as_str(), message.from_bot) {
        (BOT, _) => json!({ "id": APP_ID, "id_type": "app_id", "sender_type": "app" }),
        (from, true) => json!({ "id": from.replace("ou_", "cli_"), "id_type": "app_id", "sender_type": "app" }),
        (from, false) => json!({ "id": from, "id_type": "open_id", "sender_type": "user" }),
    };
    let mut item = json!({
        "message_id": message.id, "chat_id": message.chat, "msg_type": message.kind, "body": { "content": content },
        "create_time": stamp(message.at), "update_time": stamp(message.at),
        "deleted": message.recalled, "updated": false, "sender": sender,
    });
    item["sender"]["tenant_key"] = TENANT.into();
    if request.query("with_sender_name") == "true" {
        item["sender"]["sender_name"] = world.name_of(&message.from).into();
    }
    message.add_relations(&mut item, |key, user| {
        json!({ "key": key, "id": user, "id_type": "open_id", "name": world.name_of(user), "tenant_key": TENANT })
    });
    item
}

pub fn message(world: &mut World, request: &Request) -> Outcome<Reply> {
    let message = world.messages.get(&request.ids[0]).ok_or_else(|| Refusal::new(230_001, "invalid message_id"))?;
    let chat = joined(world, &message.chat)?;
    if world.config.harsh() && message.from != BOT && !message.mentions_bot() {
        may_read_all(world, chat)?;
    }
    let mut items = vec![item(world, message, request)];
    add_bundle(world, message, request, &mut items);
    Ok(Reply::Data(json!({ "items": items })))
}

fn add_bundle(world: &World, upper: &Message, request: &Request, items: &mut Vec<Value>) {
    for child in &upper.bundle {
        items.push_mut(item(world, child, request))["upper_message_id"] = upper.id.as_str().into();
        add_bundle(world, child, request, items);
    }
}

fn may_read_all(world: &World, chat: &Chat) -> Outcome<()> {
    let allowed = chat.kind == ChatKind::Direct || world.config.grants("im:message.group_msg");
    ensure(allowed, 230_027, "Lack of necessary permissions, ext=need scope: im:message.group_msg")
}

pub fn history(world: &mut World, request: &Request) -> Outcome<Reply> {
    let container = request.query("container_id");
    let number = |key| request.query(key).parse::<usize>().ok();
    let seconds = |key| request.query(key).parse::<f64>().ok();
    let mut found: Vec<&Message> = match request.query("container_id_type") {
        "chat" => {
            let chat = joined(world, container)?;
            may_read_all(world, chat)?;
            let span = seconds("start_time").unwrap_or(0.0)..=seconds("end_time").unwrap_or(f64::MAX);
            let messages = chat.messages.iter().map(|id| &world.messages[id]);
            messages
                .filter(|message| chat.kind == ChatKind::Topic || message.thread.is_none() || message.root.is_none())
                .filter(|message| span.contains(&(message.at / 1000.0).floor()))
                .collect()
        }
        "thread" => {
            let inside = |message: &&Message| message.thread.as_deref() == Some(container);
            let member = world.messages.values().find(inside).ok_or_else(|| Refusal::new(230_019, "no such thread"))?;
            let chat = joined(world, &member.chat)?;
            may_read_all(world, chat)?;
            chat.messages.iter().map(|id| &world.messages[id]).filter(inside).collect()
        }
        _ => return Err(Refusal::new(230_001, "invalid container_id_type")),
    };
    found.sort_by(|a, b| a.at.total_cmp(&b.at));
    if request.query("sort_type") == "ByCreateTimeDesc" {
        found.reverse();
    }
    let size = number("page_size").unwrap_or(20);
    ensure((1..=50).contains(&size), 99_992_402, "field validation failed: page_size is 1 to 50")?;
    let start = found.iter().position(|message| message.id == request.query("page_token")).unwrap_or(0);
    let items: Value = found.iter().skip(start).take(size).map(|message| item(world, message, request)).collect();
    let next = found.get(start + size).map_or("", |message| &message.id);
    Ok(Reply::Data(json!({ "items": items, "has_more": !next.is_empty(), "page_token": next })))
}
