//! The text of a paragraph, heading or table cell, copied from the source with nothing live left in it.

use std::collections::BTreeMap;
use std::ops::Range;

use pulldown_cmark::{Event, LinkType, Tag, TagEnd};

use super::blocks::{Events, HIDDEN_COLON, parser};
use super::escape::{link_target, open_link, push_linked, push_text};

pub(super) type Images = BTreeMap<String, String>;

/// A backslash before one of these is an escape. Before anything else it is more likely a path, regex or formula.
const ESCAPABLE: &str = "*_`~|[]<>#$";

#[derive(Default)]
pub(super) struct Inline {
    spans: Vec<Span>,
}

struct Span {
    range: Range<usize>,
    /// Inside emphasis or a link, where a cut would leave a half open.
    is_nested: bool,
    piece: Piece,
}

#[derive(PartialEq)]
enum Piece {
    Text,
    Literal,
    /// Text that is not at this place in the source.
    Added(String),
    Delimiter,
    Code(String),
    Break,
    LinkStart,
    ImageStart,
    LinkEnd(String),
}

impl Inline {
    pub fn read(text: &str, events: &Events, images: &Images) -> Self {
        let mut inline = Self::default();
        let mut closers: Vec<Piece> = Vec::new();
        let mut in_link = false;
        for (event, range) in events {
            let Range { start, end } = *range;
            let is_nested = !closers.is_empty();
            let mut push = |range, piece| inline.push(Span { range, is_nested, piece });
            match event {
                Event::Text(_) if range.is_empty() => {}
                Event::Text(_) => {
                    // The parser leaves an escaping backslash out of every range.
                    let is_escaped = text[..start].ends_with('\\');
                    push(start - usize::from(is_escaped)..end, Piece::Text);
                }
                Event::Code(code) => push(start..end, Piece::Code(code.replace(HIDDEN_COLON, ":"))),
                Event::SoftBreak | Event::HardBreak => {
                    let backslash = usize::from(text[start..].starts_with('\\'));
                    push(start..start + backslash, Piece::Literal);
                    push(start + backslash..end, Piece::Break);
                }
                Event::Html(_) | Event::InlineHtml(_) => {
                    let mut at = start;
                    for line in text[start..end].split_inclusive('\n') {
                        let content = at + line.trim_end_matches(['\r', '\n']).len();
                        push(at..content, Piece::Literal);
                        at += line.len();
                        push(content..at, Piece::Break);
                    }
                }
                Event::Start(Tag::Link { link_type: LinkType::Autolink | LinkType::Email, dest_url, .. })
                    if in_link || link_target(dest_url).is_none() =>
                {
                    push(start..start + 1, Piece::Literal);
                    closers.push(Piece::Literal);
                }
                Event::Start(tag @ (Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. })) => {
                    let key = images.get(dest_url.as_ref()).filter(|_| matches!(tag, Tag::Image { .. }));
                    let (opener, closer) = match key.cloned().or_else(|| link_target(dest_url)).filter(|_| !in_link) {
                        Some(target) if key.is_some() => (Piece::ImageStart, Piece::LinkEnd(target)),
                        Some(target) => (Piece::LinkStart, Piece::LinkEnd(target)),
                        None if dest_url.is_empty() => (Piece::Added(String::new()), Piece::Added(String::new())),
                        None => (Piece::Added(String::new()), Piece::Added(format!(" ({dest_url})"))),
                    };
                    in_link |= matches!(closer, Piece::LinkEnd(_));
                    push(start..start + 1, opener);
                    closers.push(closer);
                }
                Event::Start(tag) => {
                    let (width, piece) = delimiter(tag.to_end(), &text[start..end]);
                    push(start..start + width, piece);
                    closers.push(Piece::Delimiter);
                }
                Event::End(TagEnd::Link | TagEnd::Image) => {
                    let closer = closers.pop().unwrap_or(Piece::Literal);
                    in_link &= !matches!(closer, Piece::LinkEnd(_));
                    push(text.floor_char_boundary(end - 1)..end, closer);
                }
                Event::End(tag) => {
                    let (width, piece) = delimiter(*tag, &text[start..end]);
                    push(end - width..end, piece);
                    closers.pop();
                }
                _ => {}
            }
        }
        inline
    }

    pub fn push_literal(&mut self, range: Range<usize>) {
        self.push(Span { range, is_nested: false, piece: Piece::Literal });
    }

    fn push(&mut self, span: Span) {
        match self.spans.last_mut() {
            _ if span.range.is_empty() => {}
            Some(last)
                if last.piece == Piece::Text && span.piece == Piece::Text && last.range.end >= span.range.start =>
            {
                last.range.end = span.range.end;
            }
            _ => self.spans.push(span),
        }
    }

    pub fn range(&self) -> Range<usize> {
        self.spans.first().zip(self.spans.last()).map_or(0..0, |(first, last)| first.range.start..last.range.end)
    }

    /// The ordinary text at its end, which more source may still turn into something else.
    pub fn tail(&self) -> Option<Range<usize>> {
        let plain = self.spans.iter().rev().take_while(|span| matches!(span.piece, Piece::Text | Piece::Literal));
        Some(plain.last()?.range.start..self.range().end)
    }

    pub fn cuts(&self, text: &str) -> [Vec<usize>; 3] {
        let [mut lines, mut words, mut anywhere] = <[Vec<usize>; 3]>::default();
        for span in self.spans.iter().filter(|span| !span.is_nested) {
            let starts = match span.piece {
                Piece::Break => {
                    lines.push(span.range.start);
                    continue;
                }
                Piece::Text | Piece::Literal => usize::MAX,
                _ => 1,
            };
            for (index, c) in text[span.range.clone()].char_indices().take(starts) {
                let at = span.range.start + index;
                let joins = matches!(c, '\u{200d}' | '\u{fe0f}' | '\u{300}'..='\u{36f}' | '\u{1f3fb}'..='\u{1f3ff}');
                if text[..at].ends_with([' ', '。', '，']) {
                    words.push(at);
                }
                if !joins && !text[..at].ends_with(['\\', '\u{200d}']) {
                    anywhere.push(at);
                }
            }
        }
        [lines, words, anywhere]
    }

    /// The Markdown for the part within `clip`. The characters in `also` are escaped too.
    pub fn render(&self, text: &str, clip: &Range<usize>, also: &str) -> String {
        // Stray `*`, `_` and backticks stay as they are, so that closing them later only appends. Where that, or
        // emphasis next to something rewritten, would read differently, the emphasis gives way to the text.
        let styled = self.write(text, clip, also, true);
        if !styled.contains(['*', '_', '`', '~']) {
            return styled;
        }
        let strict = self.write(text, clip, &format!("{also}*_`"), false);
        if styled == strict || reading(&styled).is_some_and(|read| Some(read) == reading(&strict)) {
            styled
        } else {
            strict
        }
    }

    fn write(&self, text: &str, clip: &Range<usize>, also: &str, styled: bool) -> String {
        let mut out = String::new();
        let (mut label, mut code_end) = (None, None);
        for span in self.spans.iter().filter(|span| span.range.end > clip.start && span.range.start < clip.end) {
            let source = &text[span.range.start.max(clip.start)..span.range.end.min(clip.end)];
            let push = if label.is_some() { push_text } else { push_linked };
            match &span.piece {
                Piece::Text if styled && source.contains('\\') => {
                    push(&mut out, &unescape(source), &format!("{also}*_`"));
                }
                Piece::Text => push(&mut out, &unescape(source), also),
                Piece::Literal => push(&mut out, source, &format!("{also}*_`")),
                Piece::Added(added) => push(&mut out, added, &format!("{also}*_`")),
                Piece::Delimiter if styled => out.push_str(source),
                Piece::Delimiter => {}
                Piece::Code(code) => {
                    // Two code spans with nothing between them would share their backticks.
                    out.extend((code_end == Some(out.len())).then_some(' '));
                    push_code(&mut out, code);
                    code_end = Some(out.len());
                }
                Piece::Break if out.is_empty() => {}
                Piece::Break if out.ends_with('\n') => out.push('\n'),
                // Lark may drop a single newline, but not a hard break.
                Piece::Break => out.push_str("  \n"),
                Piece::LinkStart => {
                    open_link(&mut out);
                    label = Some((out.len(), false));
                }
                Piece::ImageStart => {
                    out.push_str("![");
                    label = Some((out.len(), true));
                }
                Piece::LinkEnd(target) => {
                    if label.take() == Some((out.len(), false)) {
                        push_text(&mut out, target, "*_");
                    }
                    out.extend(["](", target, ")"]);
                }
            }
        }
        out.truncate(out.trim_end_matches([' ', '\t', '\n']).len());
        out
    }
}

fn delimiter(tag: TagEnd, source: &str) -> (usize, Piece) {
    match tag {
        TagEnd::Emphasis => (1, Piece::Delimiter),
        // A single tilde means "about" or "to" far more often than strikethrough.
        TagEnd::Strikethrough if !source.starts_with("~~") => (1, Piece::Literal),
        _ => (2, Piece::Delimiter),
    }
}

fn unescape(source: &str) -> String {
    let mut out = String::with_capacity(source.len());
    let mut chars = source.chars().peekable();
    while let Some(c) = chars.next() {
        match chars.next_if(|&next| c == '\\' && (next == '\\' || ESCAPABLE.contains(next))) {
            Some('\\') => out.push_str("\\\\"),
            escaped => out.push(escaped.unwrap_or(c)),
        }
    }
    out
}

fn push_code(out: &mut String, code: &str) {
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let ticks = "`".repeat(longest + 1);
    let is_padded = code.starts_with(' ') && code.ends_with(' ') && !code.trim_matches(' ').is_empty();
    let pad = if is_padded || code.starts_with('`') || code.ends_with('`') { " " } else { "" };
    out.extend([&ticks, pad, code, pad, &ticks]);
}

/// The text that a client shows for this Markdown, unless it holds more than paragraphs of text and links.
fn reading(markdown: &str) -> Option<String> {
    let mut out = String::new();
    for event in parser(markdown) {
        match event {
            Event::Text(text) => out.push_str(&text),
            Event::Code(code) => out.extend(["\0", &code, "\0"]),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => out.push_str(&dest_url),
            Event::Start(Tag::Paragraph | Tag::Emphasis | Tag::Strong | Tag::Strikethrough)
            | Event::End(_)
            | Event::HardBreak => {}
            _ => return None,
        }
    }
    Some(out)
}
