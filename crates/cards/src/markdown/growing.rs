//! What to hold back at the end of a growing source. Lark animates only appended text, so it is better to wait a
//! few characters than to show something and then rewrite it.

use super::blocks::{is_marker, line_start};
use super::escape::{after_scheme, ends_url};

/// Nothing is held back for longer than this many bytes.
const LONGEST_HOLD: usize = 200;
const LONGEST_MARKUP: usize = 40;

/// The length of the text without last lines whose kind of block is not yet known.
pub(super) fn known_lines(text: &str) -> usize {
    let content = |start: usize, end: usize| text[start..end].trim_start_matches([' ', '\t', '>']);
    let last = line_start(text, text.len());
    let line = text[last..].trim_start_matches(is_marker);
    let is_markup = line.chars().all(|c| is_marker(c) || "#=_`~|:\r".contains(c));
    let is_fence = line.starts_with("```") || line.starts_with("~~~");
    let is_row = content(last, text.len()).starts_with('|');
    let limit = if is_row { LONGEST_HOLD } else { LONGEST_MARKUP };
    if !(is_markup || is_fence || is_row) || text.len() - last > limit {
        return text.len();
    }
    // A first line of cells is a paragraph until the line under it is complete.
    let head = line_start(text, last.saturating_sub(1));
    let above = line_start(text, head.saturating_sub(1));
    let is_head = content(head, last).starts_with('|') && !content(above, head).contains('|');
    if is_head && last - head <= LONGEST_HOLD { head } else { last }
}

/// The length of a paragraph's last ordinary text without an unfinished link, code span, URL or escape.
pub(super) fn known_text(text: &str) -> usize {
    let from = text.ceil_char_boundary(text.len().saturating_sub(LONGEST_HOLD));
    let is_unfinished = |&(index, c): &(usize, char)| {
        let rest = &text[from + index..];
        match c {
            '!' => rest == "!" || rest.starts_with("![") && is_open_link(rest),
            '[' => is_open_link(rest),
            '<' => is_open_url(&rest[1..]),
            'h' => !text[..from + index].ends_with(|c: char| c.is_ascii_alphanumeric()) && is_open_url(rest),
            '`' => rest.len() <= LONGEST_MARKUP,
            '&' | '\\' | '_' => rest.len() == 1,
            _ => false,
        }
    };
    text[from..].char_indices().find(is_unfinished).map_or(text.len(), |(index, _)| from + index)
}

fn is_open_link(text: &str) -> bool {
    match text.split_once(']') {
        Some((_, after)) => after.is_empty() || after.starts_with('(') && !after.contains(')'),
        None => text.chars().count() <= 2 * LONGEST_MARKUP,
    }
}

fn is_open_url(text: &str) -> bool {
    "https://".starts_with(text)
        || "http://".starts_with(text)
        || after_scheme(text).is_some_and(|rest| !rest.contains(ends_url))
}
