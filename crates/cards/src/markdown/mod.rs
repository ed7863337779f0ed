//! Fits a model's Markdown into the markdown elements of cards.
//!
//! Each element comes from a window of the source that starts at a [`Cursor`]. `blocks` finds the window's leaf
//! blocks by the parser's offsets, `inline` copies their text with whatever is live in Lark escaped, `layout` puts
//! list and quote markers back in front, and `element` decides where to stop. `growing` says what to hold back.

mod blocks;
mod element;
mod escape;
mod growing;
mod inline;
mod layout;
mod plain;

use std::collections::{BTreeMap, BTreeSet};

use pulldown_cmark::{Event, Tag};
use serde::{Deserialize, Serialize};

use element::{Room, Stop};
pub use escape::{defuse, escape};
pub use layout::fence_for;
pub use plain::to_plain;

/// The bytes of an element besides its content: tag, id and punctuation, escaped once more.
const ELEMENT_OVERHEAD: usize = 80;
/// With less room than this, not even one escaped character is sure to fit.
const LEAST_ROOM: usize = 64;

/// Where a page starts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    offset: usize,
    /// Markdown that puts the parser back inside the lists, quotes, fence or table that are open at the offset.
    reopen: String,
    /// The rest of this line is too big or too deeply nested for Markdown, and is shown as plain text.
    plain: bool,
}

impl Cursor {
    pub fn offset(&self) -> usize {
        self.offset
    }
}

/// What a page may hold.
pub struct Fit<'a> {
    /// Room as on the wire: content JSON-escaped twice, plus each element's overhead.
    pub bytes: usize,
    pub elements: usize,
    /// The next table starts a new page. With 0, tables are shown in code fences.
    pub tables: usize,
    /// False while the source may still grow.
    pub finished: bool,
    /// The uploaded image key for each image destination.
    pub images: &'a BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Page {
    pub elements: Vec<String>,
    /// How much of the source is consumed.
    pub end: usize,
    /// Once this is set, the page no longer changes as the source grows.
    pub next: Option<Cursor>,
}

/// The contents of the markdown elements that show `source` from a cursor on.
pub fn page(source: &str, from: &Cursor, fit: &Fit) -> Page {
    let mut cursor = Cursor { offset: source.floor_char_boundary(from.offset), ..from.clone() };
    let bytes = fit.bytes.max(ELEMENT_OVERHEAD + LEAST_ROOM) - ELEMENT_OVERHEAD;
    let mut room = Room { bytes, tables: fit.tables, page_is_empty: true };
    let mut elements = Vec::new();
    loop {
        let element = element::next(source, &cursor, &room, fit);
        if !element.content.is_empty() {
            room.bytes = room.bytes.saturating_sub(wire_len(&element.content) + ELEMENT_OVERHEAD);
            room.tables -= element.tables;
            room.page_is_empty = false;
            elements.push(element.content);
        }
        let is_full = !room.page_is_empty && (elements.len() >= fit.elements || room.bytes < LEAST_ROOM);
        match element.stop {
            Stop::Element(next) if !is_full => cursor = next,
            Stop::Element(next) | Stop::Page(next) => return Page { elements, end: next.offset, next: Some(next) },
            Stop::Source(end) => return Page { elements, end, next: None },
        }
    }
}

/// The destinations of the images that are not on the web, each once.
pub fn local_images(source: &str) -> Vec<String> {
    if !source.contains("![") {
        return Vec::new();
    }
    let mut seen = BTreeSet::new();
    blocks::parser(&blocks::without_definitions(source))
        .filter_map(|event| match event {
            Event::Start(Tag::Image { dest_url, .. }) => Some(dest_url.into_string()),
            _ => None,
        })
        .filter(|path| !path.is_empty() && escape::after_scheme(path).is_none() && seen.insert(path.clone()))
        .collect()
}

/// The length of a text after it has been JSON-escaped twice.
pub(crate) fn wire_len(text: &str) -> usize {
    let cost = |byte| match byte {
        b'"' | b'\\' => 4,
        b'\n' | b'\r' | b'\t' | 0x08 | 0x0c => 3,
        0..0x20 => 7,
        _ => 1,
    };
    text.bytes().map(cost).sum()
}
