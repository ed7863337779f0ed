//! What Lark tells the app over the long connection.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{ChatId, MessageId, OpenId, ThreadId, json::Lenient};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Message {
    pub id: MessageId,
    pub chat: ChatId,
    pub direct: bool,
    pub thread: Option<ThreadId>,
    /// The top of a chain of quotes, or of a thread.
    pub root: Option<MessageId>,
    /// The quoted message. In a thread it is always the root, and means no quote.
    pub parent: Option<MessageId>,
    pub sender: OpenId,
    pub from_bot: bool,
    pub created_ms: i64,
    /// Lark's message type, such as `text` or `post`.
    pub kind: String,
    /// As Lark sent it. [`Message::read`] makes sense of it.
    pub content: String,
    pub mentions: Vec<Mention>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mention {
    /// The placeholder in the content, such as `@_user_1`.
    pub key: String,
    pub id: OpenId,
    pub name: String,
}

/// A use of a card's button, menu or form. Anyone who sees the card can make one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Click {
    pub operator: OpenId,
    pub message: MessageId,
    pub chat: ChatId,
    /// Null when the control has none, which a form's submit button may not.
    pub value: Value,
    pub name: Option<String>,
    /// The choice in a menu outside a form.
    pub option: Option<String>,
    pub form: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Message(Message),
    Click(Click),
    Recalled { message: MessageId, chat: ChatId },
    BotAdded { chat: ChatId, by: OpenId, name: String },
    BotRemoved { chat: ChatId },
    Menu { event_id: String, by: OpenId, key: String },
    Other,
}

/// Lark waits three seconds for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ack {
    Taken,
    /// Asks for the event again later. Clicks never come again.
    Retry,
    /// Answers a click with a toast, a card or both.
    Answer(Value),
}

impl Message {
    /// Whether the message names this person or bot. `@all` names nobody.
    pub fn mentions(&self, id: &OpenId) -> bool {
        !id.is_empty() && self.mentions.iter().any(|mention| mention.id == *id)
    }

    /// The fields that events and history spell alike.
    pub(crate) fn placed(message: &Value) -> Self {
        Self {
            id: message["message_id"].text().into(),
            chat: message["chat_id"].text().into(),
            thread: message["thread_id"].filled(),
            root: message["root_id"].filled(),
            parent: message["parent_id"].filled(),
            created_ms: message["create_time"].integer().unwrap_or(0),
            mentions: message["mentions"].list().iter().map(Mention::from_wire).collect(),
            ..Self::default()
        }
    }

    pub(crate) fn is_bot(sender: &Value) -> bool {
        matches!(sender["sender_type"].text(), "bot" | "app")
    }
}

impl Mention {
    fn from_wire(mention: &Value) -> Self {
        // History has the bare id where an event has an object.
        let id = mention["id"].get("open_id").unwrap_or(&mention["id"]);
        Self { key: mention["key"].text().into(), id: id.text().into(), name: mention["name"].text().into() }
    }
}

impl Event {
    pub(crate) fn from_wire(envelope: &Value) -> Self {
        let (header, event) = (&envelope["header"], &envelope["event"]);
        let chat = || event["chat_id"].text().into();
        match header["event_type"].text() {
            "im.message.receive_v1" => message(event).map_or(Self::Other, Self::Message),
            "card.action.trigger" => Self::Click(click(event)),
            "im.message.recalled_v1" => Self::Recalled { message: event["message_id"].text().into(), chat: chat() },
            "im.chat.member.bot.added_v1" => Self::BotAdded {
                chat: chat(),
                by: event["operator_id"]["open_id"].text().into(),
                name: event["name"].text().into(),
            },
            "im.chat.member.bot.deleted_v1" => Self::BotRemoved { chat: chat() },
            "application.bot.menu_v6" => Self::Menu {
                event_id: header["event_id"].text().into(),
                by: event["operator"]["operator_id"]["open_id"].text().into(),
                key: event["event_key"].text().into(),
            },
            _ => Self::Other,
        }
    }
}

/// A message without an id can be neither told from a repeat nor answered.
fn message(event: &Value) -> Option<Message> {
    let (sender, fields) = (&event["sender"], &event["message"]);
    let message = Message {
        direct: fields["chat_type"] == "p2p",
        sender: sender["sender_id"]["open_id"].text().into(),
        from_bot: Message::is_bot(sender),
        kind: fields["message_type"].text().into(),
        content: fields["content"].text().into(),
        ..Message::placed(fields)
    };
    (!message.id.is_empty()).then_some(message)
}

fn click(event: &Value) -> Click {
    let (action, context) = (&event["action"], &event["context"]);
    Click {
        operator: event["operator"]["open_id"].text().into(),
        message: context["open_message_id"].text().into(),
        chat: context["open_chat_id"].text().into(),
        value: action["value"].clone(),
        name: action["name"].filled(),
        option: action["option"].filled(),
        form: action["form_value"].as_object().cloned().unwrap_or_default(),
    }
}
