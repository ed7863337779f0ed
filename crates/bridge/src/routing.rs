//! Which conversation a message belongs to, and where its answers go.

use std::collections::HashMap;

use lark::{ChatId, Client, CommentThread, Message, MessageId, OpenId, Target, ThreadId};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// A direct chat, a group, one topic or thread, or a comment on a document. Each has its own session.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub chat: ChatId,
    pub thread: Option<ThreadId>,
    pub direct: bool,
}

impl Place {
    /// As far as the message itself tells.
    pub fn of(message: &Message) -> Self {
        Self { chat: message.chat.clone(), thread: message.thread.clone(), direct: message.direct }
    }

    pub fn is_comment(&self) -> bool {
        CommentThread::of(&self.chat).is_some()
    }

    pub fn key(&self) -> String {
        self.thread.as_ref().map_or_else(|| self.chat.to_string(), |thread| format!("{}/{thread}", self.chat))
    }

    pub fn from_key(key: &str, direct: bool) -> Self {
        let (chat, thread) = key.split_once('/').map_or((key, None), |(chat, thread)| (chat, Some(thread.into())));
        Self { chat: chat.into(), thread, direct }
    }
}

/// A message in its place: the thing that we reply to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub place: Place,
    pub message: MessageId,
    pub sender: OpenId,
    /// A second way into the thread, should `message` be recalled.
    pub thread_root: Option<MessageId>,
}

/// Where to send something: the first of its targets that still exists.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Address {
    /// What shares a lane arrives in order.
    pub lane: String,
    pub targets: Vec<Target>,
}

impl Address {
    pub fn person(id: &OpenId) -> Self {
        Self { lane: id.to_string(), targets: vec![Target::User(id.clone())] }
    }
}

impl Origin {
    pub fn reply(&self) -> Address {
        let Place { chat, thread, .. } = &self.place;
        let reply = |to: &MessageId| Target::Reply { to: to.clone(), chat: chat.clone(), in_thread: thread.is_some() };
        let replies = std::iter::once(&self.message).chain(&self.thread_root).map(reply);
        Address { lane: self.place.key(), targets: replies.chain([Target::Chat(chat.clone())]).collect() }
    }

    /// The same place without quoting the message. A thread can only be entered by a reply.
    pub fn beside(&self) -> Address {
        let mut address = self.reply();
        address.targets.retain(|target| self.place.thread.is_some() || matches!(target, Target::Chat(_)));
        address
    }
}

pub struct Routing {
    client: Client,
    topic_chats: Mutex<HashMap<ChatId, bool>>,
}

impl Routing {
    pub fn new(client: Client) -> Self {
        Self { client, topic_chats: Mutex::default() }
    }

    pub async fn origin(&self, message: &Message) -> Origin {
        let mut place = Place::of(message);
        // The message that opens a topic sometimes comes without its thread id.
        let is_group = !place.direct && !place.is_comment();
        if is_group && place.thread.is_none() && message.root.is_none() && self.has_topics(&place.chat).await {
            let fetched = self.client.message(&message.id).await.unwrap_or_default();
            place.thread = fetched.into_iter().next().and_then(|item| item.message.thread);
        }
        let thread_root = message.root.clone().filter(|_| place.thread.is_some());
        Origin { place, message: message.id.clone(), sender: message.sender.clone(), thread_root }
    }

    async fn has_topics(&self, chat: &ChatId) -> bool {
        if let Some(&known) = self.topic_chats.lock().get(chat) {
            return known;
        }
        let topics = match self.client.is_topic_chat(chat).await {
            Ok(topics) => topics,
            Err(error) if error.kind == lark::ErrorKind::ScopeMissing => false,
            // Unknown for now: the message itself will tell.
            Err(_) => return true,
        };
        self.topic_chats.lock().insert(chat.clone(), topics);
        topics
    }
}
