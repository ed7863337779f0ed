//! The text of a card, in reading order.

use serde_json::Value;

use super::{Body, Form, names::Names, post};
use crate::json::Lenient;

/// Where a card of either schema keeps text or further elements, in the order they are shown.
const PARTS: [&str; 13] = [
    "header", "title", "subtitle", "label", "text", "content", "fields", "body", "elements", "columns", "actions",
    "options", "extra",
];
/// What an event holds in the place of a newer card's body.
const UPGRADE_NOTICE: &str = "请升级至最新版本客户端";

pub(super) fn read(content: &Value, names: &Names<'_>) -> Body {
    let original = serde_json::from_str(content["user_dsl"].text()).ok().filter(Value::is_object);
    let card = original.as_ref().unwrap_or(content);
    let mut blocks = Vec::new();
    // An event flattens a card into lines, like a post's, and loses much of it.
    let flattened = card["elements"].list().iter().any(Value::is_array);
    if flattened {
        blocks.extend(card["title"].filled());
        let lines = card["elements"].list().iter().map(|nodes| post::line(nodes.list(), names, &mut Vec::new()));
        blocks.extend(lines.filter(|line| !line.contains(UPGRADE_NOTICE)));
    } else {
        collect(card, &mut blocks);
    }
    let is_whole = ["schema", "header", "body", "i18n_elements"].iter().any(|key| !card[key].is_null())
        || !card["elements"].list().is_empty();
    let form = if is_whole && !flattened { Form::Card } else { Form::OpaqueCard };
    Body::new(form, names.resolve_markdown(&blocks.join("\n\n")))
}

fn collect(part: &Value, blocks: &mut Vec<String>) {
    match part {
        Value::String(_) => blocks.extend(part.filled()),
        Value::Array(parts) => parts.iter().for_each(|part| collect(part, blocks)),
        Value::Object(_) if part["tag"] == "table" => blocks.push(table(part)),
        Value::Object(_) => {
            let before = blocks.len();
            for key in PARTS {
                collect(&part[key], blocks);
            }
            let translated = match blocks.len() - before {
                0 => ["i18n_content", "i18n", "i18n_elements"].as_slice(),
                _ if part["elements"].is_null() => &["i18n_elements"],
                _ => &[],
            };
            if let Some(part) = translated.iter().find_map(|key| post::localized(&part[key], |text| !text.is_null())) {
                collect(part, blocks);
            }
        }
        _ => {}
    }
}

fn table(table: &Value) -> String {
    /// Lark's own limit. It also keeps the work from growing with rows times columns.
    const MAX_COLUMNS: usize = 50;
    let columns = table["columns"].list();
    let columns = &columns[..columns.len().min(MAX_COLUMNS)];
    let row = |cell: &dyn Fn(&Value) -> String| {
        let cells: Vec<_> = columns.iter().map(|column| cell(column).replace('|', "\\|").replace('\n', " ")).collect();
        format!("| {} |", cells.join(" | "))
    };
    let mut rows = vec![row(&|column| column["display_name"].text().into()), row(&|_| "---".into())];
    rows.extend(table["rows"].list().iter().map(|cells| row(&|column| cell(&cells[column["name"].text()]))));
    rows.join("\n")
}

fn cell(value: &Value) -> String {
    if value.is_number() {
        return value.to_string();
    }
    let mut texts = Vec::new();
    collect(value, &mut texts);
    texts.join(", ")
}
