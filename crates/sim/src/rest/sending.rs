//! What the bot does to a chat: send, reply, patch, recall and react.

use serde_json::{Value, json};

use super::{Reply, Request, reading};
use crate::{
    card::{self, Card, markdown},
    refusal::{Outcome, Refusal, ensure},
    world::{APP_ID, BOT, Message, Reaction, World, new_id, now, stamp},
};

const TEXT_BYTES: usize = 150_000;
const TOO_LONG: &str = "The length of the message content reaches its limit.";

pub fn send(world: &mut World, request: &Request) -> Outcome<Reply> {
    let receiver = request.text("receive_id")?;
    let chat = match request.query("receive_id_type") {
        "chat_id" => receiver.to_owned(),
        "open_id" => {
            ensure(world.users.contains_key(receiver), 230_013, "Bot has NO availability to this user.")?;
            world.direct_chat(receiver)
        }
        _ => return Err(Refusal::new(99_992_402, "field validation failed: receive_id_type")),
    };
    deliver(world, request, chat, None)
}

pub fn reply(world: &mut World, request: &Request) -> Outcome<Reply> {
    let parent = target(world, request, 230_011)?;
    let (chat, parent) = (parent.chat.clone(), parent.id.clone());
    deliver(world, request, chat, Some(parent))
}

/// The message that the path names, unless it is gone.
fn target<'a>(world: &'a mut World, request: &Request, gone: i64) -> Outcome<&'a mut Message> {
    let message = world.revise(&request.ids[0]).ok_or_else(|| Refusal::new(230_001, "invalid message_id"))?;
    ensure(!message.recalled, gone, "The message was withdrawn.")?;
    Ok(message)
}

fn deliver(world: &mut World, request: &Request, chat: String, parent: Option<String>) -> Outcome<Reply> {
    reading::joined(world, &chat)?;
    let uuid = request.optional("uuid");
    ensure(uuid.len() <= 50, 99_992_402, "field validation failed: uuid is over 50 characters")?;
    if let Some(first) = world.sent_uuids.get(uuid) {
        return Ok(Reply::Data(reading::item(world, &world.messages[first], request)));
    }
    let kind = request.text("msg_type")?;
    let limit = if kind == "text" { TEXT_BYTES } else { world.config.card_bytes };
    ensure(request.bytes <= limit, 230_025, TOO_LONG)?;
    let content = request.embedded("content", 230_001)?;
    let id = new_id("om_");
    let card = if kind == "interactive" {
        Some(attach_card(world, &content, &id).map_err(Refusal::in_message)?)
    } else {
        check_content(world, kind, &content)?;
        None
    };
    if !uuid.is_empty() {
        world.sent_uuids.insert(uuid.into(), id.clone());
    }
    let message = Message {
        id: id.clone(),
        chat,
        from: BOT.into(),
        from_bot: true,
        kind: kind.into(),
        content: request.optional("content").into(),
        at: now(),
        parent,
        card,
        ..Message::default()
    };
    world.post(message, request.fields["reply_in_thread"] == true);
    Ok(Reply::Data(reading::item(world, &world.messages[&id], request)))
}

/// Ties a card entity, or a card given inline, to its message. An inline card goes by the message's id.
fn attach_card(world: &mut World, content: &Value, message: &str) -> Outcome<String> {
    let id = if content["type"] == "card" {
        content["data"]["card_id"].as_str().unwrap_or_default()
    } else {
        let card = Card::new(world, content.clone())?;
        world.cards.insert(message.into(), card);
        message
    };
    let card = world.cards.get_mut(id).ok_or_else(|| Refusal::new(200_740, "cardid is invalid"))?;
    ensure(card.message.is_none(), 200_780, "card binding biz count over limit")?;
    card.message = Some(message.into());
    Ok(id.into())
}

/// A post's lines of nodes, with or without a language around them.
pub fn post_lines(content: &Value) -> impl Iterator<Item = &Vec<Value>> {
    let post = ["en_us", "zh_cn"].iter().find_map(|language| content.get(language)).unwrap_or(content);
    post["content"].as_array().into_iter().flatten().filter_map(Value::as_array)
}

fn check_content(world: &World, kind: &str, content: &Value) -> Outcome<()> {
    let uploaded = |key: &Value, kinds: &[&str]| {
        let resource = world.resources.get(key.as_str().unwrap_or_default());
        resource.is_some_and(|resource| resource.uploaded && kinds.contains(&resource.kind.as_str()))
    };
    let valid = match kind {
        "text" => content["text"].as_str().is_some_and(|text| !text.is_empty()),
        "post" => {
            let node_is_valid = |node: &Value| match node["tag"].as_str() {
                Some("img") => uploaded(&node["image_key"], &["image"]),
                Some("text" | "md" | "a" | "code_block") => node["text"].is_string(),
                Some("at" | "hr" | "emotion" | "media") => true,
                _ => false,
            };
            content.get("content").is_none()
                && post_lines(content).next().is_some()
                && post_lines(content).flatten().all(node_is_valid)
        }
        "image" => uploaded(&content["image_key"], &["image"]),
        "file" => uploaded(&content["file_key"], &["stream", "pdf", "doc", "xls", "ppt"]),
        "audio" => uploaded(&content["file_key"], &["opus"]),
        "media" => uploaded(&content["file_key"], &["mp4"]),
        _ => false,
    };
    ensure(valid, 230_001, format!("Your request contains an invalid request parameter, ext=invalid {kind} content"))
}

pub fn patch(world: &mut World, request: &Request) -> Outcome<Reply> {
    ensure(request.bytes <= world.config.card_bytes, 230_025, TOO_LONG)?;
    let card = target(world, request, 230_011)?.card.clone();
    let id = card.ok_or_else(|| Refusal::new(230_001, "This message is NOT a card of this app."))?;
    let json = request.embedded("content", 230_001)?;
    if world.cards[&id].clicks > 0 {
        return Err(Refusal::new(11310, "card action is lock").in_message());
    }
    card::replace(world, &id, json, request.route.name).map_err(Refusal::in_message)?;
    Ok(Reply::Data(json!({})))
}

pub fn recall(world: &mut World, request: &Request) -> Outcome<Reply> {
    let message = target(world, request, 230_011)?;
    ensure(message.from == BOT, 230_026, "No permission to recall this message.")?;
    world.recall(&request.ids[0]);
    Ok(Reply::Data(json!({})))
}

pub fn react(world: &mut World, request: &Request) -> Outcome<Reply> {
    let emoji = request.fields["reaction_type"]["emoji_type"].as_str().unwrap_or_default();
    let glyph = markdown::emoji(emoji).ok_or_else(|| Refusal::new(231_001, "reaction type is invalid."))?;
    let reactions = &mut target(world, request, 231_003)?.reactions;
    let earlier = reactions.iter().find(|reaction| reaction.emoji == emoji).cloned();
    let fresh = Reaction { id: new_id(""), emoji: emoji.into(), glyph, at: now() };
    let reaction = earlier.unwrap_or_else(|| reactions.push_mut(fresh).clone());
    Ok(echo(world, request, "im.message.reaction.created_v1", &reaction))
}

pub fn unreact(world: &mut World, request: &Request) -> Outcome<Reply> {
    let reactions = &mut target(world, request, 231_003)?.reactions;
    let reaction = reactions.extract_if(.., |reaction| reaction.id == request.ids[1]).next();
    let reaction = reaction.ok_or_else(|| Refusal::new(231_011, "invalid reaction_id"))?;
    Ok(echo(world, request, "im.message.reaction.deleted_v1", &reaction))
}

/// The bot's own reactions come back to it as events.
fn echo(world: &mut World, request: &Request, event: &str, reaction: &Reaction) -> Reply {
    let (kind, time) = (json!({ "emoji_type": reaction.emoji }), stamp(now()));
    let body = json!({
        "message_id": request.ids[0], "reaction_type": kind,
        "operator_type": "app", "app_id": APP_ID, "action_time": time,
    });
    world.publish(event, "im:message:readonly", &body);
    let operator = json!({ "operator_id": APP_ID, "operator_type": "app" });
    Reply::Data(json!({ "reaction_id": reaction.id, "reaction_type": kind, "operator": operator, "action_time": time }))
}
