//! Sending and changing messages.

use std::convert::identity;

use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::body;
use crate::{
    CardId, ChatId, Client, CommentThread, Error, MessageId, OpenId, ThreadId, budget::Key, client::Call, json::Lenient,
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Target {
    Chat(ChatId),
    User(OpenId),
    Reply { to: MessageId, chat: ChatId, in_thread: bool },
}

/// Sent as given: an `<at>` tag in a text or a post is a live mention.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Content {
    Text(String),
    /// Markdown.
    Post(String),
    Card(Value),
    /// An entity can be sent only once.
    CardEntity(CardId),
    /// The key of an uploaded image.
    Image(String),
    /// The key of an uploaded file.
    File(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sent {
    pub message_id: MessageId,
    pub chat_id: ChatId,
    pub thread_id: Option<ThreadId>,
    /// By Lark's clock, like [`Message::created_ms`](crate::Message::created_ms).
    pub created_ms: Option<i64>,
}

impl Content {
    fn on_the_wire(&self) -> (&'static str, String) {
        let (kind, content) = match self {
            Self::Text(text) => ("text", &json!({ "text": text })),
            Self::Post(text) => ("post", &json!({ "zh_cn": { "content": [[{ "tag": "md", "text": text }]] } })),
            Self::Card(card) => ("interactive", card),
            Self::CardEntity(id) => ("interactive", &json!({ "type": "card", "data": { "card_id": id } })),
            Self::Image(key) => ("image", &json!({ "image_key": key })),
            Self::File(key) => ("file", &json!({ "file_key": key })),
        };
        (kind, content.to_string())
    }
}

impl Client {
    /// Lark sends once an hour for each `uuid` (50 characters at most), so a retry repeats it.
    pub async fn send(&self, target: &Target, content: &Content, uuid: &str) -> Result<Sent, Error> {
        let (kind, content) = content.on_the_wire();
        let mut message = json!({ "msg_type": kind, "content": content, "uuid": uuid });
        let create = |path| Call::new("send a message", Method::POST, path, &[]);
        let replied_to: [&str; 1];
        let call = match target {
            Target::Chat(chat) => {
                message["receive_id"] = json!(chat);
                create("im/v1/messages?receive_id_type=chat_id").limited_by(Key::Chat(chat.clone()))
            }
            Target::User(user) => {
                message["receive_id"] = json!(user);
                create("im/v1/messages?receive_id_type=open_id").limited_by(Key::User(user.clone()))
            }
            Target::Reply { to, chat, in_thread } => {
                message["reply_in_thread"] = json!(in_thread);
                replied_to = [to];
                Call::new("send a reply", Method::POST, "im/v1/messages/:/reply", &replied_to)
                    .limited_by(Key::Chat(chat.clone()))
            }
        };
        let reply = self.call(call, body(&message)).await?;
        // The reply to a repeated uuid is undocumented. The message is there, so a missing id is no failure.
        let data = &reply["data"];
        let sent = Sent {
            message_id: data["message_id"].text().into(),
            chat_id: data["chat_id"].text().into(),
            thread_id: data["thread_id"].filled(),
            created_ms: data["create_time"].integer(),
        };
        if let Target::User(user) = target
            && !sent.chat_id.is_empty()
        {
            self.0.budget.note_direct_chat(user, &sent.chat_id);
        }
        Ok(sent)
    }

    /// Replaces a card that was sent inline.
    pub async fn patch_card(&self, message: &MessageId, card: &Value) -> Result<(), Error> {
        let ids = [&**message];
        let call = Call::new("update a message", Method::PATCH, "im/v1/messages/:", &ids)
            .limited_by(Key::Message(message.clone()));
        self.call(call, body(&json!({ "content": card.to_string() }))).await.map(drop)
    }

    pub async fn recall(&self, message: &MessageId) -> Result<(), Error> {
        let ids = [&**message];
        self.call(Call::new("recall a message", Method::DELETE, "im/v1/messages/:", &ids), identity).await.map(drop)
    }

    /// `emoji` is Lark's name for it, and case matters: `OnIt`, `DONE`.
    pub async fn react(&self, message: &MessageId, emoji: &str) -> Result<(), Error> {
        if let Some((thread, reply)) = CommentThread::of_reply(message) {
            return self.react_to_reply(&thread, reply, emoji).await;
        }
        let ids = [&**message];
        let call = Call::new("add a reaction", Method::POST, "im/v1/messages/:/reactions", &ids);
        self.call(call, body(&json!({ "reaction_type": { "emoji_type": emoji } }))).await.map(drop)
    }
}
