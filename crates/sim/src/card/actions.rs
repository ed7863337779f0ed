//! The actions of a batch update, on a card's JSON. One that fails changes nothing.

use serde_json::Value;

use crate::refusal::{Outcome, Refusal, ensure};

/// The JSON pointer to the element with an id.
fn locate(value: &Value, id: &str) -> Option<String> {
    match value {
        Value::Object(_) if value["element_id"] == id => Some(String::new()),
        Value::Object(fields) => fields.iter().find_map(|(key, child)| Some(format!("/{key}{}", locate(child, id)?))),
        Value::Array(items) => {
            items.iter().enumerate().find_map(|(at, item)| Some(format!("/{at}{}", locate(item, id)?)))
        }
        _ => None,
    }
}

pub fn find<'a>(card: &'a mut Value, id: &str) -> Option<&'a mut Value> {
    card.pointer_mut(&locate(card, id)?)
}

/// The list that holds an element, and its place there.
fn siblings<'a>(card: &'a mut Value, id: &str) -> Option<(&'a mut Vec<Value>, usize)> {
    let pointer = locate(card, id)?;
    let (list, index) = pointer.rsplit_once('/')?;
    Some((card.pointer_mut(list)?.as_array_mut()?, index.parse().ok()?))
}

fn missing(code: i64, id: &str) -> Refusal {
    Refusal::new(code, format!("not find elementID : {id}"))
}

fn overlay(target: &mut Value, fields: &Value) {
    for (key, value) in fields.as_object().into_iter().flatten() {
        target[key] = value.clone();
    }
}

pub fn apply(card: &mut Value, action: &Value) -> Outcome<()> {
    let params = &action["params"];
    let id = params["element_id"].as_str().unwrap_or_default();
    let object = |key| {
        let value = params.get(key).filter(|value| value.is_object());
        value.ok_or_else(|| Refusal::new(10002, format!("params.{key} must be an object")))
    };
    match action["action"].as_str().unwrap_or_default() {
        "add_elements" => add(card, params)?,
        "delete_elements" => {
            let ids = params["element_ids"].as_array().ok_or_else(|| Refusal::new(10002, "element_ids is missing"))?;
            let mut rest = card.clone();
            for id in ids.iter().map(|id| id.as_str().unwrap_or_default()) {
                let (list, index) = siblings(&mut rest, id).ok_or_else(|| missing(300_314, id))?;
                list.remove(index);
            }
            *card = rest;
        }
        "update_element" => *find(card, id).ok_or_else(|| missing(300_121, id))? = object("element")?.clone(),
        "partial_update_element" => {
            let partial = object("partial_element")?;
            ensure(partial.get("tag").is_none(), 300_312, "the tag of an element cannot be updated")?;
            overlay(find(card, id).ok_or_else(|| missing(300_313, id))?, partial);
        }
        "partial_update_setting" => {
            let settings = object("settings")?;
            let mut keys = settings.as_object().into_iter().flatten();
            let known = keys.all(|(key, value)| matches!(key.as_str(), "config" | "card_link") && value.is_object());
            ensure(known, 300_122, "settings holds only config and card_link")?;
            overlay(&mut card["config"], &settings["config"]);
        }
        other => return Err(Refusal::new(10002, format!("unknown action {other}"))),
    }
    Ok(())
}

fn add(card: &mut Value, params: &Value) -> Outcome<()> {
    let elements = params["elements"].as_array().ok_or_else(|| Refusal::new(10002, "elements must be a list"))?;
    let target = params["target_element_id"].as_str().unwrap_or_default();
    let place = match params["type"].as_str().unwrap_or_default() {
        "insert_before" => siblings(card, target),
        "insert_after" => siblings(card, target).map(|(list, index)| (list, index + 1)),
        "append" => {
            let container = if target.is_empty() { card.get_mut("body") } else { find(card, target) };
            let list = container.and_then(|container| container.get_mut("elements")?.as_array_mut());
            list.map(|list| (list.len(), list)).map(|(end, list)| (list, end))
        }
        other => return Err(Refusal::new(10002, format!("unknown way to add elements: {other}"))),
    };
    let (list, index) = place.ok_or_else(|| missing(300_315, target))?;
    list.splice(index..index, elements.iter().cloned());
    Ok(())
}
