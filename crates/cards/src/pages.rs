//! Spreads what must be shown whole over as many notices as it takes.

use std::collections::BTreeMap;

use crate::{
    Notice, Text,
    element::inert,
    markdown::{self, Cursor, Fit, wire_len},
    notice::Block,
};

/// Leaves more than half of a card's 200 elements to buttons and forms.
const BLOCKS: usize = 20;
/// The bytes around a block's text.
const OVERHEAD: usize = 250;
/// With less room than this, a long text starts on the next page.
const LEAST_ROOM: usize = 1000;
const TABLES: usize = 3;

/// Texts must be masked before they come here, since a page may end in the middle of a secret.
pub struct Pages {
    page_bytes: usize,
    full: Vec<Notice>,
    open: Notice,
    bytes: usize,
    blocks: usize,
    has_markdown: bool,
}

impl Pages {
    /// `page_bytes` counts as on the wire.
    pub fn new(page_bytes: usize) -> Self {
        Self { page_bytes, full: Vec::new(), open: Notice::default(), bytes: 0, blocks: 0, has_markdown: false }
    }

    pub fn line(&mut self, line: Text) {
        let bytes = wire_len(&inert(&line).both());
        if bytes + OVERHEAD > self.page_bytes {
            return self.literal(&line.both());
        }
        self.make_room(bytes);
        self.push(Block::Line(line), bytes);
    }

    pub fn literal(&mut self, mut text: &str) {
        while !text.is_empty() {
            let room = self.make_room(LEAST_ROOM);
            let (piece, rest) = text.split_at(cut(text, room));
            self.push(Block::Literal(piece.to_owned()), wire_len(piece));
            if !rest.is_empty() {
                self.turn_page();
            }
            text = rest;
        }
    }

    pub fn markdown(&mut self, source: &str) {
        let (mut next, images) = (Some(Cursor::default()), BTreeMap::new());
        while let Some(cursor) = next {
            let bytes = self.make_room(LEAST_ROOM);
            // A card's tables are limited, and an earlier text may have used them up.
            let tables = if std::mem::replace(&mut self.has_markdown, true) { 0 } else { TABLES };
            let fit = Fit { bytes, elements: BLOCKS - self.blocks, tables, finished: true, images: &images };
            let page = markdown::page(source, &cursor, &fit);
            let mut shown = source.get(cursor.offset()..page.end).unwrap_or_default().to_owned();
            for element in page.elements {
                let bytes = wire_len(&element);
                self.push(Block::Fitted { element, source: std::mem::take(&mut shown) }, bytes);
            }
            next = page.next;
            if next.is_some() {
                self.turn_page();
            }
        }
    }

    /// The pages before the last, and the last.
    pub fn finish(self) -> (Vec<Notice>, Notice) {
        (self.full, self.open)
    }

    /// Returns how much room there is then.
    fn make_room(&mut self, bytes: usize) -> usize {
        if self.blocks >= BLOCKS || self.bytes + OVERHEAD + bytes > self.page_bytes {
            self.turn_page();
        }
        self.page_bytes.saturating_sub(self.bytes + OVERHEAD).max(bytes)
    }

    fn push(&mut self, block: Block, bytes: usize) {
        self.open = std::mem::take(&mut self.open).with(block);
        self.bytes += bytes + OVERHEAD;
        self.blocks += 1;
    }

    fn turn_page(&mut self) {
        self.full.push(std::mem::take(&mut self.open));
        (self.bytes, self.blocks, self.has_markdown) = (0, 0, false);
    }
}

/// How much of `text` fits: whole lines, unless that would leave the page half empty.
fn cut(text: &str, room: usize) -> usize {
    let mut used = 0;
    let overflow = text.char_indices().find(|(_, letter)| {
        used += wire_len(letter.encode_utf8(&mut [0; 4]));
        used > room
    });
    let Some((end, _)) = overflow else { return text.len() };
    text[..end].rfind('\n').filter(|&line_end| line_end > end / 2).map_or(end, |line_end| line_end + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paged(fill: impl FnOnce(&mut Pages)) -> Vec<Notice> {
        let mut pages = Pages::new(4000);
        fill(&mut pages);
        let (mut all, last) = pages.finish();
        all.push(last);
        for page in &all {
            let on_the_wire = serde_json::to_string(&page.to_card().to_string()).unwrap();
            assert!(on_the_wire.len() < 4800, "{} bytes", on_the_wire.len());
        }
        all
    }

    #[test]
    fn a_literal_is_spread_without_losing_a_character() {
        for text in ["echo \"构建\" \\\n".repeat(2000), "\"".repeat(9000), "x".into()] {
            let pages = paged(|pages| pages.literal(&text));
            assert_eq!(pages.iter().map(Notice::to_plain_text).collect::<String>(), text);
        }
    }

    #[test]
    fn markdown_and_lines_of_any_length_arrive_whole() {
        let steps: Vec<_> = (0..900).map(|step| format!("- step{step}end\n")).collect();
        let pages = paged(|pages| {
            pages.line(Text::verbatim("<".repeat(5000)));
            pages.markdown(&steps.concat());
        });
        let cards: String = pages.iter().map(|page| page.to_card()["body"].to_string()).collect();
        let texts: String = pages.iter().map(Notice::to_plain_text).collect();
        for shown in [cards, texts] {
            assert_eq!((shown.matches('<').count(), shown.matches("step").count()), (5000, 900));
        }
    }
}
