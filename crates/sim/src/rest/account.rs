//! The app's token, and what it may learn of itself and the tenant.

use serde_json::{Value, json};

use super::{Reply, Request};
use crate::{
    refusal::{Outcome, ensure},
    world::{APP_ID, APP_SECRET, BOT, BOT_NAME, World, new_id, now},
};

pub fn token(world: &mut World, request: &Request) -> Outcome<Reply> {
    ensure(request.optional("app_id") == APP_ID, 10003, "invalid param")?;
    ensure(request.optional("app_secret") == APP_SECRET, 10014, "app secret invalid")?;
    let now = now();
    let life = f64::from(world.config.token_seconds) * 1000.0;
    // The same token is handed out until its last quarter: 30 minutes of two hours.
    let current = world.tokens.last().filter(|(_, expiry)| expiry - now >= life / 4.0).cloned();
    let (token, expiry) = current.unwrap_or_else(|| world.tokens.push_mut((new_id("t-"), now + life)).clone());
    let seconds = std::time::Duration::from_secs_f64(((expiry - now) / 1000.0).round()).as_secs();
    Ok(Reply::Flat(json!({ "code": 0, "msg": "ok", "tenant_access_token": token, "expire": seconds })))
}

#[expect(clippy::unnecessary_wraps, reason = "the signature of every handler")]
pub fn bot(_: &mut World, _: &Request) -> Outcome<Reply> {
    let bot = json!({ "open_id": BOT, "app_name": BOT_NAME, "activate_status": 2, "avatar_url": "" });
    Ok(Reply::Flat(json!({ "code": 0, "msg": "ok", "bot": bot })))
}

#[expect(clippy::unnecessary_wraps, reason = "the signature of every handler")]
pub fn connections(world: &mut World, _: &Request) -> Outcome<Reply> {
    Ok(Reply::Data(json!({ "online_instance_cnt": world.sockets.online() })))
}

pub fn application(world: &mut World, request: &Request) -> Outcome<Reply> {
    ensure(["me", APP_ID].contains(&request.ids[0].as_str()), 210_508, "insufficient permission level")?;
    ensure(!request.query("lang").is_empty(), 99_992_402, "field validation failed: lang is required")?;
    let config = &world.config;
    let owner = config.owner.as_deref().unwrap_or_default();
    let scopes: Value =
        config.scopes.iter().map(|scope| json!({ "scope": scope, "token_types": ["tenant"] })).collect();
    Ok(Reply::Data(json!({ "app": {
        "app_id": APP_ID,
        "app_name": BOT_NAME,
        "creator_id": owner,
        "owner": { "type": 2, "owner_id": owner },
        "scopes": scopes,
        "callback_info": { "callback_type": "websocket", "subscribed_callbacks": config.callbacks },
        "event": { "subscription_type": "websocket", "subscribed_events": config.events },
    } })))
}

pub fn users(world: &mut World, request: &Request) -> Outcome<Reply> {
    let ids = request.fields["user_ids"].as_array().map_or(&[][..], Vec::as_slice);
    ensure(!ids.is_empty(), 99_992_402, "field validation failed: user_ids is required")?;
    let known = |id: &Value| Some(json!({ "user_id": id, "name": world.users.get(id.as_str()?)? }));
    Ok(Reply::Data(json!({ "users": ids.iter().filter_map(known).collect::<Value>() })))
}
