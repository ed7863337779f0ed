//! Rich text as Markdown.

use std::{collections::HashSet, fmt::Write};

use pulldown_cmark::{Event, Parser, Tag};
use serde_json::Value;

use super::{
    Attachment, AttachmentKind, Body, Form,
    names::{Names, close_gap},
};
use crate::json::Lenient;

pub(super) fn read(content: &Value, names: &Names<'_>) -> Option<Body> {
    let is_post = |value: &Value| value["content"].is_array() || value["content_v2"].is_array();
    let post = if is_post(content) { content } else { localized(content, is_post)? };
    // Both say the same, and the newer form keeps more of it.
    let lines = if post["content_v2"].list().is_empty() { &post["content"] } else { &post["content_v2"] };

    let mut attachments = Vec::new();
    let title = post["title"].filled().map(|title: &str| format!("# {title}\n"));
    let lines = lines.list().iter().map(|nodes| line(nodes.list(), names, &mut attachments));
    let text = title.into_iter().chain(lines).collect::<Vec<_>>().join("\n");
    let mut seen = HashSet::new();
    attachments.retain(|attachment| seen.insert(attachment.key.clone()));
    Some(Body { text: names.tidy(text), attachments, form: Form::Written })
}

/// Picks one language from a map of them.
pub(super) fn localized(by_locale: &Value, fits: impl Fn(&Value) -> bool) -> Option<&Value> {
    let preferred = ["zh_cn", "en_us", "ja_jp"].map(|locale| &by_locale[locale]);
    preferred.into_iter().chain(by_locale.as_object()?.values()).find(|value| fits(value))
}

pub(super) fn line(nodes: &[Value], names: &Names<'_>, attachments: &mut Vec<Attachment>) -> String {
    let mut out = String::new();
    let (mut after_bot, mut after_block) = (false, false);
    for node in nodes {
        let (tag, text) = (node["tag"].text(), node["text"].text());
        let text = if after_bot && tag == "text" { close_gap(&out, text) } else { text };
        let is_block = matches!(tag, "code_block" | "hr");
        if (is_block || after_block) && !out.is_empty() {
            out.push('\n');
        }
        let written = match tag {
            "at" => names.spell(node["user_id"].text(), node["user_name"].text()),
            "a" => styled(&link(text, node["href"].text()), node),
            "img" => {
                attachments.extend(Attachment::from_wire(AttachmentKind::Image, node));
                format!("![image]({})", node["image_key"].text())
            }
            "media" => {
                attachments.extend(Attachment::from_wire(AttachmentKind::Video, node));
                "[video]".into()
            }
            "md" => {
                attachments.extend(images_in(text));
                names.resolve_markdown(text)
            }
            "emotion" => format!(":{}:", node["emoji_type"].text()),
            "code_block" => fenced(text, node["language"].text()),
            // Dashes would turn the line above into a heading.
            "hr" => "***".into(),
            _ => styled(text, node),
        };
        (after_bot, after_block) = (tag == "at" && written.is_empty(), is_block);
        out.push_str(&written);
    }
    out
}

fn link(text: &str, href: &str) -> String {
    match (text, href) {
        ("", only) | (only, "") => only.into(),
        _ if text == href => href.into(),
        _ => format!("[{text}]({href})"),
    }
}

/// Markdown's marks must touch the words, so spaces at the edges stay outside.
fn styled(text: &str, node: &Value) -> String {
    let words = text.trim();
    if words.is_empty() {
        return text.into();
    }
    let mut out = text[..text.len() - text.trim_start().len()].to_owned();
    let marks = [("bold", "**", "**"), ("italic", "*", "*"), ("lineThrough", "~~", "~~"), ("underline", "<u>", "</u>")];
    let marks = marks.iter().filter(|(style, ..)| node["style"].list().iter().any(|set| set == style));
    out.extend(marks.clone().map(|(_, open, _)| *open));
    out.push_str(words);
    out.extend(marks.rev().map(|(.., close)| *close));
    out + &text[text.trim_end().len()..]
}

fn fenced(code: &str, language: &str) -> String {
    let longest_run = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    let mut out = format!("{fence}{}\n{code}", language.to_lowercase());
    let _ = write!(out, "{}{fence}", if code.ends_with('\n') { "" } else { "\n" });
    out
}

fn images_in(markdown: &str) -> impl Iterator<Item = Attachment> {
    Parser::new(markdown).filter_map(|event| match event {
        Event::Start(Tag::Image { dest_url, .. }) if dest_url.starts_with("img_") => {
            Some(Attachment { kind: AttachmentKind::Image, key: dest_url.into_string(), name: None, duration_ms: None })
        }
        _ => None,
    })
}
