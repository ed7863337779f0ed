//! Decides where one element ends.
//!
//! A decision must hold however the source goes on. So it rests either on blocks that are complete, or on a window
//! whose size follows from the text before its end alone.

use super::blocks::{self, Block, Kind, line_end, line_start};
use super::escape::push_text;
use super::layout::Layout;
use super::{Cursor, Fit, growing, wire_len};

/// An element ends at the first block boundary after this many bytes.
const ELEMENT_BYTES: usize = 1800;
const TABLES_PER_ELEMENT: usize = 4;
const LEAST_STEP: usize = 128;
const LONGEST_REOPEN: usize = 8192;

pub(super) struct Room {
    pub bytes: usize,
    pub tables: usize,
    pub page_is_empty: bool,
}

pub(super) struct Element {
    pub content: String,
    pub tables: usize,
    pub stop: Stop,
}

pub(super) enum Stop {
    Element(Cursor),
    Page(Cursor),
    /// Nothing more can be shown yet.
    Source(usize),
}

pub(super) fn next(source: &str, from: &Cursor, room: &Room, fit: &Fit) -> Element {
    if from.plain {
        return plain_line(source, from, room, fit);
    }
    let mut size = (room.bytes / 2 + LEAST_STEP).min(ELEMENT_BYTES * 3 / 2);
    loop {
        let end = source.floor_char_boundary(from.offset + size);
        let text = [&from.reopen, &source[from.offset..end]].concat();
        let is_full = end < source.len();
        let window = Window {
            text: &text,
            from,
            room,
            fit,
            is_full,
            is_growing: is_full || !fit.finished,
            // Source that shows as next to nothing, such as blank lines, must not widen the window for ever.
            is_widest: is_full && size / 4 > room.bytes.max(LONGEST_REOPEN),
        };
        let element = window.fill();
        if !is_full || !matches!(element.stop, Stop::Source(_)) {
            return element;
        }
        size += LEAST_STEP + size.min(room.bytes.saturating_sub(wire_len(&element.content)) / 2);
    }
}

struct Window<'a> {
    /// The cursor's reopening text, then the source.
    text: &'a str,
    from: &'a Cursor,
    room: &'a Room,
    fit: &'a Fit<'a>,
    is_full: bool,
    is_growing: bool,
    is_widest: bool,
}

impl Window<'_> {
    fn fill(&self) -> Element {
        let skip = self.from.reopen.len();
        let known = if self.is_growing { growing::known_lines(self.text).max(skip) } else { self.text.len() };
        let element = self.fill_to(known, self.is_growing);
        let shows_nothing = element.content.is_empty() && matches!(element.stop, Stop::Source(_));
        if shows_nothing && self.from.offset == 0 && self.is_growing && !self.is_full {
            // The first token shows at once, even if it has to be rewritten.
            let eager = self.fill_to(self.text.len(), false);
            return if matches!(eager.stop, Stop::Source(_)) { eager } else { element };
        }
        element
    }

    fn fill_to(&self, known: usize, hold_back: bool) -> Element {
        let (text, skip) = (&self.text[..known], self.from.reopen.len());
        let blocks = blocks::read(text, self.fit.images);
        let mut layout = Layout::new(text, skip, self.fit.tables == 0);
        let mut element = Element { content: String::new(), tables: 0, stop: Stop::Source(self.offset(known)) };
        let mut used = 0;
        for (index, block) in blocks.iter().enumerate() {
            let is_last = index + 1 == blocks.len();
            let is_table = matches!(block.kind, Kind::Table { .. }) && self.fit.tables > 0;
            if let Some(stop) = self.stop_before(block, is_table, &element, used) {
                return Element { stop, ..element };
            }
            let end = match &block.kind {
                Kind::Prose { inline, .. } if is_last && hold_back => (inline.tail())
                    .filter(|tail| text[tail.end..].trim_matches(' ').is_empty())
                    .map_or(known, |tail| tail.start + growing::known_text(&text[tail.start..])),
                _ => known,
            };
            let before = layout.clone();
            let added = layout.add(block, end.max(skip), is_last && self.is_growing);
            used += wire_len(&added);
            if used > self.room.bytes || is_last && self.is_widest && element.content.is_empty() {
                let mut element = self.overflow(block, &before, is_table, element);
                let is_complete = blocks.get(index + 1).is_some_and(|next| self.is_certain(next));
                if let Stop::Element(next) | Stop::Page(next) = &element.stop
                    && !(self.is_full || self.fit.finished || is_complete)
                {
                    element.stop = Stop::Source(next.offset);
                }
                return element;
            }
            element.tables += usize::from(is_table && !added.is_empty());
            element.content.push_str(&added);
            element.stop = Stop::Source(self.offset(end));
        }
        if self.is_widest {
            let plain = Cursor { plain: true, ..self.from.clone() };
            let line = line_start(text, known);
            element.stop = Stop::Element(match blocks.last() {
                Some(block) if block.start > skip => return self.fill_before(block),
                None if line > skip => Cursor { offset: self.offset(line), ..Cursor::default() },
                _ => plain,
            });
        }
        element
    }

    /// Everything before the block, as a finished element.
    fn fill_before(&self, block: &Block) -> Element {
        let window = Window { is_growing: false, is_widest: false, ..*self };
        let element = window.fill_to(block.start, false);
        match element.stop {
            Stop::Source(_) => Element { stop: Stop::Element(self.cursor(block, block.start)), ..element },
            _ => element,
        }
    }

    fn stop_before(&self, block: &Block, is_table: bool, element: &Element, used: usize) -> Option<Stop> {
        let cursor = || self.cursor(block, block.start);
        if matches!(block.kind, Kind::TooDeep) {
            return Some(Stop::Element(Cursor { plain: true, ..cursor() }));
        }
        if is_table && element.tables == self.room.tables {
            return Some(if self.is_certain(block) { Stop::Page(cursor()) } else { Stop::Source(cursor().offset) });
        }
        if is_table && element.tables == TABLES_PER_ELEMENT {
            return Some(if self.is_certain(block) { Stop::Element(cursor()) } else { Stop::Source(cursor().offset) });
        }
        let is_nested = block.containers.first().is_some_and(|container| container.marker.start < block.start);
        // Ending a nearly full page early saves taking back a block that turns out not to fit.
        let ends_page = !is_nested && self.room.bytes - used < self.fit.bytes / 16;
        let ends_element = element.content.len() >= if is_nested { 3 * ELEMENT_BYTES } else { ELEMENT_BYTES };
        let stop = if ends_page { Stop::Page } else { Stop::Element };
        ((ends_page || ends_element) && !element.content.is_empty() && self.is_certain(block)).then(|| stop(cursor()))
    }

    /// Whether a block starts here whatever follows.
    fn is_certain(&self, block: &Block) -> bool {
        let rest = &self.text[block.start..];
        let content = rest.trim_start_matches(blocks::is_marker);
        match block.kind {
            _ if !self.is_growing => true,
            Kind::Table { .. } => self.is_full || self.text[line_end(self.text, block.start)..].contains('\n'),
            Kind::Prose { .. } if content.starts_with(|c| !"<`~|#_".contains(c)) => true,
            Kind::Prose { heading: 1.., .. } => true,
            _ => rest.contains('\n'),
        }
    }

    /// Ends the page before or inside a block that does not fit.
    fn overflow(&self, block: &Block, layout: &Layout, is_table: bool, mut element: Element) -> Element {
        let left = self.room.bytes - wire_len(&element.content);
        let is_first = self.room.page_is_empty && element.content.is_empty();
        let start = self.cursor(block, block.start);
        // A block that had half a page to itself may well be too big for a whole one.
        if is_first || left > self.fit.bytes / 2 {
            let part = |end: usize| layout.clone().add(block, end, false);
            let mut parts = block.cuts(self.text).into_iter().filter_map(|mut cuts| {
                cuts.retain(|&cut| cut > self.from.reopen.len());
                let fitting = cuts.partition_point(|&cut| wire_len(&part(cut)) <= left);
                let cut = *cuts[..fitting].last()?;
                Some((cut, part(cut))).filter(|(_, part)| wire_len(part) <= left)
            });
            let best = parts.next();
            let is_small = |(_, part): &(usize, String)| wire_len(part) < left / 4;
            let best =
                if best.as_ref().is_some_and(is_small) { parts.find(|part| !is_small(part)).or(best) } else { best };
            if let Some((cut, part)) = best {
                element.tables += usize::from(is_table && !part.is_empty());
                element.content.push_str(&part);
                let stop = if part.is_empty() { Stop::Element } else { Stop::Page };
                return Element { stop: stop(self.cursor(block, cut)), ..element };
            }
        }
        let stop = if is_first { Stop::Element(Cursor { plain: true, ..start }) } else { Stop::Page(start) };
        Element { stop, ..element }
    }

    fn cursor(&self, block: &Block, at: usize) -> Cursor {
        if at <= self.from.reopen.len() {
            return self.from.clone();
        }
        let reopen = Some(block.reopen(self.text, at)).filter(|reopen| reopen.len() <= LONGEST_REOPEN);
        Cursor { offset: self.offset(at), reopen: reopen.unwrap_or_default(), plain: false }
    }

    fn offset(&self, at: usize) -> usize {
        self.from.offset + at.saturating_sub(self.from.reopen.len())
    }
}

/// The last resort, which always makes progress: as much of the line as fits, as plain text.
fn plain_line(source: &str, from: &Cursor, room: &Room, fit: &Fit) -> Element {
    let mut content = String::new();
    let mut used = 0;
    let mut stop = Stop::Source(source.len());
    for (index, c) in source[from.offset..].char_indices() {
        let (offset, length) = (from.offset + index, content.len());
        if c == '\n' {
            // A paragraph that is reopened in the middle of a line needs that line's end.
            let offset = offset + usize::from(!from.reopen.ends_with(['x', ' ']) || index == 0);
            if !fit.finished || offset < source.len() {
                stop = Stop::Element(Cursor { offset, plain: false, ..from.clone() });
            }
            break;
        }
        if !(content.is_empty() && c.is_whitespace()) {
            push_text(&mut content, c.encode_utf8(&mut [0; 4]), "*_`:");
        }
        used += wire_len(&content[length..]);
        if used > room.bytes {
            content.truncate(length);
            stop = Stop::Page(Cursor { offset, ..from.clone() });
            break;
        }
    }
    Element { content, tables: 0, stop }
}
