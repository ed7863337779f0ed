//! A click on a card, and what the app's answer does.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    card::{self, Button},
    config::CARD_CALLBACK,
    socket::{envelope, person},
    world::{Feishu, OWNER, TENANT, World, new_id, now},
};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Click {
    pub message: String,
    /// A button's English label, or any control's name.
    pub label: String,
    /// Which of the controls that match, from 0. With no label, every control matches.
    pub nth: usize,
    /// The direct chat's person, else the owner, if not given.
    pub from: Option<String>,
    /// The fields of the form that the button submits.
    pub form: Map<String, Value>,
    /// What was chosen or typed in a control outside a form.
    pub option: Option<String>,
    /// Sent in place of a control's own action, as by a client that still shows an older card.
    pub action: Option<Value>,
    /// Send it in a frame of the type `card`, not `event`.
    pub card_frame: bool,
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Clicked {
    /// 0, or the error that the person is shown.
    pub code: i64,
    pub msg: String,
    pub toast: Option<Value>,
    pub card: Option<Value>,
    pub action: Value,
    pub sent_at: f64,
    pub answered_at: f64,
}

fn is_control(node: &Value) -> bool {
    matches!(node["tag"].as_str(), Some("button" | "input" | "select_static" | "multi_select_static"))
}

fn form_value(form: &Value, given: &Map<String, Value>) -> Result<Value, String> {
    let mut unused = given.clone();
    let mut values = Map::new();
    for (field, _) in card::elements(form).into_iter().filter(|(node, _)| is_control(node) && node["tag"] != "button") {
        let name = field["name"].as_str().unwrap_or_default();
        let preset = ["default_value", "initial_option", "selected_values"].iter().find_map(|key| field.get(key));
        match unused.remove(name).or(preset.cloned()).filter(|value| *value != "" && *value != json!([])) {
            Some(value) => drop(values.insert(name.into(), value)),
            None if field["required"] == true => return Err(format!("the field {name} is required")),
            None => {}
        }
    }
    unused.keys().next().map_or(Ok(values.into()), |name| Err(format!("the form has no field {name}")))
}

fn action(world: &World, card: &Value, click: &Click) -> Result<Value, String> {
    let controls: Vec<_> = card::elements(card).into_iter().filter(|(node, _)| is_control(node)).collect();
    let label = click.label.as_str();
    let mut matching = controls
        .iter()
        .filter(|(node, _)| label.is_empty() || node["text"]["content"] == label || node["name"] == label);
    let &(node, form) = matching.nth(click.nth).ok_or_else(|| {
        let labels: Vec<_> = controls.iter().map(|(node, _)| Button::of(node).label).collect();
        format!("the card has no button {label:?}, only {labels:?}")
    })?;
    let button = Button::of(node);
    if button.disabled {
        return Err(format!("the button {label:?} is disabled"));
    }
    let mut action = json!({ "tag": node["tag"], "name": button.name, "value": button.value });
    match form.filter(|_| node["form_action_type"] == "submit") {
        Some(form) => {
            action["form_value"] = form_value(form, &click.form)?;
            // A submit does not always return its button's value.
            if world.config.harsh() {
                action["value"] = Value::Null;
            }
        }
        None if button.value.is_null() => return Err(format!("{label:?} has no callback")),
        None => action[if node["tag"] == "input" { "input_value" } else { "option" }] = json!(click.option),
    }
    action.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    Ok(action)
}

fn take_answer(world: &mut World, id: &str, ack: Option<Value>, clicked: &mut Clicked) -> Result<(), (i64, String)> {
    let ack = ack.ok_or((200_341, "the app did not answer in time".into()))?;
    if ack["code"] != 200 {
        return Err((200_671, format!("the app answered with the code {}", ack["code"])));
    }
    if ack["data"].is_null() {
        return Ok(());
    }
    let bytes = ack["data"].as_str().and_then(|data| STANDARD.decode(data).ok());
    let answer: Option<Value> = bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let answer = answer.ok_or((200_672, "the answer is not JSON in base64".into()))?;
    if let Some(toast) = answer.get("toast") {
        if !matches!(toast["type"].as_str(), Some("info" | "success" | "error" | "warning")) {
            return Err((200_672, "the toast has no valid type".into()));
        }
        clicked.toast = Some(toast.clone());
    }
    if let Some(card) = answer.get("card") {
        if card["type"] != "raw" || world.cards[id].is_streaming() {
            return Err((200_673, "an answer's card must be raw, and cannot replace one that is streaming".into()));
        }
        card::replace(world, id, card["data"].clone(), "click").map_err(|refusal| (200_673, refusal.msg))?;
        clicked.card = Some(card["data"].clone());
    }
    Ok(())
}

impl Feishu {
    /// Clicks, and waits for the app's answer. Until then the card takes no writes. A click is never sent again.
    pub async fn click(&self, click: &Click) -> Result<Clicked, String> {
        let mut clicked = Clicked { sent_at: now(), ..Clicked::default() };
        let pending = self.change(|world| {
            let message = world.messages.get(&click.message).filter(|message| !message.recalled);
            let found = message.and_then(|message| Some((message, message.card.clone()?)));
            let (message, id) = found.ok_or(format!("no card in a message {}", click.message))?;
            clicked.action = click.action.clone().map_or_else(|| action(world, &world.cards[&id].json, click), Ok)?;
            if !world.config.callbacks.iter().any(|name| name == CARD_CALLBACK) {
                return Ok::<_, String>(None);
            }
            let from = click.from.as_deref().or(world.chats[&message.chat].user.as_deref()).unwrap_or(OWNER);
            let mut operator = person(from);
            operator["tenant_key"] = TENANT.into();
            let event = json!({
                "operator": operator, "token": new_id("c-"), "action": clicked.action, "host": "im_message",
                "context": { "open_message_id": message.id, "open_chat_id": message.chat },
            });
            let ack = world.transmit(if click.card_frame { "card" } else { "event" }, &envelope(CARD_CALLBACK, &event));
            world.cards.entry(id.clone()).and_modify(|card| card.clicks += 1);
            Ok(Some((id, ack)))
        })?;
        let outcome = match pending {
            None => Err((200_340, "the app has no card callback".into())),
            Some((id, ack)) => {
                let ack = ack.await;
                self.change(|world| {
                    world.cards.entry(id.clone()).and_modify(|card| card.clicks -= 1);
                    take_answer(world, &id, ack, &mut clicked)
                })
            }
        };
        let (code, msg) = outcome.err().unwrap_or_default();
        Ok(Clicked { code, msg, answered_at: now(), ..clicked })
    }
}
