//! Comments on documents. A thread is a place like any chat; what differs is that its words have to be fetched.

use std::time::Duration;

use cards::{Text, text};
use lark::{Comment, CommentPart, CommentReply, CommentThread, Message};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    app::App,
    files,
    routing::{Address, Place},
};

/// The commands that a comment takes. The others answer with buttons, or with what not every reader should see.
const COMMANDS: [&str; 2] = ["stop", "new"];
const EARLIER_REPLIES: usize = 30;
/// The event can come before its reply is readable.
const LOOKS: usize = 4;
const BETWEEN_LOOKS: Duration = Duration::from_millis(700);

/// The content of a comment's message, once it is fetched. It reads as a text message.
#[derive(Default, Serialize, Deserialize)]
pub struct Fetched {
    text: String,
    pub quote: Option<String>,
    pub earlier: Vec<Earlier>,
}

#[derive(Serialize, Deserialize)]
pub struct Earlier {
    /// `None` for the bot.
    pub author: Option<String>,
    pub text: String,
    /// It came after the conversation's last message, and is not the bot's own.
    pub is_news: bool,
}

impl Fetched {
    pub fn of(message: &Message) -> Self {
        serde_json::from_str(&message.content).unwrap_or_default()
    }
}

/// Fills in a comment's words, and leaves any other message as it is. `None` for one that cannot run, and is settled.
pub async fn complete(app: &App, message: Message) -> Option<Message> {
    let Some(thread) = CommentThread::of(&message.chat) else { return Some(message) };
    let fetched = fetch(app, &thread, &message).await;
    let why = match fetched.inspect_err(|error| tracing::warn!(%error, "an unread comment")) {
        Ok(Some(fetched)) => return Some(Message { content: json!(fetched).to_string(), ..message }),
        Ok(None) => text!("it has been deleted.", "该评论已被删除。"),
        Err(error) => text!(
            "{}\nCheck that the bot may comment on the document, then mention it again.",
            "{}\n请确认机器人有该文档的评论权限，然后重新 @ 它。",
            files::reason(&error)
        ),
    };
    let unread = text!("Your comment on a document could not be read: {}", "无法读取你在文档中的评论：{}", why);
    app.delivery.notify(&format!("unread:{}", message.id), &Address::person(&message.sender), unread.into());
    app.inbox.settle(&message.id);
    None
}

async fn fetch(app: &App, thread: &CommentThread, message: &Message) -> Result<Option<Fetched>, lark::Error> {
    for _ in 0..LOOKS {
        if let Some(Comment { quote, replies, .. }) = app.delivery.outlast(|| app.client.comment(thread)).await?
            && let Some(position) = replies.iter().position(|reply| reply.id == message.id)
        {
            let earlier = earlier(app, &Place::of(message), &replies[..position]).await;
            return Ok(Some(Fetched { text: words(app, &replies[position]).await, quote, earlier }));
        }
        tokio::time::sleep(BETWEEN_LOOKS).await;
    }
    Ok(None)
}

async fn earlier(app: &App, place: &Place, replies: &[CommentReply]) -> Vec<Earlier> {
    let last_heard = app.sessions.record(place).map(|record| record.origin.message);
    let heard = replies.iter().position(|reply| Some(&reply.id) == last_heard.as_ref());
    let mut earlier = Vec::new();
    // The first says what the thread is about.
    let kept = replies.iter().enumerate().filter(|(index, _)| *index == 0 || index + EARLIER_REPLIES > replies.len());
    for (index, reply) in kept {
        let author = if reply.author == app.bot.open_id { None } else { Some(app.names.of(&reply.author).await) };
        let is_news = author.is_some() && Some(index) > heard;
        earlier.push(Earlier { author, text: words(app, reply).await, is_news });
    }
    earlier
}

/// Without the bot's own mention, and with other people as `@Name`.
async fn words(app: &App, reply: &CommentReply) -> String {
    let mut text = String::new();
    for part in &reply.parts {
        match part {
            CommentPart::Text(words) => text.push_str(words),
            CommentPart::Mention(person) if *person == app.bot.open_id => {}
            CommentPart::Mention(person) => text.extend(["@", &app.names.of(person).await]),
        }
    }
    text.trim().to_owned()
}

/// `command` is `None` for one that is not in our table.
pub fn check_command(place: &Place, command: Option<&str>) -> Result<(), Text> {
    if place.is_comment() && !command.is_some_and(|command| COMMANDS.contains(&command)) {
        return Err(text!(
            "Only /stop and /new work in a comment. For the rest, write to the bot in a chat.",
            "评论中只能使用 /stop 和 /new，其他命令请在聊天中发给机器人。"
        ));
    }
    Ok(())
}
