//! What Lark tells the app over the long connection.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{ChatId, MessageId, OpenId, ThreadId, comment, json::Lenient};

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
    /// A comment on a document too: see [`CommentThread`](crate::CommentThread).
    Message(Message),
    Click(Click),
    Recalled {
        message: MessageId,
        chat: ChatId,
    },
    BotAdded {
        chat: ChatId,
        by: OpenId,
        name: String,
    },
    BotRemoved {
        chat: ChatId,
    },
    Menu {
        event_id: String,
        by: OpenId,
        key: String,
    },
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
            "drive.notice.comment_add_v1" => comment::message(header, event).map_or(Self::Other, Self::Message),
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn event(kind: &str, body: &Value) -> Event {
        Event::from_wire(&json!({ "header": { "event_type": kind, "event_id": "e1" }, "event": body }))
    }

    #[test]
    fn reads_a_message_with_null_empty_and_unknown_fields() {
        let body = json!({
            "sender": { "sender_id": { "open_id": "ou_other", "user_id": null }, "sender_type": "bot" },
            "message": {
                "message_id": "om_1", "chat_id": "oc_1", "chat_type": "p2p", "create_time": "1234", "novel": [1],
                "thread_id": "", "root_id": null, "parent_id": "om_0", "message_type": "text", "content": "{}",
                "mentions": [{ "key": "@_user_1", "id": { "open_id": "ou_bot" }, "name": null }],
            },
        });
        let expected = Message {
            id: "om_1".into(),
            chat: "oc_1".into(),
            direct: true,
            parent: Some("om_0".into()),
            sender: "ou_other".into(),
            from_bot: true,
            created_ms: 1234,
            kind: "text".into(),
            content: "{}".into(),
            mentions: vec![Mention { key: "@_user_1".into(), id: "ou_bot".into(), name: String::new() }],
            ..Message::default()
        };
        assert_eq!(event("im.message.receive_v1", &body), Event::Message(expected));
        assert_eq!(event("im.message.receive_v1", &json!({ "message": 3 })), Event::Other);
    }

    #[test]
    fn reads_a_form_that_has_no_value() {
        let body = json!({
            "operator": { "open_id": "ou_owner" },
            "context": { "open_message_id": "om_1", "open_chat_id": "oc_1" },
            "action": { "name": "submit", "form_value": { "pick": ["a", "b"] } },
        });
        let expected = Click {
            operator: "ou_owner".into(),
            message: "om_1".into(),
            chat: "oc_1".into(),
            name: Some("submit".into()),
            form: Map::from_iter([("pick".into(), json!(["a", "b"]))]),
            ..Click::default()
        };
        assert_eq!(event("card.action.trigger", &body), Event::Click(expected));
    }

    #[test]
    fn reads_the_other_events() {
        let operator = json!({ "open_id": "ou_owner" });
        let body = json!({
            "chat_id": "oc_1", "message_id": "om_1", "name": "Team", "event_key": "new",
            "operator_id": operator, "operator": { "operator_id": operator },
        });
        let (chat, by) = (|| ChatId::from("oc_1"), || OpenId::from("ou_owner"));
        for (kind, expected) in [
            ("im.message.recalled_v1", Event::Recalled { message: "om_1".into(), chat: chat() }),
            ("im.chat.member.bot.added_v1", Event::BotAdded { chat: chat(), by: by(), name: "Team".into() }),
            ("im.chat.member.bot.deleted_v1", Event::BotRemoved { chat: chat() }),
            ("application.bot.menu_v6", Event::Menu { event_id: "e1".into(), by: by(), key: "new".into() }),
            ("im.message.reaction.created_v1", Event::Other),
        ] {
            assert_eq!(event(kind, &body), expected);
        }
    }
}
