//! Reading and answering comments on documents.

use reqwest::Method;
use serde_json::{Value, json};

use super::body;
use crate::{Client, CommentThread, Error, ErrorKind, MessageId, OpenId, client::Call, json::Lenient};

/// Both count characters as they are on the wire.
const ELEMENT_CHARS: usize = 1000;
const COMMENT_CHARS: usize = 10_000;
/// Of 100 items each.
const MOST_PAGES: usize = 20;
/// Lark's code for any parameter that it dislikes, and for a reply to a comment on the whole document.
const NO_REPLY_POSSIBLE: i64 = 1_069_302;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comment {
    /// The passage that it is about. `None` for a comment on the whole document.
    pub quote: Option<String>,
    /// The comment itself, then its replies.
    pub replies: Vec<CommentReply>,
    is_whole: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommentReply {
    pub id: MessageId,
    pub author: OpenId,
    pub parts: Vec<CommentPart>,
    created_ms: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CommentPart {
    /// Words, or a link's address.
    Text(String),
    Mention(OpenId),
}

impl CommentThread {
    fn path_ids(&self) -> [&str; 3] {
        [&self.file, &self.id, &self.file_type]
    }

    fn read_reply(&self, reply: &Value) -> CommentReply {
        let part = |element: &Value| match element["type"].text() {
            "person" => CommentPart::Mention(element["person"]["user_id"].text().into()),
            "docs_link" => CommentPart::Text(element["docs_link"]["url"].text().into()),
            _ => CommentPart::Text(unescape(element["text_run"]["text"].text())),
        };
        CommentReply {
            id: self.message_id(reply["reply_id"].text()),
            author: reply["user_id"].text().into(),
            parts: reply["content"]["elements"].list().iter().map(part).collect(),
            created_ms: reply["create_time"].integer::<i64>().unwrap_or(0).saturating_mul(1000),
        }
    }
}

impl Client {
    /// `None` if it has been deleted.
    pub async fn comment(&self, thread: &CommentThread) -> Result<Option<Comment>, Error> {
        let (ids, path) = (
            [&*thread.file, &thread.file_type],
            "drive/v1/files/:/comments/batch_query?file_type=:&user_id_type=open_id",
        );
        let call = Call::new("read a comment", Method::POST, path, &ids);
        let found = self.call(call, body(&json!({ "comment_ids": [thread.id] }))).await?;
        let Some(comment) = found["data"]["items"].list().first() else { return Ok(None) };
        let replies = if comment["has_more"] == true {
            let path = "drive/v1/files/:/comments/:/replies?file_type=:&user_id_type=open_id";
            self.all_pages("read a comment's replies", path, &thread.path_ids()).await?
        } else {
            comment["reply_list"]["replies"].list().to_vec()
        };
        let is_whole = comment["is_whole"] == true;
        Ok(Some(Comment {
            quote: comment["quote"].filled().filter(|_| !is_whole).map(unescape),
            replies: replies.iter().map(|reply| thread.read_reply(reply)).collect(),
            is_whole,
        }))
    }

    /// A comment on the whole document takes no reply, so it is answered with another such comment.
    /// Lark does not recognise a repeat: see [`Self::has_commented`].
    pub async fn answer_comment(&self, thread: &CommentThread, text: &str) -> Result<(), Error> {
        let (ids, reply) = (thread.path_ids(), json!({ "content": { "elements": elements(text) } }));
        let path = "drive/v1/files/:/comments/:/replies?file_type=:&user_id_type=open_id";
        let Err(refusal) = self.call(Call::new("reply to a comment", Method::POST, path, &ids), body(&reply)).await
        else {
            return Ok(());
        };
        if refusal.code != Some(NO_REPLY_POSSIBLE) || !self.comment(thread).await?.is_some_and(|it| it.is_whole) {
            return Err(refusal);
        }
        let (ids, path) =
            ([&*thread.file, &thread.file_type], "drive/v1/files/:/comments?file_type=:&user_id_type=open_id");
        let call = Call::new("add a comment", Method::POST, path, &ids);
        self.call(call, body(&json!({ "reply_list": { "replies": [reply] } }))).await.map(drop)
    }

    /// Whether [`Self::answer_comment`] has posted this text since then.
    pub async fn has_commented(&self, thread: &CommentThread, text: &str, since_ms: i64) -> Result<bool, Error> {
        let Some(Comment { mut replies, is_whole, .. }) = self.comment(thread).await? else { return Ok(false) };
        if is_whole {
            let path = "drive/v1/files/:/comments?file_type=:&user_id_type=open_id&is_whole=true";
            let others = self.all_pages("list comments", path, &[&thread.file, &thread.file_type]).await?;
            replies.extend(others.iter().map(|comment| thread.read_reply(&comment["reply_list"]["replies"][0])));
        }
        // Lark may store white space differently.
        let squeezed = |text: &str| text.split_whitespace().collect::<String>();
        let words = |part: &CommentPart| if let CommentPart::Text(text) = part { squeezed(text) } else { "@".into() };
        let wanted = squeezed(&unescape(text));
        let recent = replies.iter().filter(|reply| reply.created_ms >= since_ms);
        Ok(recent.map(|reply| reply.parts.iter().map(words).collect::<String>()).any(|said| said == wanted))
    }

    pub(super) async fn react_to_reply(&self, thread: &CommentThread, reply: &str, emoji: &str) -> Result<(), Error> {
        let (ids, path) = ([&*thread.file, &thread.file_type], "drive/v2/files/:/comments/reaction?file_type=:");
        // Documents have fewer emoji than chats.
        let emoji = if emoji == "OnIt" { "Get" } else { emoji };
        let reaction = json!({ "action": "add", "reply_id": reply, "reaction_type": emoji });
        self.call(Call::new("react to a comment", Method::POST, path, &ids), body(&reaction)).await.map(drop)
    }

    async fn all_pages(&self, step: &'static str, path: &'static str, ids: &[&str]) -> Result<Vec<Value>, Error> {
        let (mut items, mut token) = (Vec::new(), None::<String>);
        for _ in 0..MOST_PAGES {
            let query = [("page_size", Some("100")), ("page_token", token.as_deref())];
            let page = self.call(Call::new(step, Method::GET, path, ids), |request| request.query(&query)).await?;
            items.extend_from_slice(page["data"]["items"].list());
            token = page["data"]["page_token"].filled().filter(|_| page["data"]["has_more"] == true);
            if token.is_none() {
                return Ok(items);
            }
        }
        Err(Error::new(ErrorKind::TooLarge, step, format!("there are over {MOST_PAGES}00")))
    }
}

/// The text, or as much of it as one comment takes with `mark` after it.
pub fn fit_comment(text: &str, mark: &str) -> String {
    if fitting(text, COMMENT_CHARS).len() == text.len() {
        return text.to_owned();
    }
    format!("{}{mark}", fitting(text, COMMENT_CHARS.saturating_sub(mark.chars().map(width).sum())))
}

fn fitting(text: &str, room: usize) -> &str {
    let mut used = 0;
    let overflows = |letter| {
        used += width(letter);
        used > room
    };
    &text[..text.find(overflows).unwrap_or(text.len())]
}

/// How Lark counts is undocumented, so an emoji counts as two.
fn width(letter: char) -> usize {
    if matches!(letter, '<' | '>') { "&lt;".len() } else { letter.len_utf16() }
}

fn elements(mut text: &str) -> Vec<Value> {
    let mut elements = Vec::new();
    while !text.is_empty() {
        let (run, rest) = text.split_at(fitting(text, ELEMENT_CHARS).len());
        elements
            .push(json!({ "type": "text_run", "text_run": { "text": run.replace('<', "&lt;").replace('>', "&gt;") } }));
        text = rest;
    }
    elements
}

fn unescape(text: &str) -> String {
    text.replace("&lt;", "<").replace("&gt;", ">")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_fits_the_limits_as_it_is_on_the_wire() {
        for text in ["a".repeat(COMMENT_CHARS), "Vec<T> 构建🎉".repeat(3000), "<".repeat(2501)] {
            let fitted = fit_comment(&text, " [cut]");
            let runs: Vec<_> = elements(&fitted).iter().map(|it| it["text_run"]["text"].text().to_owned()).collect();
            let widths = || runs.iter().map(|run| run.encode_utf16().count());
            assert!(widths().all(|width| width <= ELEMENT_CHARS));
            assert!((COMMENT_CHARS - 4..=COMMENT_CHARS).contains(&widths().sum()));
            assert_eq!(runs.iter().map(|run| unescape(run)).collect::<String>(), fitted);
            assert_eq!(fitted == text, text.starts_with('a'));
            assert!(fitted == text || text.starts_with(fitted.strip_suffix(" [cut]").unwrap()));
        }
    }
}
