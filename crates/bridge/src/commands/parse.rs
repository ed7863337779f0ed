//! Commands as phones type them.

use std::path::{Path, PathBuf};

use lark::Form;

use crate::conversation::Request;

const LONGEST_NAME: usize = 40;
const QUOTES: &[char] = &['"', '\'', '`', '“', '”', '‘', '’', '「', '」', '＂', '＇'];

#[derive(Debug, PartialEq, Eq)]
pub struct Line {
    pub name: String,
    pub arguments: String,
}

/// Only what a person wrote can be a command, never a forwarded card. `/tmp is full` is a prompt.
pub fn parse(request: &Request) -> Option<Line> {
    let line = matches!(request.body.form, Form::Written).then(|| parse_text(&request.body.text))??;
    let is_path = super::find(&line.name).is_none() && Path::new("/").join(&line.name).exists();
    (!is_path).then_some(line)
}

pub fn parse_text(text: &str) -> Option<Line> {
    let rest = text.trim_start().strip_prefix(['/', '／'])?;
    let (name, arguments) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    // Two spaces, or habit, put a full stop after a command.
    let name = half_width(name.trim_end_matches(['.', '。', '!', '！']));
    let is_name = name.len() <= LONGEST_NAME
        && name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || matches!(letter, '-' | '_'));
    is_name.then(|| Line { name: name.to_ascii_lowercase(), arguments: arguments.trim().to_owned() })
}

/// The path that `typed` means, from the directory `base`. It is neither resolved nor confined to `base`.
///
/// A name may really hold quotes or full-width brackets, so the most literal reading that exists wins.
pub fn path_argument(typed: &str, base: &Path, home: &Path) -> PathBuf {
    let locate =
        |path: &str| Path::new(path).strip_prefix("~").map_or_else(|_| base.join(path), |rest| home.join(rest));
    let unwrapped = unquote(&without_links(typed)).replace("\\ ", " ").replace('\u{a0}', " ");
    let with_separators = unwrapped.replace('／', "/").replace(['～', '〜'], "~").replace('。', ".");
    let readings = [typed, &unwrapped, &with_separators, &half_width(&with_separators)];
    readings.into_iter().map(locate).find(|path| path.exists()).unwrap_or_else(|| locate(&with_separators))
}

/// The first word in lower case, and the rest.
pub fn first_word(typed: &str) -> (String, &str) {
    let (word, rest) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
    (keyword(word), rest.trim_start())
}

/// A word or number of ours, whatever its case and width.
pub fn keyword(typed: &str) -> String {
    half_width(typed).to_lowercase()
}

pub fn unquote(typed: &str) -> &str {
    let typed = typed.trim();
    typed.strip_prefix(QUOTES).and_then(|rest| rest.strip_suffix(QUOTES)).unwrap_or(typed)
}

fn half_width(text: &str) -> String {
    let narrow = |letter| match letter {
        '！'..='～' => char::from_u32(u32::from(letter) - 0xFEE0).unwrap_or(letter),
        '\u{3000}' => ' ',
        _ => letter,
    };
    text.chars().map(narrow).collect()
}

/// Lark takes a name such as `README.md` for a web address and makes a link of it.
fn without_links(mut text: &str) -> String {
    let mut plain = String::new();
    while let Some((before, link)) = text.split_once("](")
        && let Some((lead, label)) = before.rsplit_once('[')
        && let Some((_, rest)) = link.split_once(')')
    {
        plain.extend([lead, label]);
        text = rest;
    }
    plain + text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn phone_spellings_are_commands() {
        for typed in
            ["/steer use  tabs", " ／Steer\u{3000}use  tabs\n", "/STEER\u{a0}use  tabs", "／ｓｔｅｅｒ use  tabs"]
        {
            assert_eq!(
                parse_text(typed),
                Some(Line { name: "steer".into(), arguments: "use  tabs".into() }),
                "{typed}"
            );
        }
    }

    #[test]
    fn a_full_stop_does_not_make_a_prompt() {
        for typed in ["/stop. ", "/Stop。", "／stop！！"] {
            assert_eq!(parse_text(typed), Some(Line { name: "stop".into(), arguments: String::new() }), "{typed}");
        }
    }

    #[test]
    fn paths_and_comments_are_prompts() {
        for typed in ["/etc/hosts is wrong", "/", "// TODO", "/main.rs", "see /help", "/2 of them"] {
            assert_eq!(parse_text(typed), None, "{typed}");
        }
    }

    #[test]
    fn paths_are_read_as_phones_type_them() {
        let root = tempfile::tempdir().unwrap();
        let (base, home) = (root.path().join("base"), root.path().join("home"));
        for directory in [base.join("报告（一）"), base.join("'odd'"), base.join("v2"), home.join("my app")] {
            std::fs::create_dir_all(directory).unwrap();
        }
        for (typed, meant) in [
            ("~", "home"),
            ("~/my app", "home/my app"),
            ("~/my\\ app", "home/my app"),
            ("“~/my app”", "home/my app"),
            ("～／my\u{3000}app", "home/my app"),
            ("ｖ２", "base/v2"),
            ("。／报告（一）", "base/报告（一）"),
            ("'odd'", "base/'odd'"),
            ("`docs/[README.md](http://readme.md/)`", "base/docs/README.md"),
            ("~other", "base/~other"),
        ] {
            assert_eq!(path_argument(typed, &base, &home), root.path().join(meant), "{typed}");
        }
    }
}
