//! Reads a message's content as Markdown and attachments. JSON's nesting limit bounds every recursion here.

mod card;
mod names;
mod post;
#[cfg(test)]
mod tests;

use serde_json::Value;

use self::names::Names;
use crate::{Message, OpenId, json::Lenient};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Body {
    /// Markdown, without the bot's own mention and with other people as `@Name`.
    pub text: String,
    pub attachments: Vec<Attachment>,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A text, a post or a bare attachment.
    Written,
    /// The text is the card's real text.
    Card,
    /// The card must be fetched. The text is what little the event showed of it.
    OpaqueCard,
    /// Forwarded messages, which must be fetched.
    Bundle,
    /// The text describes something that has no text of its own.
    Note,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attachment {
    pub kind: AttachmentKind,
    pub key: String,
    /// As the sender wrote it, so not safe as a path.
    pub name: Option<String>,
    pub duration_ms: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttachmentKind {
    Image,
    File,
    Audio,
    Video,
}

impl Attachment {
    fn from_wire(kind: AttachmentKind, fields: &Value) -> Option<Self> {
        // A video has an image key too, but that is only its cover.
        let key = if kind == AttachmentKind::Image { "image_key" } else { "file_key" };
        let (name, duration_ms) = (fields["file_name"].filled(), fields["duration"].integer());
        Some(Self { kind, key: fields[key].filled()?, name, duration_ms })
    }
}

impl Body {
    fn new(form: Form, text: String) -> Self {
        Self { text, attachments: Vec::new(), form }
    }
}

impl Message {
    pub fn read(&self, bot: &OpenId) -> Body {
        let content: Value = serde_json::from_str(&self.content).unwrap_or_default();
        let names = Names::new(&self.mentions, bot);
        let attached = |kind| {
            let attachments = vec![Attachment::from_wire(kind, &content)?];
            Some(Body { attachments, ..Body::new(Form::Written, String::new()) })
        };
        let body = match self.kind.as_str() {
            "text" => content["text"].as_str().map(|text| Body::new(Form::Written, names.tidy(names.resolve(text)))),
            "post" => post::read(&content, &names),
            "image" => attached(AttachmentKind::Image),
            "file" => attached(AttachmentKind::File),
            "audio" => attached(AttachmentKind::Audio),
            "media" | "video" => attached(AttachmentKind::Video),
            "interactive" => Some(card::read(&content, &names)),
            "merge_forward" => Some(Body::new(Form::Bundle, "[forwarded messages]".into())),
            kind => Some(note(kind, &content, &names)),
        };
        body.unwrap_or_else(|| Body::new(Form::Note, format!("[{} message, recalled or unreadable]", self.kind)))
    }
}

fn note(kind: &str, content: &Value, names: &Names<'_>) -> Body {
    let fields = |keys: &[&str]| keys.iter().filter_map(|key| content[key].filled()).collect::<Vec<String>>();
    let (label, details) = match kind {
        "sticker" => ("sticker", Vec::new()),
        "folder" => ("folder, which cannot be downloaded", fields(&["file_name"])),
        "share_chat" => ("shared group", fields(&["chat_id"])),
        "share_user" => ("shared contact", fields(&["user_id"])),
        "location" => {
            let axes = ["latitude", "longitude"].into_iter();
            let position = axes.filter_map(|axis| Some(format!("{axis} {}", content[axis].filled::<&str>()?)));
            ("location", fields(&["name"]).into_iter().chain(position).collect())
        }
        "todo" => ("task", post::read(&content["summary"], names).map(|summary| summary.text).into_iter().collect()),
        "vote" => {
            let options = content["options"].list().iter().filter_map(Lenient::filled);
            ("poll", fields(&["topic"]).into_iter().chain(options).collect())
        }
        "calendar" | "general_calendar" | "share_calendar_event" => ("calendar event", fields(&["summary"])),
        "video_chat" => ("video call", fields(&["topic"])),
        "hongbao" => ("red packet", fields(&["text"])),
        "system" => ("system notice", fields(&["template"])),
        _ => ("message of an unsupported type", vec![kind.to_owned()]),
    };
    let text = if details.is_empty() { format!("[{label}]") } else { format!("[{label}: {}]", details.join(", ")) };
    Body::new(Form::Note, text)
}
