//! A card as a person sees it.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Map, Value};

use super::{
    Card, Edit,
    markdown::{Live, Markdown},
};
use crate::world::World;

#[derive(Clone, Debug, Serialize)]
pub struct Button {
    pub label: String,
    pub name: Option<String>,
    pub value: Value,
    pub disabled: bool,
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CardView {
    pub id: String,
    pub json: Value,
    pub bytes: usize,
    /// True until the app ends the stream, even past the streaming window.
    pub streaming: bool,
    pub title: String,
    pub summary: String,
    /// The visible text of each text element that has an id.
    pub texts: BTreeMap<String, String>,
    /// The same, as written.
    pub sources: BTreeMap<String, String>,
    pub buttons: Vec<Button>,
    /// All that was live in any version of the card.
    pub ever_live: Vec<Live>,
    pub edits: Vec<Edit>,
}

/// Every tagged node in reading order, each with the form that it is in.
pub fn elements(root: &Value) -> Vec<(&Value, Option<&Value>)> {
    fn collect<'a>(value: &'a Value, form: Option<&'a Value>, found: &mut Vec<(&'a Value, Option<&'a Value>)>) {
        for item in value.as_array().into_iter().flatten() {
            collect(item, form, found);
        }
        if value["tag"].is_string() {
            found.push((value, form));
        }
        let form = if value["tag"] == "form" { Some(value) } else { form };
        let keys = ["header", "title", "subtitle", "text_tag_list", "label", "text", "body", "columns", "elements"];
        for child in keys.iter().filter_map(|key| value.get(key)) {
            collect(child, form, found);
        }
    }
    let mut found = Vec::new();
    collect(root, None, &mut found);
    found
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

impl Button {
    pub(crate) fn of(node: &Value) -> Self {
        let callback = node["behaviors"].as_array().into_iter().flatten().find(|item| item["type"] == "callback");
        Self {
            label: string(&node["text"]["content"]),
            name: node["name"].as_str().map(String::from),
            value: callback.unwrap_or(node)["value"].clone(),
            disabled: node["disabled"] == true,
        }
    }
}

impl Card {
    /// The view, the whole visible text, and what is live now.
    pub fn view(&self, world: &World, id: &str) -> (CardView, String, Vec<Live>) {
        let mut view = CardView {
            id: id.into(),
            json: self.json.clone(),
            bytes: self.bytes,
            streaming: self.json["config"]["streaming_mode"] == true,
            title: string(&self.json["header"]["title"]["content"]),
            summary: string(&self.json["config"]["summary"]["content"]),
            ever_live: self.ever_live.clone(),
            edits: self.edits.clone(),
            ..CardView::default()
        };
        let (mut lines, mut live) = (Vec::new(), Vec::new());
        for (node, _) in elements(&self.json) {
            let source = string(&node["content"]);
            let visible = match node["tag"].as_str() {
                Some("markdown" | "lark_md") => {
                    let markdown = Markdown::read(&source);
                    live.extend(markdown.live());
                    markdown.visible(world)
                }
                Some("plain_text") => source.clone(),
                Some("button") => {
                    view.buttons.push(Button::of(node));
                    continue;
                }
                _ => continue,
            };
            if let Some(id) = node["element_id"].as_str() {
                view.texts.insert(id.into(), visible.clone());
                view.sources.insert(id.into(), source);
            }
            lines.push(visible);
        }
        lines.retain(|line| !line.is_empty());
        (view, lines.join("\n"), live)
    }
}

/// Puts a card's or a post's texts into one language, and gives each Markdown node its `html`, for the page.
pub fn with_html(world: &World, value: &mut Value, language: &str) {
    if let Some(translation) = value.get("i18n_content").and_then(|texts| texts.get(language)).cloned() {
        value["content"] = translation;
    }
    let source = match value["tag"].as_str() {
        Some("markdown" | "lark_md") => value["content"].as_str(),
        Some("md") => value["text"].as_str(),
        _ => None,
    };
    if let Some(source) = source {
        value["html"] = Markdown::read(source).html(world).into();
    }
    for child in value.as_array_mut().into_iter().flatten() {
        with_html(world, child, language);
    }
    for child in value.as_object_mut().into_iter().flat_map(Map::values_mut) {
        with_html(world, child, language);
    }
}
