//! Getting one message into a chat exactly once, when any response may be lost.
//!
//! A repeat carries the same uuid, so Lark drops it. Where that cannot be relied on, the chat's history decides.

use lark::{CommentThread, Content, Error, ErrorKind, Message, Sent, Target, ThreadId};
use serde_json::Value;

use super::{Backoff, Delivery, digest};
use crate::{clock::now_ms, routing::Address};

/// Lark remembers a uuid for an hour.
const UUID_MEMORY_MS: i64 = 55 * 60_000;
pub(super) const CLOCK_SKEW_MS: i64 = 10_000;
const LOOK_BACK_MESSAGES: usize = 100;
/// Failures in a row, about 13 seconds' worth, after which an endpoint is no longer counted on.
const STUCK_AFTER: u32 = 6;
/// About a minute's worth, after which the content may be what the server chokes on.
const PLAIN_AFTER: u32 = 9;

pub(super) struct Parcel<'a> {
    pub address: &'a Address,
    /// The same for every attempt, in this run and the next.
    pub key: String,
    pub content: Content,
    /// The same words as a text message.
    pub plain: Option<String>,
    /// No attempt is older.
    pub since_ms: i64,
    /// The last run may have sent it.
    pub inherited: bool,
}

impl Delivery {
    /// Waits through any outage, and fails only for a refusal. Also returns the content that went.
    pub(super) async fn send(&self, parcel: Parcel<'_>) -> Result<(Sent, Content), Error> {
        let Parcel { address, key, content, plain, mut since_ms, inherited: mut in_doubt } = parcel;
        if let Some(Target::Chat(chat)) = address.targets.last()
            && let Some(thread) = CommentThread::of(chat)
        {
            let text = if let Content::Text(text) = content { text } else { plain.unwrap_or_default() };
            self.comment(&thread, &text, since_ms, in_doubt).await?;
            return Ok((Sent::default(), Content::Text(text)));
        }
        let (plain, mut backoff) = (plain.map(Content::Text), Backoff::default());
        let forms: Vec<_> = std::iter::once(&content).chain(&plain).collect();
        loop {
            if in_doubt && now_ms() - since_ms > UUID_MEMORY_MS {
                if let Some(found) = self.find_sent(address, &forms, since_ms).await {
                    return Ok(found);
                }
                (since_ms, in_doubt) = (now_ms(), false);
            }
            let outcome = self.send_to_first(&address.targets, &content, &key).await;
            let error = outcome.as_ref().err();
            let Some(delay) = error.and_then(|error| backoff.delay(error)) else {
                // Lark's answer to a repeat is undocumented: it may be a refusal, or name no message.
                let unclear = in_doubt && !outcome.as_ref().is_ok_and(|sent| !sent.message_id.is_empty());
                if unclear && let Some(found) = self.find_sent(address, &forms, since_ms).await {
                    return Ok(found);
                }
                return outcome.map(|sent| (sent, content));
            };
            in_doubt |= error.is_some_and(|error| error.kind == ErrorKind::Transient);
            // The best way stays first in each round, so it wins when an outage ends.
            if self.is_stuck(&mut backoff).await {
                let unquoted = address.targets.rchunks(1).next().filter(|_| address.targets.len() > 1);
                let plain = plain.as_ref().filter(|_| backoff.unexplained > PLAIN_AFTER);
                let detours = [unquoted.map(|last| (last, &content)), plain.map(|text| (&*address.targets, text))];
                for (targets, form) in detours.into_iter().flatten() {
                    if let Ok(sent) = self.send_to_first(targets, form, &key).await {
                        return Ok((sent, form.clone()));
                    }
                }
            }
            tokio::time::sleep(delay).await;
        }
    }

    /// One attempt. Lark drops a repeat of the same `key` and content.
    pub async fn send_once(&self, address: &Address, content: &Content, key: &str) -> Result<Sent, Error> {
        self.send_to_first(&address.targets, content, &serde_json::json!([key, content]).to_string()).await
    }

    /// The uuid is the same at every target, since a message can be recalled between a send and its repeat.
    async fn send_to_first(&self, targets: &[Target], content: &Content, key: &str) -> Result<Sent, Error> {
        let uuid = format!("{:016x}", digest(key));
        let mut last = Error::new(ErrorKind::ChatGone, "send", "there is nowhere to send to");
        for target in targets {
            if let Target::Chat(chat) | Target::Reply { chat, .. } = target {
                self.ensure_member(chat)?;
            }
            let sent = match (self.client.send(target, content, &uuid).await, target.clone()) {
                (Err(error), Target::Reply { to, chat, in_thread: true }) if error.kind == ErrorKind::NoThread => {
                    self.client.send(&Target::Reply { to, chat, in_thread: false }, content, &uuid).await
                }
                (sent, _) => sent,
            };
            match sent {
                Err(error) if matches!(error.kind, ErrorKind::TargetGone | ErrorKind::NoThread) => last = error,
                sent => return sent,
            }
        }
        Err(last)
    }

    /// Repeats `call` through any outage, but gives up on one that is stuck, since each attempt is metered.
    pub async fn outlast<T, F: Future<Output = Result<T, Error>>>(&self, call: impl Fn() -> F) -> Result<T, Error> {
        let mut backoff = Backoff::default();
        loop {
            match call().await {
                Err(error) if !self.is_stuck(&mut backoff).await && backoff.sit_out(&error).await => {}
                outcome => return outcome,
            }
        }
    }

    /// Whether one call keeps failing while Lark is otherwise up. Asking is not metered.
    pub(super) async fn is_stuck(&self, backoff: &mut Backoff) -> bool {
        let is_up = backoff.unexplained >= STUCK_AFTER
            && !self.client.online_connections().await.is_err_and(|error| error.kind == ErrorKind::Transient);
        // Before the last attempt too, or an outage may have ended just after it.
        std::mem::replace(&mut backoff.lark_was_up, is_up) && is_up
    }

    /// Where history cannot be read the answer is no: twice is better than never.
    async fn find_sent(&self, address: &Address, forms: &[&Content], since_ms: i64) -> Option<(Sent, Content)> {
        let (chat, quoted) = match address.targets.first()? {
            Target::Reply { to, chat, in_thread } => (chat, (!in_thread).then_some(to)),
            Target::Chat(chat) => (chat, None),
            Target::User(_) => return None,
        };
        self.ensure_member(chat).ok()?;
        let thread = address.lane.split_once('/').map(|(_, thread)| ThreadId::from(thread));
        let look = || self.client.history(chat, thread.as_ref(), since_ms - CLOCK_SKEW_MS, LOOK_BACK_MESSAGES);
        let history = self.outlast(look).await.ok()?;
        let ours = |message: &Message| message.from_bot && (quoted.is_none() || message.parent.as_ref() == quoted);
        history.into_iter().map(|item| item.message).filter(ours).find_map(|message| {
            let shown = letters(&serde_json::from_str(&message.content).ok()?);
            let form = forms.iter().find(|form| !shown.is_empty() && letters_of(form) == shown)?;
            let Message { id: message_id, chat: chat_id, thread: thread_id, created_ms, .. } = message;
            Some((Sent { message_id, chat_id, thread_id, created_ms: Some(created_ms) }, (*form).clone()))
        })
    }
}

fn letters_of(content: &Content) -> String {
    match content {
        Content::Text(text) | Content::Post(text) => letters(&text.as_str().into()),
        Content::Card(card) => letters(card),
        Content::CardEntity(_) | Content::Image(_) | Content::File(_) => String::new(),
    }
}

/// The letters and digits that a message shows, which survive Lark's rewriting of its markup.
fn letters(content: &Value) -> String {
    match content {
        Value::String(text) => text.chars().filter(|letter| letter.is_alphanumeric()).collect(),
        Value::Array(items) => items.iter().map(letters).collect(),
        Value::Object(fields) => {
            let shown = |(key, value): &(&String, &Value)| !value.is_string() || *key == "text" || *key == "content";
            fields.iter().filter(shown).map(|(_, value)| letters(value)).collect()
        }
        _ => String::new(),
    }
}
