//! Facts about the app, its bot, people and chats.

use std::convert::identity;

use reqwest::Method;
use serde_json::{Value, json};

use super::{body, required};
use crate::{ChatId, Client, Error, OpenId, client::Call, json::Lenient};

/// The owner type of a member of the tenant, as opposed to a vendor.
const OWNED_BY_MEMBER: i64 = 2;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bot {
    pub open_id: OpenId,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct App {
    pub owner: Option<OpenId>,
    /// Those of the bot, and not those for acting as a user.
    pub scopes: Vec<String>,
    /// Those that come over the long connection. `None` when Lark does not tell.
    pub callbacks: Option<Vec<String>>,
    pub events: Option<Vec<String>>,
}

impl Client {
    /// Metered, so keep the answer.
    pub async fn bot(&self) -> Result<Bot, Error> {
        const STEP: &str = "look up the bot";
        let reply = self.call(Call::new(STEP, Method::GET, "bot/v3/info", &[]), identity).await?;
        let open_id: OpenId = required(STEP, &reply["bot"], "open_id")?;
        self.0.bot_id.get_or_init(|| open_id.clone());
        Ok(Bot { open_id, name: reply["bot"]["app_name"].text().into() })
    }

    pub async fn app(&self) -> Result<App, Error> {
        let call = Call::new("look up the app", Method::GET, "application/v6/applications/me", &[]);
        let reply = self.call(call, |request| request.query(&[("lang", "en_us"), ("user_id_type", "open_id")])).await?;
        let app = &reply["data"]["app"];
        let owner = &app["owner"];
        let by_member = owner["type"].integer().or_else(|| owner["owner_type"].integer()) == Some(OWNED_BY_MEMBER);
        let is_the_bots = |scope: &&Value| {
            scope["token_types"].list().is_empty() || scope["token_types"].list().contains(&json!("tenant"))
        };
        let subscribed = |part: &str, way: &str, list: &str| {
            let names = app[part][list].as_array()?.iter().filter(|_| app[part][way] != "webhook");
            Some(names.filter_map(Lenient::filled).collect())
        };
        let callbacks = |part| subscribed(part, "callback_type", "subscribed_callbacks");
        Ok(App {
            owner: owner["owner_id"].filled().filter(|_| by_member).or_else(|| app["creator_id"].filled()),
            scopes: app["scopes"]
                .list()
                .iter()
                .filter(is_the_bots)
                .filter_map(|scope| scope["scope"].filled())
                .collect(),
            callbacks: callbacks("callback_info").or_else(|| callbacks("callback")),
            events: subscribed("event", "subscription_type", "subscribed_events"),
        })
    }

    pub async fn user_name(&self, user: &OpenId) -> Result<Option<String>, Error> {
        let call = Call::new("look up a name", Method::POST, "contact/v3/users/basic_batch?user_id_type=open_id", &[]);
        let reply = self.call(call.unmetered(), body(&json!({ "user_ids": [user] }))).await?;
        Ok(reply["data"]["users"][0]["name"].filled())
    }

    /// How many long connections the app has. Each event goes to only one of them.
    pub async fn online_connections(&self) -> Result<u32, Error> {
        let call = Call::new("count the connections", Method::GET, "event/v1/connection", &[]);
        let reply = self.call(call.unmetered(), identity).await?;
        Ok(reply["data"]["online_instance_cnt"].integer().unwrap_or(0))
    }

    async fn chat(&self, chat: &ChatId) -> Result<Value, Error> {
        self.call(Call::new("look up a chat", Method::GET, "im/v1/chats/:", &[chat]), identity).await
    }

    pub async fn chat_name(&self, chat: &ChatId) -> Result<Option<String>, Error> {
        Ok(self.chat(chat).await?["data"]["name"].filled())
    }

    pub async fn is_topic_chat(&self, chat: &ChatId) -> Result<bool, Error> {
        let reply = self.chat(chat).await?;
        Ok(reply["data"]["chat_mode"] == "topic" || reply["data"]["group_message_type"] == "thread")
    }
}
