//! Reading messages back.

use reqwest::Method;
use serde_json::Value;

use crate::{ChatId, Client, Error, Message, MessageId, ThreadId, client::Call, json::Lenient};

const PAGE_SIZE: usize = 50;
/// Without these a card reads as a notice to upgrade the client, and nobody has a name.
const IN_FULL: [(&str, &str); 3] =
    [("user_id_type", "open_id"), ("card_msg_content_type", "user_card_content"), ("with_sender_name", "true")];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Item {
    /// Its `direct` is always false: Lark does not tell here.
    pub message: Message,
    /// The forwarded bundle that holds it.
    pub upper: Option<MessageId>,
    pub sender_name: Option<String>,
    pub deleted: bool,
}

impl Client {
    /// The message and, if it is a forwarded bundle, everything in it.
    pub async fn message(&self, id: &MessageId) -> Result<Vec<Item>, Error> {
        let ids = [&**id];
        let call = Call::new("get a message", Method::GET, "im/v1/messages/:", &ids);
        let reply = self.call(call, |request| request.query(&IN_FULL)).await?;
        self.items(&reply).await
    }

    /// The newest `limit` messages created at or after `since_ms`, oldest first. Every 50 cost a metered call.
    pub async fn history(
        &self,
        chat: &ChatId,
        thread: Option<&ThreadId>,
        since_ms: i64,
        limit: usize,
    ) -> Result<Vec<Item>, Error> {
        let (start, size) = ((since_ms.max(0) / 1000).to_string(), limit.min(PAGE_SIZE).to_string());
        let mut query = match thread {
            // A thread takes no time range, so paging runs backwards until it passes the time.
            Some(thread) => vec![("container_id_type", "thread"), ("container_id", thread)],
            None => vec![("container_id_type", "chat"), ("container_id", chat), ("start_time", &start)],
        };
        query.extend([("sort_type", "ByCreateTimeDesc"), ("page_size", &size)]);
        query.extend(IN_FULL);

        let mut items = Vec::new();
        let mut page_token: Option<String> = None;
        while items.len() < limit {
            let call = Call::new("read a chat's history", Method::GET, "im/v1/messages", &[]);
            let reply =
                self.call(call, |request| request.query(&query).query(&[("page_token", page_token.as_ref())])).await?;
            let page = self.items(&reply).await?;
            let far_enough = page.last().is_none_or(|oldest| oldest.message.created_ms < since_ms);
            items.extend(page.into_iter().filter(|item| item.message.created_ms >= since_ms));
            page_token = reply["data"]["page_token"].filled();
            if far_enough || page_token.is_none() || reply["data"]["has_more"] != true {
                break;
            }
        }
        items.truncate(limit);
        items.reverse();
        Ok(items)
    }

    async fn items(&self, reply: &Value) -> Result<Vec<Item>, Error> {
        let mut items: Vec<Item> = reply["data"]["items"].list().iter().map(item).collect();
        // Here a bot can go by its app id, where an event has its open id.
        for mention in items.iter_mut().flat_map(|item| &mut item.message.mentions) {
            if *mention.id == self.0.credentials.app_id {
                mention.id = match self.0.bot_id.get() {
                    Some(id) => id.clone(),
                    None => self.bot().await?.open_id,
                };
            }
        }
        Ok(items)
    }
}

fn item(item: &Value) -> Item {
    let sender = &item["sender"];
    Item {
        message: Message {
            sender: sender["id"].text().into(),
            from_bot: Message::is_bot(sender),
            kind: item["msg_type"].text().into(),
            content: item["body"]["content"].text().into(),
            ..Message::placed(item)
        },
        upper: item["upper_message_id"].filled(),
        sender_name: sender["sender_name"].filled(),
        deleted: item["deleted"] == true,
    }
}
