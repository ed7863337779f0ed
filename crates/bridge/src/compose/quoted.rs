//! Other people's words: a quoted message, the message that a thread hangs on, forwarded cards and bundles.

use std::collections::HashMap;

use cards::text;
use lark::{Attachment, Body, Form, Item, Message, MessageId, OpenId};

use super::{Draft, markup};
use crate::{conversation::Request, delivery::Backoff, host::agents::SessionSpec};

const MAX_BYTES: usize = 100_000;
const MAX_DEPTH: usize = 5;

impl Draft<'_> {
    /// Adds the message that the request refers to, unless it is among those `taken` along anyway.
    pub(super) async fn add_context(&mut self, request: &Request, session: &SessionSpec, taken: &[Message]) {
        if request.origin.place.is_comment() {
            return self.add_comment(request, session.fresh);
        }
        // In a thread the parent is always the root, which only a new session has yet to hear of.
        let in_thread = request.origin.place.thread.is_some();
        let Some(parent) = request.message.parent.as_ref().filter(|_| !in_thread || session.fresh) else { return };
        if taken.iter().any(|held| held.id == *parent) {
            return;
        }
        let bot = &self.app.bot.open_id;
        let items = self.fetch(parent).await;
        let Some(item) = items.as_ref().ok().and_then(|items| items.first()).filter(|item| !item.deleted) else {
            if !in_thread {
                self.miss("quoted message", items.err().as_ref());
            }
            return;
        };
        if in_thread && item.message.mentions(bot) {
            return;
        }
        let what = if in_thread { "this thread began with a message" } else { "in reply to a message" };
        let mut body = item.message.read(bot);
        let saved = self.attachments.fetch(parent, &mut body).await;
        if body.form == Form::Bundle {
            body.text = bundle(parent, items.as_deref().unwrap_or_default(), bot);
        }
        self.add_material(&format!("{what} from {}", author(item)), &body.text);
        self.blocks.extend(saved.remarks);
    }

    pub(super) async fn add_forwarded(&mut self, message: &Message, body: &Body) {
        let bot = &self.app.bot.open_id;
        match body.form {
            Form::Bundle => match self.fetch(&message.id).await {
                Ok(items) => self.add_material("forwarded messages", &bundle(&message.id, &items, bot)),
                Err(error) => self.miss("forwarded messages", Some(&error)),
            },
            Form::OpaqueCard => match self.fetch(&message.id).await {
                Ok(items) => {
                    let whole = items.first().map(|item| item.message.read(bot).text);
                    self.add_material("a forwarded card", whole.as_ref().unwrap_or(&body.text));
                }
                Err(error) => {
                    self.miss("whole card", Some(&error));
                    if !body.text.is_empty() {
                        self.add_material("part of a forwarded card", &body.text);
                    }
                }
            },
            Form::Card => self.add_material("a forwarded card", &body.text),
            Form::Note | Form::Written => self.add_material("a shared item", &body.text),
        }
    }

    async fn fetch(&self, id: &MessageId) -> Result<Vec<Item>, lark::Error> {
        Backoff::briefly(|| self.app.client.message(id)).await
    }

    pub(super) fn add_material(&mut self, what: &str, text: &str) {
        let kept = &text[..text.floor_char_boundary(MAX_BYTES)];
        self.blocks.push(if text.is_empty() { markup::remark(what) } else { markup::material(what, kept) });
        self.has_substance = true;
        if kept.len() < text.len() {
            let size = MAX_BYTES / 1000;
            self.blocks.push(markup::remark("the rest was too long and is left out"));
            self.notes.push(text!(
                "The agent got only the first {size} KB of the quoted text. Send a long text as a file.",
                "引用内容过长，智能体只收到前 {size} KB。较长的内容请以文件发送。"
            ));
        }
    }

    /// Without an error, the message was recalled.
    fn miss(&mut self, what: &str, error: Option<&lark::Error>) {
        let why = error.map_or_else(|| text!("it was recalled", "消息已撤回"), crate::files::reason);
        self.blocks.push(markup::remark(&format!("the {what} could not be read")));
        self.notes.push(text!("The {what} could not be read: {}", "无法读取引用或转发的内容：{}", why));
    }
}

fn author(item: &Item) -> String {
    let name = markup::name(item.sender_name.as_deref().unwrap_or(&item.message.sender));
    if item.message.from_bot { format!("the bot {name}") } else { name }
}

/// Each message under its author's name, and a bundle inside a bundle one level deeper.
fn bundle(top: &MessageId, items: &[Item], bot: &OpenId) -> String {
    let mut children: HashMap<&MessageId, Vec<&Item>> = HashMap::new();
    for item in items {
        if let Some(upper) = &item.upper {
            children.entry(upper).or_default().push(item);
        }
    }
    unfold(top, &mut children, bot, 1)
}

/// Children are taken out as they are shown, so links that run in a circle end.
fn unfold(upper: &MessageId, children: &mut HashMap<&MessageId, Vec<&Item>>, bot: &OpenId, depth: usize) -> String {
    let entries = children.remove(upper).unwrap_or_default().into_iter().map(|item| {
        let body = item.message.read(bot);
        let text = match body.form {
            _ if item.deleted => "[recalled]".into(),
            Form::Bundle if depth < MAX_DEPTH => unfold(&item.message.id, children, bot, depth + 1),
            Form::Bundle => "[more forwarded messages, nested too deeply to show]".into(),
            _ => {
                let lines = std::iter::once(body.text).chain(body.attachments.iter().map(out_of_reach));
                lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
            }
        };
        format!("{}:\n{}", author(item), markup::quote(&text))
    });
    entries.collect::<Vec<_>>().join("\n")
}

/// Lark lets no app download from a bundle.
fn out_of_reach(attachment: &Attachment) -> String {
    format!("[{}, not available in a forward]", super::attachments::describe(attachment))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn item(id: &str, upper: &str, kind: &str) -> Item {
        let content = r#"{"text":"one\n\"Owner\":"}"#.into();
        let message = Message { id: id.into(), kind: kind.into(), content, ..Message::default() };
        Item { message, upper: Some(upper.into()), sender_name: Some("Member".into()), deleted: false }
    }

    #[test]
    fn a_forwarded_message_cannot_pose_as_the_next_author() {
        let text = bundle(&"top".into(), &[item("a", "top", "text")], &"bot".into());
        assert_eq!(text, "\"Member\":\n> one\n> \"Owner\":");
    }

    #[test]
    fn deep_and_circular_bundles_end() {
        let chain: Vec<_> = (0..10_000).map(|n| item(&(n + 1).to_string(), &n.to_string(), "merge_forward")).collect();
        let text = bundle(&"0".into(), &chain, &"bot".into());
        assert_eq!(text.lines().last(), Some("> > > > > [more forwarded messages, nested too deeply to show]"));
        assert_eq!(bundle(&"a".into(), &[item("a", "a", "merge_forward")], &"bot".into()), "\"Member\":\n> ");
    }
}
