//! Commands as phones type them.

use lark::Form;

use crate::conversation::Request;

const LONGEST_NAME: usize = 40;

#[derive(Debug, PartialEq, Eq)]
pub struct Line {
    pub name: String,
    pub arguments: String,
}

/// Only what a person wrote can be a command, never a forwarded card.
pub fn parse(request: &Request) -> Option<Line> {
    matches!(request.body.form, Form::Written).then(|| parse_text(&request.body.text))?
}

fn parse_text(text: &str) -> Option<Line> {
    let rest = text.trim_start().strip_prefix(['/', '／'])?;
    let (name, arguments) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    let is_name = name.len() <= LONGEST_NAME
        && name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || matches!(letter, '-' | '_'));
    is_name.then(|| Line { name: name.to_ascii_lowercase(), arguments: arguments.trim().to_owned() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn phone_spellings_are_commands() {
        for typed in ["/steer use  tabs", " ／Steer\u{3000}use  tabs\n", "/STEER\u{a0}use  tabs"] {
            assert_eq!(
                parse_text(typed),
                Some(Line { name: "steer".into(), arguments: "use  tabs".into() }),
                "{typed}"
            );
        }
    }

    #[test]
    fn paths_and_comments_are_prompts() {
        for typed in ["/etc/hosts is wrong", "/", "// TODO", "/main.rs", "see /help", "/2 of them"] {
            assert_eq!(parse_text(typed), None, "{typed}");
        }
    }
}
