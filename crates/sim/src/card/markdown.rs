//! Markdown as Feishu's client reads it: `CommonMark` with tables, its own tags and emoji codes, and no HTML blocks.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;
use serde::Serialize;

use crate::world::World;

/// Something in a text that acts instead of showing as written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", content = "value", rename_all = "camelCase")]
pub enum Live {
    Mention(String),
    Tag(String),
    Emoji(String),
    Image(String),
}

const EMOJI: &str = "OK👌 THUMBSUP👍 ThumbsDown👎 THANKS🙏 MUSCLE💪 APPLAUSE👏 CLAP👏 DONE✅ SMILE😊 LAUGH😄 LOL😂 \
    LOVE😍 WINK😉 THINKING🤔 SOB😭 CRY😢 ERROR❗ FACEPALM🤦 WOW😮 SLEEP😴 WAVE👋 HEART❤ PARTY🎉 ROSE🌹 GIFT🎁 \
    Fire🔥 BOMB💣 Coffee☕ Trophy🏆 Get🙋 LGTM👍 OnIt🫡 OneSecond⏳ Typing⌨ Yes✔ No🚫 CheckMark✔ CrossMark❌ \
    Hundred💯 Pin📌 Alarm⏰ Loudspeaker📢 JIAYI➕ MinusOne➖ GLANCE👀 SALUTE🫡 SKULL💀 SHHH🤫";
/// Entities that the client decodes even without their semicolon.
const BARE_ENTITIES: &str = "copy© reg® amp& lt< gt> quot\" para¶ sect§ times× not¬ deg°";
const TAGS: [&str; 12] =
    ["at", "person", "font", "a", "link", "text_tag", "number_tag", "local_datetime", "audio", "raw", "br", "hr"];
/// Put before a line, it keeps the parser from seeing an HTML block.
const GUARD: char = '\u{e000}';

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

static ACTIVE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) </?[A-Za-z][A-Za-z0-9_-]*(?:\s[^<>]*)?/?>
            | :[A-Z][A-Za-z]+:
            | &(?:copy|reg|amp|lt|gt|quot|para|sect|times|not|deg)",
    )
});
static ATTRIBUTE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\s(?:id|ids|user_id|color)\s*=\s*['"]?([A-Za-z0-9_-]*)"#));
static GLUED_URL: LazyLock<Regex> = LazyLock::new(|| pattern(r"https?://[!-~]+[\u{3000}-\u{9fff}\u{ff00}-\u{ffef}]"));

fn look_up(table: &'static str, name: &str) -> Option<&'static str> {
    let mut rests = table.split_whitespace().filter_map(|entry| entry.strip_prefix(name));
    rests.find(|rest| !rest.starts_with(|letter: char| letter.is_ascii_alphabetic()))
}

pub fn emoji(code: &str) -> Option<&'static str> {
    look_up(EMOJI, code)
}

pub fn count_tables(source: &str) -> usize {
    if source.contains('|') { Markdown::read(source).tables() } else { 0 }
}

enum Piece {
    Plain(Event<'static>),
    /// A tag, with the one attribute that matters: whom it names, or its colour.
    Open(String, String),
    Close(String),
    Emoji(String),
}

#[derive(Default)]
pub struct Markdown {
    pieces: Vec<Piece>,
    glued_url: Option<String>,
}

impl Markdown {
    pub fn read(source: &str) -> Self {
        let mut markdown = Self::default();
        markdown.parse(source);
        markdown
    }

    /// A text message, where only mentions act.
    pub fn read_text(source: &str) -> Self {
        static MENTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"(<at\s[^<>]*>)[^<]*</at>"));
        let mut markdown = Self::default();
        let mut shown = 0;
        for mention in MENTION.captures_iter(source) {
            markdown.push_text(&source[shown..mention.get_match().start()]);
            markdown.push_tag(&mention[1]);
            shown = mention.get_match().end();
        }
        markdown.push_text(&source[shown..]);
        markdown
    }

    fn parse(&mut self, source: &str) {
        let mut literal = String::new();
        let (mut in_code, mut in_link) = (false, false);
        for (event, range) in
            Parser::new_ext(source, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH).into_offset_iter()
        {
            // Only text that stands as written can act: an entity or an escaped character cannot.
            if let Event::Text(text) = &event
                && !in_code
                && source[range.clone()] == **text
            {
                let escaped =
                    source[..range.start].ends_with('\\') && text.starts_with(|c: char| c.is_ascii_punctuation());
                if escaped {
                    self.scan(&std::mem::take(&mut literal), in_link);
                    self.push_text(&text[..1]);
                }
                literal.push_str(text[usize::from(escaped)..].trim_start_matches(GUARD));
                continue;
            }
            self.scan(&std::mem::take(&mut literal), in_link);
            match &event {
                Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => in_code = !in_code,
                Event::Start(Tag::Link { .. }) | Event::End(TagEnd::Link) => in_link = !in_link,
                _ => {}
            }
            match event {
                Event::Start(Tag::HtmlBlock) | Event::End(TagEnd::HtmlBlock) => {}
                Event::Html(line) => self.parse(&format!("{GUARD}{}", line.replace(['\r', '\n'], ""))),
                Event::InlineHtml(tag) => self.push_tag(&tag),
                other => self.pieces.push(Piece::Plain(other.into_static())),
            }
        }
    }

    fn scan(&mut self, text: &str, in_link: bool) {
        if text.is_empty() {
            return;
        }
        if !in_link && self.glued_url.is_none() {
            self.glued_url = GLUED_URL.find(text).map(|url| url.as_str().into());
        }
        let mut shown = 0;
        for found in ACTIVE.find_iter(text) {
            let (mark, name) = found.as_str().split_at(1);
            let name = name.trim_end_matches(':');
            if mark == ":" && emoji(name).is_none() {
                continue;
            }
            self.push_text(&text[shown..found.start()]);
            shown = found.end();
            match mark {
                ":" => self.pieces.push(Piece::Emoji(name.into())),
                "&" => self.push_text(look_up(BARE_ENTITIES, name).unwrap_or_default()),
                _ => self.push_tag(found.as_str()),
            }
        }
        self.push_text(&text[shown..]);
    }

    fn push_text(&mut self, text: &str) {
        self.pieces.push(Piece::Plain(Event::Text(text.to_owned().into())));
    }

    /// A tag that the client does not know vanishes.
    fn push_tag(&mut self, tag: &str) {
        let mut words = tag.trim_start_matches(['<', '/']).split(|c: char| c.is_whitespace() || c == '>' || c == '/');
        let name = words.next().unwrap_or_default().to_lowercase();
        if TAGS.contains(&name.as_str()) {
            let attribute = ATTRIBUTE.captures(tag).map(|found| found[1].to_owned()).unwrap_or_default();
            self.pieces.push(if tag.starts_with("</") { Piece::Close(name) } else { Piece::Open(name, attribute) });
        }
    }

    pub fn tables(&self) -> usize {
        self.pieces.iter().filter(|piece| matches!(piece, Piece::Plain(Event::Start(Tag::Table(_))))).count()
    }

    pub fn bad_link(&self, harsh: bool) -> Option<&str> {
        let link = self.pieces.iter().find_map(|piece| match piece {
            Piece::Plain(Event::Start(Tag::Link { dest_url, .. })) if !is_web(dest_url) => Some(&**dest_url),
            _ => None,
        });
        link.or(self.glued_url.as_deref().filter(|_| harsh))
    }

    pub fn live(&self) -> impl Iterator<Item = Live> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Open(name, user) if is_mention(name) => Some(Live::Mention(user.clone())),
            Piece::Open(name, _) => Some(Live::Tag(name.clone())),
            Piece::Emoji(code) => Some(Live::Emoji(code.clone())),
            Piece::Plain(Event::Start(Tag::Image { dest_url, .. })) => Some(Live::Image(dest_url.to_string())),
            _ => None,
        })
    }

    /// What a reader sees: blocks parted by an empty line, list items and table rows by a line break, cells by a tab.
    pub fn visible(&self, world: &World) -> String {
        let mut text = String::new();
        let mut gap = "";
        for piece in &self.pieces {
            let mention;
            let shown = match piece {
                Piece::Plain(Event::Text(text) | Event::Code(text)) => text,
                Piece::Plain(Event::SoftBreak | Event::HardBreak) => "\n",
                Piece::Open(name, _) if name == "br" => "\n",
                Piece::Open(name, user) if is_mention(name) => {
                    mention = format!("@{}", world.name_of(user));
                    &mention
                }
                Piece::Emoji(code) => emoji(code).unwrap_or_default(),
                Piece::Plain(event) => {
                    gap = match event {
                        Event::End(TagEnd::CodeBlock) => {
                            text.truncate(text.strip_suffix('\n').unwrap_or(&text).len());
                            "\n\n"
                        }
                        Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::List(_) | TagEnd::Table) => "\n\n",
                        Event::End(TagEnd::TableCell) => "\t",
                        Event::End(TagEnd::Item | TagEnd::TableRow | TagEnd::TableHead) => "\n",
                        Event::Start(Tag::List(_) | Tag::CodeBlock(_)) if gap.is_empty() => "\n",
                        _ => gap,
                    };
                    ""
                }
                _ => "",
            };
            if !shown.is_empty() {
                text.push_str(if text.is_empty() { "" } else { gap });
                gap = "";
                text.push_str(shown);
            }
        }
        text
    }

    /// HTML for the page. All that comes from the source is escaped, or limited to letters and digits.
    pub fn html(self, world: &World) -> String {
        let markup = |html: String| vec![Event::InlineHtml(html.into())];
        let events = self.pieces.into_iter().flat_map(|piece| match piece {
            Piece::Open(name, user) if is_mention(&name) => {
                let name = Event::Text(format!("@{}", world.name_of(&user)).into());
                vec![Event::InlineHtml("<span class=\"mention\">".into()), name, Event::InlineHtml("</span>".into())]
            }
            Piece::Open(name, _) if name == "br" || name == "hr" => markup(format!("<{name}>")),
            Piece::Open(name, color) => markup(format!("<span class=\"{name}\" data-color=\"{color}\">")),
            Piece::Close(name) if is_mention(&name) => Vec::new(),
            Piece::Close(_) => markup("</span>".into()),
            Piece::Emoji(code) => vec![Event::Text(emoji(&code).unwrap_or_default().into())],
            Piece::Plain(Event::SoftBreak) => vec![Event::HardBreak],
            Piece::Plain(mut event) => {
                match &mut event {
                    Event::Start(Tag::Image { dest_url, .. }) => *dest_url = format!("/sim/resource/{dest_url}").into(),
                    Event::Start(Tag::Link { dest_url, .. }) if !is_web(dest_url) => *dest_url = "#".into(),
                    _ => {}
                }
                vec![event]
            }
        });
        let mut html = String::new();
        pulldown_cmark::html::push_html(&mut html, events);
        html
    }
}

fn is_mention(tag: &str) -> bool {
    matches!(tag, "at" | "person")
}

fn is_web(url: &str) -> bool {
    url.starts_with("https://") || url.starts_with("http://")
}
