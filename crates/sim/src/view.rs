//! What a test reads: messages as a person sees them, the call log, and the state of the whole.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::Serialize;
use serde_json::Value;

use crate::{
    card::{CardView, Live, markdown::Markdown},
    rest::{Call, post_lines},
    world::{APP_ID, APP_SECRET, Chat, Feishu, Message, Reaction, World},
};

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MessageView {
    pub id: String,
    pub chat: String,
    pub from: String,
    pub from_bot: bool,
    #[serde(rename = "type")]
    pub kind: String,
    pub content: Value,
    pub at: f64,
    pub reply_to: Option<String>,
    pub root: Option<String>,
    pub thread: Option<String>,
    pub recalled: bool,
    /// All visible text, that of collapsed panels included. For a file, its name.
    pub text: String,
    pub live: Vec<Live>,
    pub reactions: Vec<Reaction>,
    pub card: Option<CardView>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub app_id: &'static str,
    pub app_secret: &'static str,
    /// Sockets that get events now.
    pub connections: usize,
    /// Sockets ever opened.
    pub opened: u64,
    pub pings: u64,
    pub metered: u64,
    pub users: BTreeMap<String, String>,
    pub chats: Vec<Chat>,
}

fn post_text(world: &World, content: &Value, live: &mut Vec<Live>) -> String {
    let mut show = |node: &Value| {
        let text = node["text"].as_str().unwrap_or_default();
        let markdown = match node["tag"].as_str() {
            Some("md") => Markdown::read(text),
            Some("at") => Markdown::read_text(&format!("<at user_id={}></at>", node["user_id"])),
            _ => return text.to_owned(),
        };
        live.extend(markdown.live());
        markdown.visible(world)
    };
    post_lines(content).map(|line| line.iter().map(&mut show).collect()).collect::<Vec<String>>().join("\n")
}

fn view(world: &World, message: &Message) -> MessageView {
    let mut content: Value = serde_json::from_str(&message.content).unwrap_or_else(|_| message.content.as_str().into());
    let mut live = Vec::new();
    let mut card = None;
    let mut text = if let Some(id) = &message.card {
        let (shown, text, now_live) = world.cards[id].view(world, id);
        (card, live, content) = (Some(shown), now_live, Value::Null);
        text
    } else if message.kind == "post" {
        post_text(world, &content, &mut live)
    } else if let Some(file) = content["file_key"].as_str().and_then(|key| world.resources.get(key)) {
        file.name.clone()
    } else {
        let markdown = Markdown::read_text(content["text"].as_str().unwrap_or_default());
        live.extend(markdown.live());
        markdown.visible(world)
    };
    // From the last, so that `@_user_1` is not found inside `@_user_10`.
    for (index, user) in message.mentions.iter().enumerate().rev() {
        text = text.replace(&format!("@_user_{}", index + 1), &format!("@{}", world.name_of(user)));
    }
    let Message { id, chat, from, from_bot, kind, at, parent, root, thread, recalled, reactions, .. } = message.clone();
    let reply_to = parent;
    MessageView {
        id,
        chat,
        from,
        from_bot,
        kind,
        content,
        at,
        reply_to,
        root,
        thread,
        recalled,
        text,
        live,
        reactions,
        card,
    }
}

impl World {
    /// A chat's messages that changed after a version, in the order in which they were sent.
    pub fn changed_messages(&self, chat: &str, since: u64) -> Vec<MessageView> {
        let messages = self.chats.get(chat).into_iter().flat_map(|chat| &chat.messages).map(|id| &self.messages[id]);
        messages.filter(|message| message.version > since).map(|message| view(self, message)).collect()
    }
}

impl Feishu {
    pub fn messages(&self, chat: &str) -> Vec<MessageView> {
        self.read(|world| world.changed_messages(chat, 0))
    }

    /// The call log, from an index on.
    pub fn calls(&self, from: usize) -> Vec<Call> {
        self.read(|world| world.calls.get(from..).unwrap_or_default().to_vec())
    }

    /// The bytes behind an image key or a file key.
    pub fn resource(&self, key: &str) -> Option<Bytes> {
        self.read(|world| world.resources.get(key).map(|resource| resource.bytes.clone()))
    }

    pub fn status(&self) -> Status {
        self.read(|world| Status {
            app_id: APP_ID,
            app_secret: APP_SECRET,
            connections: world.sockets.online(),
            opened: world.sockets.opened,
            pings: world.sockets.pings,
            metered: world.metered,
            users: world.users.clone(),
            chats: world.chats.values().cloned().collect(),
        })
    }
}
