//! Plain text, written so that Lark shows it and does nothing else with it.

use std::fmt::Write;

/// Any plain text as inert inline card Markdown, on one line.
pub fn escape(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let line = text.trim().replace("\r\n", " ").replace(['\r', '\n'], " ");
    push_linked(&mut out, &line, "*_`|#>");
    out
}

/// Text for a text message: a zero-width space keeps anything that looks like a tag from being one.
pub fn defuse(text: &str) -> String {
    let mut parts = text.split('<');
    let mut out = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        out.push('<');
        let name = part.trim_start_matches(|c: char| c == '/' || c.is_whitespace());
        let name = name.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
        // Other tags are left alone, so that code copied from the message still compiles.
        if ["at", "person", "a", "b", "i", "u", "s"].iter().any(|live| name.eq_ignore_ascii_case(live)) {
            out.push('\u{200b}');
        }
        out.push_str(part);
    }
    out
}

/// Appends text, escaping what is live in Lark and the characters in `also`.
pub(super) fn push_text(out: &mut String, text: &str, also: &str) {
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let next = chars.peek().copied();
        let is_live = match c {
            '<' | '[' | ']' | '\\' | '~' => true,
            '&' => next != Some(' '),
            '_' if out.ends_with(char::is_alphanumeric) && next.is_some_and(char::is_alphanumeric) => false,
            _ if also.contains(c) => true,
            ':' => starts_line(out) || ends_with_emoji_name(out),
            '#' | '>' | '-' | '+' | '=' | '|' | ' ' | '\t' => starts_line(out),
            '.' | ')' => next.is_none_or(char::is_whitespace) && ends_with_item_number(out),
            _ => c.is_control(),
        };
        if is_live { push_entity(out, c) } else { out.push(c) }
    }
}

/// Like [`push_text`], but a bare URL whose end or spelling Lark could mistake becomes an explicit link.
pub(super) fn push_linked(out: &mut String, text: &str, also: &str) {
    let mut done = 0;
    for (start, _) in text.match_indices("http") {
        if start < done || after_scheme(&text[start..]).is_none() {
            continue;
        }
        let url = bare_url(&text[start..]);
        push_text(out, &text[done..start], also);
        done = start + url.len();
        let mut label = String::new();
        push_text(&mut label, url, also);
        let is_wide = |c: char| !c.is_ascii();
        let touches = out.ends_with(|c: char| is_wide(c) || c.is_alphanumeric() || c == ':')
            || text[done..].starts_with(|c| is_wide(c) || ends_url(c) && c > ' ');
        match link_target(url) {
            Some(target) if touches || label != url => {
                open_link(out);
                let _ = write!(out, "{label}]({target})");
            }
            Some(_) => out.push_str(url),
            None => push_text(out, url, &format!("{also}:")),
        }
    }
    push_text(out, &text[done..], also);
}

pub(super) fn open_link(out: &mut String) {
    // A `!` in front would make it an image.
    if out.ends_with('!') {
        out.pop();
        push_entity(out, '!');
    }
    out.push('[');
}

pub(super) fn after_scheme(url: &str) -> Option<&str> {
    ["http://", "https://"].iter().find_map(|scheme| {
        let (start, rest) = url.split_at_checked(scheme.len())?;
        start.eq_ignore_ascii_case(scheme).then_some(rest)
    })
}

/// The URL as a link destination, if Lark can open it.
pub(super) fn link_target(url: &str) -> Option<String> {
    let rest = after_scheme(url).filter(|rest| rest.starts_with(char::is_alphanumeric))?;
    let mut target = url[..url.len() - rest.len()].to_ascii_lowercase();
    let may_hold_entity = rest.contains('&');
    for byte in rest.bytes() {
        if byte.is_ascii_graphic() && !b"()<>[]\\\"`|".contains(&byte) && !(byte == b';' && may_hold_entity) {
            target.push(char::from(byte));
        } else {
            let _ = write!(target, "%{byte:02X}");
        }
    }
    Some(target)
}

pub(super) fn ends_url(c: char) -> bool {
    !c.is_ascii_graphic() || "<>[]\\\"`|*".contains(c)
}

fn bare_url(text: &str) -> &str {
    let url = text.split(ends_url).next().unwrap_or_default();
    let has_parenthesis = url.contains('(');
    url.trim_end_matches(|c| ".,;:!?'_".contains(c) || c == ')' && !has_parenthesis)
}

fn push_entity(out: &mut String, c: char) {
    let _ = write!(out, "&#{};", u32::from(c));
}

fn starts_line(out: &str) -> bool {
    out.is_empty() || out.ends_with('\n')
}

fn ends_with_item_number(out: &str) -> bool {
    let before = out.trim_end_matches(|c: char| c.is_ascii_digit());
    before.len() < out.len() && starts_line(before)
}

/// Whether a colon here would close something like `:DONE:`.
fn ends_with_emoji_name(out: &str) -> bool {
    let before = out.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_+-".contains(c));
    before.len() < out.len() && before.ends_with(':')
}
