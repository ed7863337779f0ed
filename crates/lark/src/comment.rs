//! Comments on documents. A thread of them goes by a chat id of our making, and each reply by a message id.

use serde_json::Value;

use crate::{ChatId, Mention, Message, MessageId, json::Lenient};

const PREFIX: &str = "comment";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommentThread {
    pub(crate) file_type: String,
    pub(crate) file: String,
    pub(crate) id: String,
}

impl CommentThread {
    /// `None` for a real chat.
    pub fn of(chat: &ChatId) -> Option<Self> {
        Self::parse(chat)
    }

    /// The thread and the reply's own id. `None` for a real message.
    pub(crate) fn of_reply(message: &MessageId) -> Option<(Self, &str)> {
        let (chat, reply) = message.rsplit_once(':')?;
        Some((Self::parse(chat)?, reply))
    }

    fn parse(chat: &str) -> Option<Self> {
        let parts: Vec<_> = chat.strip_prefix(PREFIX)?.split(':').collect();
        let ["", file_type, file, id] = parts[..] else { return None };
        let thread = Self { file_type: file_type.into(), file: file.into(), id: id.into() };
        (!parts[1..].contains(&"")).then_some(thread)
    }

    pub(crate) fn message_id(&self, reply: &str) -> MessageId {
        format!("{PREFIX}:{}:{}:{}:{reply}", self.file_type, self.file, self.id).into()
    }
}

/// The event has no text, so the message is empty. It mentions whom the comment mentions.
pub(crate) fn message(header: &Value, event: &Value) -> Option<Message> {
    let meta = &event["notice_meta"];
    let chat = [PREFIX, meta["file_type"].text(), meta["file_token"].text(), event["comment_id"].text()].join(":");
    let reply = event["reply_id"].filled::<&str>().filter(|reply| !reply.contains(':'))?;
    let mention = Mention { id: meta["to_user_id"]["open_id"].text().into(), ..Mention::default() };
    Some(Message {
        id: CommentThread::parse(&chat)?.message_id(reply),
        chat: chat.into(),
        sender: meta["from_user_id"]["open_id"].text().into(),
        created_ms: header["create_time"].integer().unwrap_or(0),
        kind: "text".into(),
        content: r#"{"text":""}"#.into(),
        mentions: Vec::from_iter((event["is_mentioned"] == true).then_some(mention)),
        ..Message::default()
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn event(comment: &str, mentioned: bool) -> Option<Message> {
        let meta = json!({
            "file_type": "docx", "file_token": "Doc1",
            "from_user_id": { "open_id": "ou_member", "user_id": null }, "to_user_id": { "open_id": "ou_bot" },
        });
        let event = json!({ "comment_id": comment, "reply_id": "72", "is_mentioned": mentioned, "notice_meta": meta });
        message(&json!({ "create_time": "1234" }), &event)
    }

    #[test]
    fn a_comment_is_a_message_in_a_chat_of_its_own() {
        let message = event("71", true).unwrap();
        let thread = CommentThread { file_type: "docx".into(), file: "Doc1".into(), id: "71".into() };
        assert_eq!(CommentThread::of(&message.chat), Some(thread.clone()));
        assert_eq!(CommentThread::of_reply(&message.id), Some((thread, "72")));
        assert_eq!((&*message.sender, message.created_ms), ("ou_member", 1234));
        assert!(message.mentions(&"ou_bot".into()));
        assert!(!event("71", false).unwrap().mentions(&"ou_bot".into()));
    }

    #[test]
    fn nothing_else_passes_for_a_comment() {
        assert_eq!([event("", true), event("7:1", true)], [None, None]);
        assert_eq!(CommentThread::of(&"oc_1".into()), None);
        assert_eq!(CommentThread::of_reply(&"om_1".into()), None);
    }
}
