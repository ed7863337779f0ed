//! The leaf blocks of a window of the source, and how to resume parsing in the middle of them.

use std::ops::Range;

use pulldown_cmark::{Alignment, CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::escape::escape;
use super::inline::{Images, Inline};

/// Lines nested deeper than this are shown as plain text.
const DEEPEST: usize = 12;
/// Stands for the colon of a link definition while parsing.
pub(super) const HIDDEN_COLON: &str = "\u{1f}";

/// A list item or a quote.
#[derive(Clone, PartialEq)]
pub(super) struct Container {
    pub marker: Range<usize>,
    pub is_quote: bool,
}

pub(super) struct Block {
    pub containers: Vec<Container>,
    /// The start of its first line, or of the line of a container that opens with it.
    pub start: usize,
    pub kind: Kind,
}

pub(super) enum Kind {
    /// A paragraph, a heading or raw HTML. `opener` restarts it in the middle of a line.
    Prose {
        heading: usize,
        inline: Inline,
        opener: String,
    },
    /// `fence` is the opening line, and is empty for indented code.
    Code {
        language: String,
        /// The rest of the opening line, which a client would not show.
        caption: String,
        fence: Range<usize>,
        lines: Vec<Range<usize>>,
    },
    Table {
        alignments: Vec<Alignment>,
        rows: Vec<Row>,
    },
    Rule,
    EmptyItem,
    TooDeep,
}

pub(super) struct Row {
    pub range: Range<usize>,
    pub cells: Vec<Inline>,
}

pub(super) fn parser(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH)
}

/// The text at the same offsets, with link definitions turned into ordinary text. A definition may come pages after
/// its use, so both are shown as written.
pub(super) fn without_definitions(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let (mut only_markers, mut in_label, mut previous) = (true, false, '\n');
    for c in text.chars() {
        if c == '[' && previous != '\\' {
            in_label = only_markers;
        }
        only_markers = c == '\n' || only_markers && is_marker(c);
        match c {
            ':' if previous == ']' && in_label => out.push_str(HIDDEN_COLON),
            // The parser takes a lone carriage return for a line end in some blocks only.
            '\r' if !text[out.len()..].starts_with("\r\n") => out.push(' '),
            _ => out.push(c),
        }
        previous = if previous == '\\' && c == '\\' { ' ' } else { c };
    }
    out
}

/// Whether the character can be part of the list and quote markers in front of a line.
pub(super) fn is_marker(c: char) -> bool {
    c.is_ascii_digit() || " \t>-+*.)".contains(c)
}

pub(super) fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |newline| newline + 1)
}

/// The start of the next line.
pub(super) fn line_end(text: &str, at: usize) -> usize {
    text[at..].find('\n').map_or(text.len(), |newline| at + newline + 1)
}

pub(super) fn read(text: &str, images: &Images) -> Vec<Block> {
    let parsed = without_definitions(text);
    let mut events = parser(&parsed).into_offset_iter().peekable();
    let mut blocks: Vec<Block> = Vec::new();
    let mut containers: Vec<Container> = Vec::new();
    // The containers from this index on hold no block yet.
    let mut used = 0;
    while let Some((event, range)) = events.next() {
        let mut inside =
            |end: TagEnd| -> Vec<_> { events.by_ref().take_while(|(event, _)| *event != Event::End(end)).collect() };
        let kind = match event {
            Event::Start(Tag::List(_)) | Event::End(TagEnd::List(_)) => continue,
            Event::Start(Tag::Item | Tag::BlockQuote(_)) if containers.len() == DEEPEST => Kind::TooDeep,
            Event::Start(tag @ (Tag::Item | Tag::BlockQuote(_))) => {
                containers.push(Container::at(text, range.start, tag != Tag::Item));
                continue;
            }
            Event::End(TagEnd::Item) if used < containers.len() => Kind::EmptyItem,
            Event::End(TagEnd::Item | TagEnd::BlockQuote(_)) => {
                containers.pop();
                used = used.min(containers.len());
                continue;
            }
            Event::Rule => Kind::Rule,
            Event::Start(Tag::Paragraph) => prose(text, 0, &inside(TagEnd::Paragraph), images),
            Event::Start(Tag::Heading { level, .. }) => {
                prose(text, level as usize, &inside(TagEnd::Heading(level)), images)
            }
            Event::Start(Tag::HtmlBlock) => html(text, range.start, &inside(TagEnd::HtmlBlock), images),
            Event::Start(Tag::CodeBlock(kind)) => code(text, range.start, &kind, &inside(TagEnd::CodeBlock)),
            Event::Start(Tag::Table(alignments)) => table(text, alignments, &inside(TagEnd::Table), images),
            // The items of a tight list hold text without a paragraph around it.
            _ => {
                let mut run = vec![(event, range.clone())];
                run.extend(std::iter::from_fn(|| events.next_if(|(event, _)| is_inline(event))));
                prose(text, 0, &run, images)
            }
        };
        let start = line_start(text, containers.get(used).map_or(range.start, |container| container.marker.start));
        let (is_empty, is_too_deep) = (matches!(kind, Kind::EmptyItem), matches!(kind, Kind::TooDeep));
        blocks.push(Block { containers: containers.clone(), start, kind });
        if is_too_deep {
            break;
        }
        containers.truncate(containers.len() - usize::from(is_empty));
        used = containers.len();
    }
    blocks
}

pub(super) type Events<'a> = [(Event<'a>, Range<usize>)];

fn is_inline(event: &Event) -> bool {
    let tag = match event {
        Event::Start(tag) => tag.to_end(),
        Event::End(tag) => *tag,
        other => return *other != Event::Rule,
    };
    matches!(tag, TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link | TagEnd::Image)
}

fn prose(text: &str, heading: usize, events: &Events, images: &Images) -> Kind {
    let inline = Inline::read(text, events, images);
    let start = inline.range().start;
    Kind::Prose { heading, opener: format!("{}x", &text[line_start(text, start)..start]), inline }
}

fn html(text: &str, start: usize, events: &Events, images: &Images) -> Kind {
    // How the block began decides what ends it.
    let line = text[start..line_end(text, start)].trim_start().to_ascii_lowercase();
    let tags = ["<script", "<pre", "<style", "<textarea", "<!--", "<?", "<![cdata[", "<!"];
    let tag = match tags.into_iter().find(|tag| line.starts_with(tag)).unwrap_or("<div") {
        "<![cdata[" => "<![CDATA[",
        "<!" => "<!X",
        tag => tag,
    };
    let opener = format!("{}{tag} x", &text[line_start(text, start)..start]);
    Kind::Prose { heading: 0, inline: Inline::read(text, events, images), opener }
}

fn code(text: &str, start: usize, kind: &CodeBlockKind, events: &Events) -> Kind {
    let (info, fence) = match kind {
        CodeBlockKind::Fenced(info) => (info.as_ref(), line_start(text, start)..line_end(text, start)),
        CodeBlockKind::Indented => ("", start..start),
    };
    let language: String =
        info.chars().take_while(|&c| c.is_ascii_alphanumeric() || "+#-_./:".contains(c)).take(40).collect();
    let mut lines = Vec::new();
    for (event, range) in events {
        // Spaces without a source stand for the rest of a tab, which is kept instead.
        let is_tab = range.is_empty() && matches!(event, Event::Text(_)) && text[..range.start].ends_with('\t');
        let mut at = range.start - usize::from(is_tab);
        for line in text[at..range.end].split_inclusive('\n') {
            lines.push(at..at + line.len());
            at += line.len();
        }
    }
    Kind::Code { caption: escape(&info[language.len()..].replace(HIDDEN_COLON, ":")), language, fence, lines }
}

fn table(text: &str, alignments: Vec<Alignment>, events: &Events, images: &Images) -> Kind {
    let mut rows = Vec::new();
    let mut cells: Vec<Inline> = Vec::new();
    let (mut first, mut cells_end) = (0, 0);
    for (index, (event, range)) in events.iter().enumerate() {
        match event {
            Event::Start(Tag::TableCell) => first = index + 1,
            Event::End(TagEnd::TableCell) => {
                cells.push(Inline::read(text, &events[first..index], images));
                cells_end = range.end;
            }
            Event::End(TagEnd::TableHead | TagEnd::TableRow) => {
                // The parser drops the cells that the header has no column for.
                let surplus = text.get(cells_end..range.end).unwrap_or_default();
                let surplus = surplus.trim_end_matches(|c: char| c == '|' || c.is_whitespace());
                if let Some(last) = cells.last_mut().filter(|_| !surplus.is_empty()) {
                    last.push_literal(cells_end..cells_end + surplus.len());
                }
                rows.push(Row { range: range.clone(), cells: std::mem::take(&mut cells) });
            }
            _ => {}
        }
    }
    Kind::Table { alignments, rows }
}

impl Container {
    fn at(text: &str, start: usize, is_quote: bool) -> Self {
        // After a tab the parser's offset may be a little early.
        let is_first = |c: char| if is_quote { c == '>' } else { c.is_ascii_digit() || "-+*".contains(c) };
        let start = start + text[start..].find(is_first).unwrap_or(0);
        let digits = text[start..].bytes().take_while(u8::is_ascii_digit).count();
        Self { marker: start..text.ceil_char_boundary(start + digits + 1), is_quote }
    }

    /// Its first line, with an empty heading in place of the content.
    fn opener(&self, text: &str) -> String {
        let rest = &text[self.marker.end..];
        let content = rest.trim_start_matches([' ', '\t']);
        let gap = &rest[..rest.len() - content.len()];
        let gap = if self.is_quote || gap.len() > 4 || content.starts_with(['\r', '\n']) { " " } else { gap };
        format!("{}{gap}#\n", &text[line_start(text, self.marker.start)..self.marker.end])
    }
}

impl Block {
    /// Markdown that, followed by the text from `at` on, parses as that text does here.
    pub fn reopen(&self, text: &str, at: usize) -> String {
        let open = self.containers.iter().filter(|container| container.marker.start < at);
        let mut out: String = open.map(|container| container.opener(text)).collect();
        if at <= self.start {
            return out;
        }
        match &self.kind {
            Kind::Prose { opener, .. } => {
                out.push_str(opener);
                out.extend(text[..at].ends_with(' ').then_some(' '));
            }
            Kind::Code { fence, lines, .. } => {
                out.push_str(&text[fence.clone()]);
                if let Some(line) = lines.iter().find(|line| line.contains(&at) && at > line_start(text, at)) {
                    out.push_str(&text[line_start(text, at)..line.start]);
                    out.push('x');
                }
            }
            Kind::Table { rows, .. } => {
                let head = rows.first().map_or(at, |row| row.range.start);
                out.push_str(&text[line_start(text, head)..line_end(text, line_end(text, head))]);
            }
            Kind::Rule | Kind::EmptyItem | Kind::TooDeep => {}
        }
        out
    }

    /// The places inside where it may be cut, best kind first: at lines, at words, anywhere.
    pub fn cuts(&self, text: &str) -> [Vec<usize>; 3] {
        match &self.kind {
            Kind::Prose { inline, .. } => inline.cuts(text),
            Kind::Code { lines, .. } => {
                let starts = lines.windows(2).filter(|pair| text[pair[0].clone()].ends_with('\n'));
                let inside = lines.iter().flat_map(|line| {
                    text[line.clone()].trim_end().char_indices().skip(1).map(|(index, _)| line.start + index)
                });
                [starts.map(|pair| pair[0].end).collect(), Vec::new(), inside.collect()]
            }
            Kind::Table { rows, .. } => {
                [rows.iter().skip(2).map(|row| line_start(text, row.range.start)).collect(), Vec::new(), Vec::new()]
            }
            Kind::Rule | Kind::EmptyItem | Kind::TooDeep => Default::default(),
        }
    }
}
