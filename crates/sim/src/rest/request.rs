//! A call, read whole.

use std::collections::HashMap;

use axum::{
    Form,
    extract::{FromRequest, Multipart, Query},
    http::header::{AUTHORIZATION, CONTENT_TYPE},
};
use bytes::Bytes;
use serde_json::Value;

use super::{Call, routes::Route};
use crate::{
    refusal::{Outcome, Refusal},
    world::World,
};

pub struct Request {
    pub route: &'static Route,
    method: String,
    path: String,
    /// The ids in the path.
    pub ids: Vec<String>,
    query: HashMap<String, String>,
    pub token: Option<String>,
    /// The fields of a JSON, form or multipart body.
    pub fields: Value,
    /// The field name and the bytes of a multipart body's file.
    pub file: Option<(String, Bytes)>,
    pub bytes: usize,
    pub well_typed: bool,
    body: String,
}

impl Request {
    pub async fn read(raw: axum::extract::Request) -> Option<Self> {
        let (route, ids) = Route::find(raw.method().as_str(), raw.uri().path())?;
        let headers = raw.headers();
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let content_type = header(CONTENT_TYPE).to_owned();
        let mut request = Self {
            route,
            ids,
            method: raw.method().to_string(),
            path: raw.uri().to_string(),
            query: Query::try_from_uri(raw.uri()).ok()?.0,
            token: header(AUTHORIZATION).strip_prefix("Bearer ").map(String::from),
            fields: Value::Null,
            file: None,
            bytes: 0,
            well_typed: true,
            body: String::new(),
        };
        if content_type.starts_with("multipart/form-data") {
            request.read_parts(Multipart::from_request(raw, &()).await.ok()?).await?;
        } else if route.name == "registration" {
            let form = Form::<HashMap<String, String>>::from_request(raw, &()).await;
            request.fields = form.map(|form| form.0).unwrap_or_default().into_iter().collect();
        } else {
            request.body = String::from_request(raw, &()).await.ok()?;
            request.bytes = request.body.len();
            request.fields = serde_json::from_str(&request.body).unwrap_or_default();
            request.well_typed =
                request.body.is_empty() || (request.fields.is_object() && content_type.starts_with("application/json"));
        }
        Some(request)
    }

    async fn read_parts(&mut self, mut parts: Multipart) -> Option<()> {
        while let Some(part) = parts.next_field().await.ok()? {
            let name = part.name()?.to_owned();
            if matches!(name.as_str(), "image" | "file") {
                let bytes = part.bytes().await.ok()?;
                self.bytes += bytes.len();
                self.file = Some((name, bytes));
            } else {
                self.fields[name] = part.text().await.ok()?.into();
            }
        }
        Some(())
    }

    pub fn query(&self, key: &str) -> &str {
        self.query.get(key).map_or("", String::as_str)
    }

    /// A text field, empty if it is missing.
    pub fn optional(&self, key: &str) -> &str {
        self.fields[key].as_str().unwrap_or_default()
    }

    pub fn text(&self, key: &str) -> Outcome<&str> {
        let text = Some(self.optional(key)).filter(|text| !text.is_empty());
        text.ok_or_else(|| {
            Refusal::new(99_992_402, format!("field validation failed: {key} must be a non-empty string"))
        })
    }

    /// A field that holds JSON inside a string.
    pub fn embedded(&self, key: &str, code: i64) -> Outcome<Value> {
        serde_json::from_str(self.text(key)?).map_err(|error| Refusal::new(code, format!("{key} is not JSON: {error}")))
    }

    /// The call's line in the log, as far as it is known before handling.
    pub fn describe(&self, world: &World) -> Call {
        let mut call = Call {
            endpoint: self.route.name,
            method: self.method.clone(),
            path: self.path.clone(),
            bytes: self.bytes,
            ..Call::default()
        };
        if self.route.is_open() {
            return call;
        }
        call.body.clone_from(&self.body);
        let id = self.ids.first();
        if self.route.name.starts_with("card.") {
            call.card = id.cloned();
            call.element = self.ids.get(1).cloned();
            call.message = id.and_then(|id| world.cards.get(id)?.message.clone());
        } else {
            call.message = id.filter(|id| world.messages.contains_key(*id)).cloned();
        }
        let named = [self.optional("receive_id"), self.query("container_id"), id.map_or("", String::as_str)];
        let named =
            named.into_iter().find_map(|id| world.chats.get(id).map(|chat| &chat.id).or(world.direct_chats.get(id)));
        call.chat = call.message.as_ref().map(|id| &world.messages[id].chat).or(named).cloned();
        if self.route.name == "card.content" {
            self.optional("content").clone_into(&mut call.text);
        } else {
            let mut texts = Vec::new();
            collect_texts("", &self.fields, true, &mut texts);
            call.text = texts.join("\n");
        }
        call
    }
}

/// Opens one layer of JSON inside strings, which is as deep as Feishu's requests go.
fn collect_texts(key: &str, value: &Value, outermost: bool, texts: &mut Vec<String>) {
    match value {
        Value::Object(fields) => fields.iter().for_each(|(key, value)| collect_texts(key, value, outermost, texts)),
        Value::Array(items) => items.iter().for_each(|item| collect_texts(key, item, outermost, texts)),
        Value::String(text) if outermost => {
            if let Ok(inner) = serde_json::from_str(text) {
                collect_texts("", &inner, false, texts);
            }
        }
        Value::String(text) if matches!(key, "content" | "text" | "title" | "zh_cn" | "en_us") => {
            texts.push(text.clone());
        }
        _ => {}
    }
}
