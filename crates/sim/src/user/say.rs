//! A person's message, and the event that tells the app of it.

use std::sync::LazyLock;

use base64::{Engine, engine::general_purpose::STANDARD};
use regex::{Captures, Regex};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use crate::{
    socket::person,
    world::{BOT, ChatKind, Feishu, Message, OWNER, Resource, TENANT, World, new_id, now, stamp},
};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Attachment {
    /// A key that starts with `img_` is a picture's.
    pub key: Option<String>,
    pub name: String,
    #[serde(deserialize_with = "from_base64")]
    pub bytes: Vec<u8>,
}

fn from_base64<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u8>, D::Error> {
    STANDARD.decode(String::deserialize(from)?).map_err(serde::de::Error::custom)
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[expect(clippy::struct_excessive_bools, reason = "independent options")]
pub struct Say {
    /// The quoted message's chat, else the sender's direct chat, if not given.
    pub chat: Option<String>,
    /// The direct chat's person, else the owner, if not given.
    pub from: Option<String>,
    pub from_bot: bool,
    /// `<@open_id>`, `<@bot>` and `<@all>` become real mentions, here and in `content`.
    pub text: String,
    pub at_bot: bool,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// A string goes as it is; anything else is serialized.
    pub content: Option<Value>,
    pub image: Option<Attachment>,
    pub file: Option<Attachment>,
    /// What the keys in `content` stand for.
    pub resources: Vec<Attachment>,
    pub bundle: Vec<Say>,
    pub reply_to: Option<String>,
    pub in_thread: bool,
    pub id: Option<String>,
    pub age_ms: f64,
    /// No event is sent.
    pub history_only: bool,
}

impl Say {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Said {
    pub id: String,
    pub chat: String,
    pub thread: Option<String>,
    pub at: f64,
    /// The index of the event's delivery, if the app gets one.
    pub delivery: Option<usize>,
}

impl Message {
    pub fn mentions_bot(&self) -> bool {
        self.mentions.iter().any(|user| user == BOT)
    }

    /// The content as apps get it, which for a 2.0 card is only a notice.
    pub fn public_content(&self) -> String {
        let card = || serde_json::from_str::<Value>(&self.content).unwrap_or_default();
        if self.kind != "interactive" || (self.card.is_none() && card()["schema"] != "2.0") {
            return self.content.clone();
        }
        let notice = json!({ "tag": "text", "text": "请升级至最新版本客户端，以查看内容" });
        json!({ "title": card()["header"]["title"]["content"], "elements": [[notice]] }).to_string()
    }

    /// Adds the fields that Feishu leaves out when they are empty.
    pub fn add_relations(&self, target: &mut Value, mention: impl Fn(String, &str) -> Value) {
        for (key, id) in [("root_id", &self.root), ("parent_id", &self.parent), ("thread_id", &self.thread)] {
            if let Some(id) = id {
                target[key] = id.as_str().into();
            }
        }
        if !self.mentions.is_empty() {
            target["mentions"] =
                (1..).zip(&self.mentions).map(|(n, user)| mention(format!("@_user_{n}"), user)).collect();
        }
    }
}

fn keep(world: &mut World, attachment: Attachment, prefix: &str) -> String {
    let key = attachment.key.unwrap_or_else(|| new_id(prefix));
    let kind = if key.starts_with("img_") { "image" } else { "stream" }.into();
    let resource = Resource { bytes: attachment.bytes.into(), name: attachment.name, kind, uploaded: false };
    world.resources.insert(key.clone(), resource);
    key
}

/// Turns mention marks into placeholders, and lists whom they stand for.
fn place_mentions(content: &str) -> (String, Vec<String>) {
    static MARK: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"<@(bot|all|ou_\w+)>").expect("a valid pattern"));
    let mut users: Vec<String> = Vec::new();
    let content = MARK.replace_all(content, |mark: &Captures| {
        let user = match &mark[1] {
            "all" => return "@_all".into(),
            "bot" => BOT,
            user => user,
        };
        let index = users.iter().position(|known| known == user).unwrap_or_else(|| {
            users.push(user.into());
            users.len() - 1
        });
        format!("@_user_{}", index + 1)
    });
    (content.into(), users)
}

fn compose(world: &mut World, say: Say, chat: &str) -> Message {
    let from = say.from.or_else(|| world.chats[chat].user.clone()).unwrap_or_else(|| OWNER.into());
    for resource in say.resources {
        keep(world, resource, "file_v3_");
    }
    let (kind, content) = if let Some(image) = say.image {
        ("image", json!({ "image_key": keep(world, image, "img_v3_") }))
    } else if let Some(file) = say.file {
        ("file", json!({ "file_name": file.name.clone(), "file_key": keep(world, file, "file_v3_") }))
    } else if say.bundle.is_empty() {
        ("text", json!({ "text": if say.at_bot { format!("<@bot> {}", say.text) } else { say.text } }))
    } else {
        ("merge_forward", json!("Merged and Forwarded Message"))
    };
    let (content, mentions) = match say.content.unwrap_or(content) {
        Value::String(raw) => place_mentions(&raw),
        json => place_mentions(&json.to_string()),
    };
    mentions.iter().chain([&from]).for_each(|user| world.meet(user));
    Message {
        id: say.id.unwrap_or_else(|| new_id("om_")),
        chat: chat.into(),
        from,
        from_bot: say.from_bot,
        kind: say.kind.unwrap_or_else(|| kind.into()),
        content,
        at: now() - say.age_ms,
        parent: say.reply_to,
        mentions,
        bundle: say.bundle.into_iter().map(|child| compose(world, child, chat)).collect(),
        ..Message::default()
    }
}

fn announce(world: &mut World, id: &str) -> Option<usize> {
    let message = &world.messages[id];
    let chat = world.chats.get(&message.chat).filter(|chat| chat.has_bot)?;
    let (chat_type, scope) = match chat.kind {
        ChatKind::Direct => ("p2p", "im:message.p2p_msg:readonly"),
        _ if message.mentions_bot() && !world.config.grants("im:message.group_msg") => {
            ("group", "im:message.group_at_msg:readonly")
        }
        _ => ("group", "im:message.group_msg"),
    };
    let mut body = json!({
        "message_id": id, "chat_id": chat.id, "chat_type": chat_type, "message_type": message.kind,
        "content": if message.recalled { String::new() } else { message.public_content() },
        "create_time": stamp(message.at), "update_time": stamp(message.at),
    });
    message.add_relations(
        &mut body,
        |key, user| json!({ "key": key, "id": person(user), "name": world.name_of(user), "tenant_key": TENANT }),
    );
    // A topic's first message does not always name its thread.
    if world.config.harsh() && message.root.is_none() {
        body.as_object_mut()?.remove("thread_id");
    }
    let sender_type = if message.from_bot { "bot" } else { "user" };
    let sender = json!({ "sender_id": person(&message.from), "sender_type": sender_type, "tenant_key": TENANT });
    world.publish("im.message.receive_v1", scope, &json!({ "sender": sender, "message": body }))
}

impl Feishu {
    pub fn say(&self, say: Say) -> Result<Said, String> {
        self.change(|world| {
            let quoted = say.reply_to.as_ref().map(|id| world.messages.get(id).ok_or(format!("no message {id}")));
            let chat = say.chat.clone().or(quoted.transpose()?.map(|quoted| quoted.chat.clone()));
            let chat = chat.unwrap_or_else(|| world.direct_chat(say.from.as_deref().unwrap_or(OWNER)));
            if !world.chats.contains_key(&chat) {
                return Err(format!("no chat {chat}"));
            }
            if let Some(id) = say.id.as_ref().filter(|id| world.messages.contains_key(*id)) {
                return Err(format!("{id} was said before: redeliver it instead"));
            }
            let (in_thread, history_only) = (say.in_thread, say.history_only);
            let message = compose(world, say, &chat);
            let Message { id, thread, at, .. } = world.post(message, in_thread).clone();
            let delivery = if history_only { None } else { announce(world, &id) };
            Ok(Said { id, chat, thread, at, delivery })
        })
    }

    /// Delivers a message again, under a new event id.
    pub fn redeliver(&self, message: &str) -> Result<Option<usize>, String> {
        self.change(|world| {
            world
                .messages
                .contains_key(message)
                .then(|| announce(world, message))
                .ok_or(format!("no message {message}"))
        })
    }
}
