//! Card entities: their sequence, and the calls that change them.

use serde_json::{Value, json};

use super::{Reply, Request};
use crate::{
    card::{self, Card},
    refusal::{Outcome, Refusal, ensure},
    world::World,
};

const INVALID: i64 = 10002;

fn card_json(holder: &Value) -> Outcome<Value> {
    ensure(holder["type"] == "card_json", 99_992_402, "field validation failed: type must be card_json")?;
    let json = serde_json::from_str(holder["data"].as_str().unwrap_or_default());
    json.map_err(|error| Refusal::new(200_220, format!("data is not JSON in a string: {error}")))
}

pub fn create(world: &mut World, request: &Request) -> Outcome<Reply> {
    let card = Card::new(world, card_json(&request.fields)?)?;
    let id = format!("7{:018}", world.cards.len());
    world.cards.insert(id.clone(), card);
    Ok(Reply::Data(json!({ "card_id": id })))
}

pub fn convert(world: &mut World, request: &Request) -> Outcome<Reply> {
    let card = world.messages.get(request.text("message_id")?).and_then(|message| message.card.as_ref());
    Ok(Reply::Data(json!({ "card_id": card.ok_or_else(|| Refusal::new(200_740, "card does not exist"))? })))
}

/// Runs one write under the rules that all of them share.
fn write(world: &mut World, request: &Request, act: impl FnOnce(&mut World, &str) -> Outcome<()>) -> Outcome<Reply> {
    let id = &request.ids[0];
    let first = if world.config.harsh() { 2 } else { 1 };
    let card = world.cards.get_mut(id).ok_or_else(|| Refusal::new(200_740, "card does not exist"))?;
    let sequence = request.fields["sequence"].as_i64().filter(|number| (1..=i64::from(i32::MAX)).contains(number));
    let sequence = sequence.ok_or_else(|| Refusal::new(99_992_402, "field validation failed: sequence"))?;
    let uuid = request.optional("uuid");
    ensure(uuid.len() <= 64, 99_992_402, "field validation failed: uuid is over 64 characters")?;
    ensure(card.clicks == 0, 200_810, "The card is in an ongoing interaction and cannot be updated")?;
    ensure(uuid.is_empty() || card.uuids.insert(uuid.into()), 200_770, "this UUID has been recently consumed")?;
    ensure(sequence >= first && sequence > card.sequence, 300_317, "sequence number compare failed")?;
    card.sequence = sequence;
    act(world, id)?;
    Ok(Reply::Data(json!({})))
}

pub fn content(world: &mut World, request: &Request) -> Outcome<Reply> {
    let text = request.text("content")?;
    ensure(text.chars().count() <= 100_000, 99_992_402, "field validation failed: content is too long")?;
    write(world, request, |world, id| card::stream(world, id, &request.ids[1], text))
}

pub fn update(world: &mut World, request: &Request) -> Outcome<Reply> {
    let json = card_json(&request.fields["card"])?;
    write(world, request, |world, id| card::replace(world, id, json, request.route.name))
}

fn apply(world: &mut World, request: &Request, actions: &[Value]) -> Outcome<Reply> {
    write(world, request, |world, id| card::amend(world, id, actions, request.route.name))
}

fn apply_one(world: &mut World, request: &Request, action: &str, params: &Value) -> Outcome<Reply> {
    apply(world, request, &[json!({ "action": action, "params": params })])
}

pub fn batch(world: &mut World, request: &Request) -> Outcome<Reply> {
    match request.embedded("actions", INVALID)? {
        Value::Array(actions) if !actions.is_empty() => apply(world, request, &actions),
        _ => Err(Refusal::new(INVALID, "actions must be a list of one or more")),
    }
}

pub fn settings(world: &mut World, request: &Request) -> Outcome<Reply> {
    apply_one(world, request, "partial_update_setting", &json!({ "settings": request.embedded("settings", INVALID)? }))
}

pub fn add_elements(world: &mut World, request: &Request) -> Outcome<Reply> {
    let mut params = request.fields.clone();
    params["elements"] = request.embedded("elements", INVALID)?;
    apply_one(world, request, "add_elements", &params)
}

pub fn update_element(world: &mut World, request: &Request) -> Outcome<Reply> {
    let params = json!({ "element_id": request.ids[1], "element": request.embedded("element", INVALID)? });
    apply_one(world, request, "update_element", &params)
}

pub fn patch_element(world: &mut World, request: &Request) -> Outcome<Reply> {
    let partial = request.embedded("partial_element", INVALID)?;
    let params = json!({ "element_id": request.ids[1], "partial_element": partial });
    apply_one(world, request, "partial_update_element", &params)
}

pub fn delete_element(world: &mut World, request: &Request) -> Outcome<Reply> {
    apply_one(world, request, "delete_elements", &json!({ "element_ids": [request.ids[1]] }))
}
