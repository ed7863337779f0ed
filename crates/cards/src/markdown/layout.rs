//! Writes blocks one after another, behind their list and quote markers.
//!
//! Lark may not draw an indented fence, so code and tables move to the margin. That ends the list items around them,
//! as a cut does: what remains of such an item is written without its indent.

use std::ops::Range;

use pulldown_cmark::Alignment;

use super::blocks::{Block, Container, Kind, Row, line_end, line_start};

#[derive(Clone)]
pub(super) struct Layout<'a> {
    text: &'a str,
    /// The text before this only reopens what a cut has closed.
    skip: usize,
    fence_tables: bool,
    /// The containers of the last block that was written.
    open: Vec<Container>,
    /// List items that began before this are no longer open in the output.
    margin: usize,
    is_empty: bool,
}

impl<'a> Layout<'a> {
    pub fn new(text: &'a str, skip: usize, fence_tables: bool) -> Self {
        Self { text, skip, fence_tables, open: Vec::new(), margin: skip, is_empty: true }
    }

    /// What to append for the block up to `end`. A growing fence stays open, so that its next line only appends.
    pub fn add(&mut self, block: &Block, end: usize, is_growing: bool) -> String {
        let body = self.body(block, &(self.skip..end), is_growing);
        let is_new_item = matches!(block.kind, Kind::EmptyItem) && block.start >= self.skip;
        if body.is_empty() && !is_new_item {
            return String::new();
        }
        let shown: Vec<_> = block.containers.iter().filter(|c| c.is_quote || c.marker.start >= self.margin).collect();
        let kept = shown.iter().zip(&self.open).take_while(|(now, before)| **now == *before).count();
        let indent = |containers: &[&Container]| -> String {
            containers.iter().map(|c| if c.is_quote { "> ".into() } else { " ".repeat(c.marker.len() + 1) }).collect()
        };
        let markers: String = shown[kept..].iter().flat_map(|c| [&self.text[c.marker.clone()], " "]).collect();
        let opens_item = shown[kept..].iter().any(|c| !c.is_quote);
        let at_margin = matches!(block.kind, Kind::Code { .. } | Kind::Table { .. });

        let mut out = String::new();
        if !self.is_empty {
            out.push('\n');
            let before = &self.text[line_start(self.text, block.start.saturating_sub(1))..block.start];
            // A list that starts empty, or with another number than 1, would continue the paragraph above it.
            let interrupts = !at_margin && !body.is_empty() && ["- ", "+ ", "* ", "1. "].contains(&markers.as_str());
            let is_tight = opens_item
                && (kept < self.open.len() || interrupts)
                && self.open.last().is_some_and(|c| !c.is_quote)
                && !before.trim().is_empty();
            if !is_tight {
                out.push_str(indent(if at_margin && !opens_item { &[] } else { &shown[..kept] }).trim_end());
                out.push('\n');
            }
        }
        let first = indent(&shown[..kept]) + &markers;
        if at_margin {
            if opens_item {
                out.extend([first.trim_end(), "\n\n"]);
            }
            out.push_str(&body);
            self.margin = block.containers.last().map_or(self.margin, |c| self.margin.max(c.marker.end));
            self.open.clear();
        } else {
            out.push_str(&first);
            out.push_str(&body.replace('\n', &format!("\n{}", indent(&shown))));
            self.open = shown.into_iter().cloned().collect();
        }
        self.is_empty = false;
        out
    }

    fn body(&self, block: &Block, clip: &Range<usize>, is_growing: bool) -> String {
        let text = self.text;
        match &block.kind {
            Kind::Prose { heading: 0, inline, .. } => inline.render(text, clip, ""),
            Kind::Prose { heading, inline, .. } => match inline.render(text, clip, "#").replace("  \n", " ") {
                title if title.is_empty() => title,
                title => format!("{} {title}", "#".repeat(*heading)),
            },
            Kind::Code { language, caption, fence, lines } => {
                let clipped =
                    lines.iter().filter_map(|line| text.get(line.start.max(clip.start)..line.end.min(clip.end)));
                let code = fenced(language, &clipped.collect::<String>(), is_growing);
                match (caption.is_empty() || fence.start < clip.start, code.is_empty()) {
                    (true, _) => code,
                    (false, true) => caption.clone(),
                    (false, false) => format!("{caption}\n\n{code}"),
                }
            }
            Kind::Table { alignments, rows } => {
                let Some((head, rows)) = rows.split_first() else { return String::new() };
                let rows: Vec<_> = rows.iter().filter(|row| row.range.start < clip.end).collect();
                if rows.is_empty() && head.range.start < clip.start {
                    String::new()
                } else if self.fence_tables {
                    let rule = line_end(text, head.range.start);
                    let rule = text[rule..line_end(text, rule)].trim_start_matches([' ', '\t', '>']);
                    let mut lines = vec![text[head.range.clone()].trim(), rule.trim()];
                    lines.extend(rows.iter().map(|row| text[row.range.clone()].trim()));
                    fenced("", &lines.join("\n"), is_growing)
                } else {
                    let rule: String = alignments.iter().map(|alignment| column_rule(*alignment)).collect();
                    let mut lines = vec![table_row(text, head), format!("|{rule}")];
                    lines.extend(rows.iter().map(|row| table_row(text, row)));
                    lines.join("\n")
                }
            }
            // Dashes behind a dash marker would turn the whole line into a rule.
            Kind::Rule => if block.containers.is_empty() { "---" } else { "___" }.to_owned(),
            Kind::EmptyItem | Kind::TooDeep => String::new(),
        }
    }
}

/// A fence that no line of `code` can close.
pub fn fence_for(code: &str) -> String {
    let ticks = |line: &str| line.trim_start().bytes().take_while(|&byte| byte == b'`').count();
    "`".repeat(code.split(['\n', '\r']).map(ticks).max().unwrap_or(0).max(2) + 1)
}

fn fenced(language: &str, code: &str, is_growing: bool) -> String {
    if code.trim().is_empty() {
        return String::new();
    }
    let fence = fence_for(code);
    let code = code.strip_suffix('\n').unwrap_or(code);
    if is_growing { format!("{fence}{language}\n{code}") } else { format!("{fence}{language}\n{code}\n{fence}") }
}

fn column_rule(alignment: Alignment) -> &'static str {
    match alignment {
        Alignment::None => " --- |",
        Alignment::Left => " :-- |",
        Alignment::Center => " :-: |",
        Alignment::Right => " --: |",
    }
}

fn table_row(text: &str, row: &Row) -> String {
    // The pipes that are left after escaping are inside code.
    let cells = row.cells.iter().map(|cell| cell.render(text, &(0..text.len()), "|").replace('|', "\\|"));
    format!("| {} |", cells.collect::<Vec<_>>().join(" | "))
}
