//! Turns mention placeholders into names.

use std::collections::HashMap;

use crate::{Mention, OpenId};

const USER: &str = "@_user_";
const ALL: &str = "@_all";
const MAX_KEY_DIGITS: usize = 4;
/// Keeps the search for the end of an `<at>` tag from crossing the whole text again and again.
const MAX_TAG_BYTES: usize = 400;

pub(super) struct Names<'a> {
    /// By placeholder and by open id, since a post may use either.
    mentions: HashMap<&'a str, &'a Mention>,
    bot: &'a str,
}

impl<'a> Names<'a> {
    pub fn new(mentions: &'a [Mention], bot: &'a OpenId) -> Self {
        let keyed = mentions.iter().flat_map(|mention| [(mention.key.as_str(), mention), (&*mention.id, mention)]);
        Self { mentions: keyed.filter(|(key, _)| !key.is_empty()).collect(), bot }
    }

    /// How a mention reads: `@Name`, or nothing for the bot.
    pub fn spell(&self, key: &str, written_name: &str) -> String {
        let (id, name) = self.mentions.get(key).map_or((key, written_name), |known| (&*known.id, &known.name));
        match id {
            "all" | "all_members" | ALL => "@all".into(),
            _ if !id.is_empty() && id == self.bot => String::new(),
            _ => format!("@{}", if name.is_empty() { id } else { name }),
        }
    }

    /// Replaces placeholders in one pass, so that a name is never read as one.
    pub fn resolve(&self, text: &str) -> String {
        self.replace(text, |rest| self.placeholder(rest))
    }

    /// Markdown can also hold mentions as `<at user_id="…">Name</at>`.
    pub fn resolve_markdown(&self, text: &str) -> String {
        self.replace(text, |rest| self.placeholder(rest).or_else(|| self.tag(rest)))
    }

    /// Removes the blank edges that taking out the bot's mention leaves. Indentation stays.
    pub fn tidy(&self, text: String) -> String {
        if !self.mentions.contains_key(self.bot) {
            return text;
        }
        let indent = text.len() - text.trim_start().len();
        text[text[..indent].rfind('\n').map_or(0, |newline| newline + 1)..].trim_end().to_owned()
    }

    fn replace<'t>(&self, mut rest: &'t str, find: impl Fn(&'t str) -> Option<(&'t str, &'t str)>) -> String {
        let mut out = String::with_capacity(rest.len());
        while let Some(at) = rest.find(['@', '<']) {
            out.push_str(&rest[..at]);
            rest = &rest[at..];
            let Some((key, after)) = find(rest) else {
                out.push_str(&rest[..1]);
                rest = &rest[1..];
                continue;
            };
            let name = self.spell(key, "");
            rest = if name.is_empty() { close_gap(&out, after) } else { after };
            out.push_str(&name);
        }
        out + rest
    }

    /// The longest known key at the start of `text`, and what follows it: `@_user_10` is not `@_user_1`.
    fn placeholder<'t>(&self, text: &'t str) -> Option<(&'t str, &'t str)> {
        if let Some(after) = text.strip_prefix(ALL) {
            return (!after.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')).then_some((ALL, after));
        }
        let digits = text.strip_prefix(USER)?.bytes().take(MAX_KEY_DIGITS).take_while(u8::is_ascii_digit).count();
        (1..=digits).rev().map(|n| text.split_at(USER.len() + n)).find(|(key, _)| self.mentions.contains_key(key))
    }

    fn tag<'t>(&self, text: &'t str) -> Option<(&'t str, &'t str)> {
        let text = text.strip_prefix("<at ")?;
        let (tag, _) = text[..text.floor_char_boundary(MAX_TAG_BYTES)].split_once("</at>")?;
        let key = tag.split_once('=')?.1.split(['>', ' ']).next()?.trim_matches(['"', '\'']);
        let known = self.mentions.contains_key(key) || matches!(key, "all" | "all_members");
        known.then(|| (key, &text[tag.len() + "</at>".len()..]))
    }
}

/// Drops the space that the client puts after a mention, unless it is all that keeps two words apart.
pub(super) fn close_gap<'t>(before: &str, after: &'t str) -> &'t str {
    if before.chars().next_back().is_none_or(char::is_whitespace) {
        after.strip_prefix([' ', '\u{a0}']).unwrap_or(after)
    } else {
        after
    }
}
