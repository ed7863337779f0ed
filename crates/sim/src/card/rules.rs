//! What makes Feishu refuse a card.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::{
    markdown::{Live, Markdown},
    schema,
    view::elements,
};
use crate::{
    refusal::{Outcome, Refusal, ensure},
    world::World,
};

const MALFORMED: i64 = 200_621;
const TOO_MANY_TABLES: &str = "card table number over limit";

/// What the limits on a whole card are measured by.
#[derive(Default)]
pub struct Tally {
    pub bytes: usize,
    pub tables: usize,
    pub live: Vec<Live>,
}

impl Tally {
    pub fn add_markdown(&mut self, world: &World, source: &str) -> Outcome<()> {
        let markdown = Markdown::read(source);
        ensure(markdown.tables() <= 4, 11310, TOO_MANY_TABLES)?;
        self.tables += markdown.tables();
        if let Some(link) = markdown.bad_link(world.config.harsh()) {
            return Err(Refusal::new(MALFORMED, format!("invalid url: {link}")));
        }
        for live in markdown.live() {
            match &live {
                Live::Image(key) => check_image(world, key)?,
                Live::Mention(user) => check_person(world, user)?,
                Live::Tag(_) | Live::Emoji(_) => {}
            }
            self.live.push(live);
        }
        Ok(())
    }

    pub fn check(&self, world: &World) -> Outcome<()> {
        ensure(self.bytes <= world.config.card_bytes, 200_860, format!("card over max size: {} bytes", self.bytes))?;
        ensure(self.tables <= 3 || !world.config.harsh(), 11310, TOO_MANY_TABLES)
    }
}

fn check_image(world: &World, key: &str) -> Outcome<()> {
    let known = world.resources.get(key).is_some_and(|resource| resource.uploaded && resource.kind == "image");
    ensure(known, 200_570, format!("card contains invalid image keys: {key}"))
}

fn check_person(world: &World, user: &str) -> Outcome<()> {
    let known = world.users.contains_key(user) || (user == "all" && !world.config.harsh());
    ensure(known, 100_290, format!("there is an invalid user resource (at/person) in your card: {user}"))
}

pub fn check_card(world: &World, card: &Value) -> Outcome<Tally> {
    ensure(card["schema"] == "2.0", 300_303, "only schema 2.0 is supported")?;
    ensure(card["config"]["update_multi"] != false, 300_302, "update_multi cannot be false")?;
    ensure(card.get("config").is_none_or(Value::is_object), MALFORMED, "config must be an object")?;
    let tally = Tally { bytes: card.to_string().len(), ..Tally::default() };
    let mut walk = Walk { world, tally, nodes: 0, table_components: 0, ids: HashSet::new(), names: HashSet::new() };
    walk.visit(card, Place { holder: "", key: "card", depth: 0, in_form: false })?;
    ensure(walk.nodes <= 200, 300_305, "element exceeds the limit")?;
    ensure(walk.table_components <= 5, 11310, TOO_MANY_TABLES)?;
    walk.tally.check(world)?;
    Ok(walk.tally)
}

#[derive(Clone, Copy)]
struct Place<'a> {
    holder: &'a str,
    key: &'a str,
    depth: usize,
    in_form: bool,
}

struct Walk<'a> {
    world: &'a World,
    tally: Tally,
    nodes: usize,
    table_components: usize,
    ids: HashSet<&'a str>,
    names: HashSet<&'a str>,
}

fn check_properties(fields: &Map<String, Value>, allowed: &str, name: &str) -> Outcome<()> {
    for key in fields.keys() {
        let common = fields.contains_key("tag") && matches!(key.as_str(), "tag" | "element_id" | "margin");
        if !common && !allowed.split_whitespace().any(|known| known.trim_start_matches('!') == key) {
            return Err(Refusal::new(MALFORMED, format!("unknown property, property: {key}, path: {name}")));
        }
    }
    let mut required = allowed.split_whitespace().filter_map(|key| key.strip_prefix('!'));
    let absent = required.find(|key| fields.get(*key).is_none_or(Value::is_null));
    absent.map_or(Ok(()), |key| Err(Refusal::new(MALFORMED, format!("{name} needs the property {key}"))))
}

impl<'a> Walk<'a> {
    fn visit(&mut self, value: &'a Value, mut place: Place<'a>) -> Outcome<()> {
        if let Value::Array(items) = value {
            return items.iter().try_for_each(|item| self.visit(item, place));
        }
        let tag = value["tag"].as_str();
        let needs_tag = matches!(place.key, "elements" | "columns" | "title" | "subtitle" | "text" | "placeholder");
        ensure(tag.is_some() || !needs_tag, MALFORMED, format!("{}.{} needs a tag", place.holder, place.key))?;
        let Value::Object(fields) = value else { return Ok(()) };
        let name = tag.unwrap_or(place.key);
        if let Some(tag) = tag {
            let allowed = schema::of_tag(tag).ok_or_else(|| Refusal::new(200_861, format!("unsupported tag {tag}")))?;
            check_properties(fields, allowed, tag)?;
            place.depth += usize::from(place.key == "elements");
            self.check_node(value, tag, place)?;
        } else if let Some(allowed) = schema::of_part(place.holder, place.key) {
            check_properties(fields, allowed, name)?;
        } else {
            return Ok(());
        }
        let in_form = place.in_form || name == "form";
        // A callback's value and a table's cells are free-form.
        let mut children = fields.iter().filter(|(key, _)| *key != "value" && name != "table");
        children.try_for_each(|(key, child)| self.visit(child, Place { holder: name, key, in_form, ..place }))
    }

    fn check_node(&mut self, node: &'a Value, tag: &str, place: Place) -> Outcome<()> {
        self.nodes += 1;
        ensure(place.depth <= 5, MALFORMED, "elements are nested over 5 levels")?;
        if let Some(id) = node.get("element_id") {
            let id = id.as_str().unwrap_or_default();
            let well_formed = id.len() <= 20
                && id.starts_with(|first: char| first.is_ascii_alphabetic())
                && id.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
            ensure(well_formed, 300_301, format!("invalid element_id {id}"))?;
            ensure(self.ids.insert(id), 300_301, format!("duplicate element_id {id}"))?;
        }
        ensure(node.get("content").is_none_or(Value::is_string), MALFORMED, "content must be a string")?;
        let text = |key| node.get(key).and_then(Value::as_str).unwrap_or_default();
        match tag {
            "markdown" | "lark_md" => {
                for translation in node["i18n_content"].as_object().into_iter().flat_map(Map::values) {
                    Tally::default().add_markdown(self.world, translation.as_str().unwrap_or_default())?;
                }
                self.tally.add_markdown(self.world, text("content"))
            }
            "img" | "custom_icon" => check_image(self.world, text("img_key")),
            "person" => check_person(self.world, text("user_id")),
            "plain_text" | "standard_icon" => {
                ensure(place.key != "elements", MALFORMED, format!("{tag} cannot stand alone"))
            }
            "table" => {
                self.table_components += 1;
                ensure(place.depth == 1, MALFORMED, "a table cannot be inside a container")
            }
            "form" => {
                ensure(place.depth == 1, MALFORMED, "a form cannot be inside a container")?;
                let submits = elements(node).iter().any(|(child, _)| child["form_action_type"] == "submit");
                ensure(submits, MALFORMED, "a form needs a submit button")?;
                self.check_name(text("name"), true)
            }
            "button" | "input" | "select_static" | "multi_select_static" | "checker" => {
                self.check_name(text("name"), place.in_form)?;
                check_control(node, tag, place.in_form)
            }
            _ => Ok(()),
        }
    }

    fn check_name(&mut self, name: &'a str, required: bool) -> Outcome<()> {
        if name.is_empty() {
            return ensure(!required, 200_530, "a form and each of its controls needs a name");
        }
        ensure(self.names.insert(name), MALFORMED, format!("duplicate name {name}"))
    }
}

fn check_control(node: &Value, tag: &str, in_form: bool) -> Outcome<()> {
    let only_in_form = tag == "multi_select_static" || node.get("form_action_type").is_some();
    ensure(in_form || !only_in_form, MALFORMED, format!("this {tag} must be inside a form"))?;
    let label = node["text"]["content"].as_str().unwrap_or_default();
    ensure(tag != "button" || label.chars().count() <= 100, MALFORMED, "a button's text is over 100 characters")?;
    ensure(node["max_length"].as_u64().is_none_or(|length| length <= 1000), MALFORMED, "max_length is over 1000")?;
    let mut values = HashSet::new();
    let mut options = node["options"].as_array().into_iter().flatten();
    let unique = options.all(|option| option["value"].as_str().is_some_and(|value| values.insert(value)));
    ensure(unique, MALFORMED, "options need unique string values")
}
