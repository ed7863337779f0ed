//! Markdown for a place that shows only plain text.

use pulldown_cmark::{Event, Tag, TagEnd};

use super::blocks::parser;

/// Deeper lists are indented no further, so that the text cannot outgrow its source by much.
const DEEPEST_INDENT: usize = 6;

/// Keeps the words, the code, the shape of lists and tables, and where links lead.
pub fn to_plain(source: &str) -> String {
    let (mut text, mut lists, mut links) = (String::new(), Vec::new(), Vec::new());
    for event in parser(source) {
        match event {
            Event::Text(words) | Event::Code(words) | Event::Html(words) | Event::InlineHtml(words) => {
                text.push_str(&words);
            }
            Event::SoftBreak | Event::HardBreak => text.push('\n'),
            Event::Start(Tag::List(first)) => lists.push(first),
            Event::Start(Tag::Item) => {
                end_lines(&mut text, 1);
                text.push_str(&"  ".repeat(lists.len().saturating_sub(1).min(DEEPEST_INDENT)));
                if let Some(Some(number)) = lists.last_mut() {
                    text.extend([number.to_string(), ". ".into()]);
                    *number += 1;
                } else {
                    text.push_str("• ");
                }
            }
            Event::End(TagEnd::List(_)) => {
                lists.pop();
                end_lines(&mut text, if lists.is_empty() { 2 } else { 1 });
            }
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => links.push(dest_url),
            Event::End(TagEnd::Link | TagEnd::Image) => {
                if let Some(address) = links.pop().filter(|address| !text.ends_with(&**address)) {
                    text.extend([" (", &address, ")"]);
                }
            }
            Event::Start(Tag::CodeBlock(_)) => end_lines(&mut text, 1),
            Event::End(TagEnd::TableCell) => text.push_str(" | "),
            Event::End(TagEnd::TableHead | TagEnd::TableRow) => {
                text.truncate(text.strip_suffix(" | ").unwrap_or(&text).len());
                text.push('\n');
            }
            // Without their marks, withdrawn words would read as meant.
            Event::Start(Tag::Strikethrough) | Event::End(TagEnd::Strikethrough) => text.push_str("~~"),
            Event::End(
                TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::CodeBlock | TagEnd::HtmlBlock | TagEnd::Table,
            ) => end_lines(&mut text, 2),
            _ => {}
        }
    }
    text.trim_end().to_owned()
}

fn end_lines(text: &mut String, count: usize) {
    while !text.is_empty() && !text.ends_with(&"\n\n"[..count]) {
        text.push('\n');
    }
}

#[cfg(test)]
mod tests {
    use super::to_plain;

    #[test]
    fn marks_go_and_meaning_stays() {
        for (source, plain) in [
            ("# Title\nUse **`Vec<T>`**, not ~~Box<T>~~.", "Title\n\nUse Vec<T>, not ~~Box<T>~~."),
            ("3. one\n   - deep\n4. two\n\nEnd", "3. one\n  • deep\n4. two\n\nEnd"),
            ("[docs](https://a.test/x) <https://b.test>", "docs (https://a.test/x) https://b.test"),
            ("| a | b |\n|---|---|\n| 1 | 2 |", "a | b\n1 | 2"),
            ("Run:\n```sh\n  ls *_a_*\n```\nDone", "Run:\n\n  ls *_a_*\n\nDone"),
        ] {
            assert_eq!(to_plain(source), plain);
        }
    }
}
