//! Hides secrets in text that is sent or logged.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::find_iter;
use regex::Regex;

const MARKER: &str = "••••••";
/// Shorter values turn up in ordinary text.
const SHORTEST_KNOWN: usize = 8;

/// A kind of key: one of the prefixes at the start of a word, then a run of at least `least` allowed characters.
struct Shape {
    prefixes: &'static [&'static str],
    /// Allowed besides ASCII letters and digits.
    symbols: &'static str,
    least: usize,
    looks_right: fn(&str) -> bool,
}

const SHAPES: &[Shape] = &[
    Shape {
        prefixes: &["sk-", "sk_live_", "sk_test_", "rk_live_", "glpat-"],
        symbols: "_-",
        least: 16,
        looks_right: is_random,
    },
    Shape {
        prefixes: &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"],
        symbols: "_",
        least: 20,
        looks_right: |_| true,
    },
    Shape { prefixes: &["npm_", "hf_"], symbols: "", least: 30, looks_right: |_| true },
    Shape { prefixes: &["AKIA", "ASIA"], symbols: "", least: 16, looks_right: |run| !run.contains(char::is_lowercase) },
    Shape {
        prefixes: &["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-"],
        symbols: "-",
        least: 10,
        looks_right: is_random,
    },
    Shape { prefixes: &["AIza", "ya29.", "GOCSPX-"], symbols: "_-", least: 24, looks_right: |_| true },
    Shape { prefixes: &["eyJ"], symbols: "_-.", least: 20, looks_right: |run| run.matches('.').count() >= 2 },
    Shape { prefixes: &["Bearer ", "bearer "], symbols: "_-.~+/=", least: 16, looks_right: is_random },
    // Lark's tenant tokens. Words such as "t-shirt" are told apart by their first two letters.
    Shape { prefixes: &["t-g1", "t-g2"], symbols: "_", least: 24, looks_right: |_| true },
    Shape { prefixes: &["t-"], symbols: "", least: 32, looks_right: is_random },
];

/// Whether the text is more like a key than like words joined by dashes or a placeholder.
fn is_random(run: &str) -> bool {
    run.split(['-', '_', '.']).any(|word| {
        let has = |class: fn(&u8) -> bool| word.as_bytes().iter().any(class);
        let is_mixed = has(u8::is_ascii_digit) || has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase);
        word.len() >= 20 || word.len() >= 10 && is_mixed
    })
}

/// Replaces known values and the usual key shapes with a marker.
#[derive(Clone, Default)]
pub struct Masker {
    known: Vec<String>,
}

/// What was found in a text.
struct Found {
    secrets: Vec<Range<usize>>,
    /// From here on, more text may still make a secret.
    undecided: usize,
}

impl Masker {
    pub fn new(known: impl IntoIterator<Item = String>) -> Self {
        let values = known.into_iter().map(|value| value.trim().to_owned());
        Self { known: values.filter(|value| value.chars().count() >= SHORTEST_KNOWN).collect() }
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        replace(text, self.find(text).secrets)
    }

    /// Like [`Self::mask`], but also withholds a tail that may still turn into a secret.
    pub fn mask_growing<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let found = self.find(text);
        replace(&text[..found.undecided], found.secrets)
    }

    fn find(&self, text: &str) -> Found {
        let mut found = Found { secrets: Vec::new(), undecided: text.len() };
        for value in &self.known {
            found.secrets.extend(find_iter(text.as_bytes(), value).map(|start| start..start + value.len()));
            found.withhold_start_of(text, value, |_| true);
        }
        for shape in SHAPES {
            for prefix in shape.prefixes {
                found.keys(text, prefix, shape);
            }
        }
        found.private_keys(text);
        found.url_passwords(text);
        found
    }
}

impl Found {
    fn withhold(&mut self, from: usize) {
        self.undecided = self.undecided.min(from);
    }

    /// Withholds the longest end of the text that `value` starts with.
    fn withhold_start_of(&mut self, text: &str, value: &str, may_start: impl Fn(usize) -> bool) {
        let mut starts = text.len().saturating_sub(value.len() - 1)..text.len();
        if let Some(start) =
            starts.find(|&at| text.get(at..).is_some_and(|end| value.starts_with(end)) && may_start(at))
        {
            self.withhold(start);
        }
    }

    fn keys(&mut self, text: &str, prefix: &str, shape: &Shape) {
        let starts_word = |at: usize| {
            let before = &text[..at];
            // In JSON, a key may follow an escaped line end.
            !before.ends_with(|c: char| c.is_ascii_alphanumeric()) || before.ends_with("\\n") || before.ends_with("\\t")
        };
        // The word "Bearer" is no part of the secret.
        let shown = if prefix.ends_with(' ') { prefix.len() } else { 0 };
        let mut done = 0;
        for start in find_iter(text.as_bytes(), prefix) {
            if start < done || !starts_word(start) {
                continue;
            }
            let body = start + prefix.len();
            let run = text[body..].split(|c: char| !c.is_ascii_alphanumeric() && !shape.symbols.contains(c)).next();
            let run = run.unwrap_or_default();
            done = body + run.len();
            if run.len() >= shape.least && (shape.looks_right)(run) {
                let end = body + run.trim_end_matches('.').len();
                self.secrets.push(start + shown..end);
                // A last dot may end the sentence, or the key may go on.
                if done == text.len() {
                    self.withhold(end);
                }
            } else if done == text.len() {
                self.withhold(start + shown);
            }
        }
        if shown == 0 {
            self.withhold_start_of(text, prefix, starts_word);
        }
    }

    /// The body of a PEM private key, also when its end is cut off or it is inside a JSON string.
    fn private_keys(&mut self, text: &str) {
        let (title, mut done) = ("PRIVATE KEY", 0);
        for at in find_iter(text.as_bytes(), title) {
            let rest = &text[at + title.len()..];
            let Some(rest) = rest.strip_prefix(" BLOCK").unwrap_or(rest).strip_prefix("-----") else { continue };
            let kind = &text[text.ceil_char_boundary(at.saturating_sub(24))..at];
            if at < done || !kind.contains("-----BEGIN ") {
                continue;
            }
            // Words and code may follow a mere mention of the header; only a long run of base64 is a key.
            let mut start = text.len() - rest.len();
            let (mut key, mut gap): (Option<Range<usize>>, usize) = (None, 0);
            for word in rest.split_inclusive(|c: char| !c.is_ascii_alphanumeric() && !"+/=".contains(c)) {
                // In JSON, the letter of an escaped line end is no part of the key.
                let letter = usize::from(text[..start].ends_with('\\') && word.starts_with(['n', 'r']));
                let word = &word[letter..];
                start += letter;
                let run = word.trim_end_matches(|c: char| !c.is_ascii_alphanumeric() && !"+/=".contains(c));
                let is_last_line = key.is_some() && gap <= 16 && !run.is_empty() && !word.ends_with([' ', ',']);
                if text[start..].starts_with("-----") || gap > 120 {
                    break;
                } else if run.len() >= 32 || is_last_line {
                    key = Some(key.map_or(start, |key| key.start)..start + run.len());
                    gap = if run.len() >= 32 { 0 } else { 8 };
                } else if run == word {
                    self.withhold(start);
                } else {
                    gap += word.len();
                }
                start += word.len();
            }
            done = start;
            self.secrets.extend(key);
        }
    }

    fn url_passwords(&mut self, text: &str) {
        let separator = "://";
        for at in find_iter(text.as_bytes(), separator) {
            let start = at + separator.len();
            let authority = text[start..].split(|c: char| !c.is_ascii_graphic() || "/\"`<>".contains(c)).next();
            let authority = authority.unwrap_or_default();
            let Some((user, rest)) = authority.split_once(':') else { continue };
            let password = start + user.len() + 1;
            if user.contains(['?', '#', '[', ']', ')', ',']) {
                continue;
            }
            if let Some(length) =
                rest.rfind('@').filter(|&length| length > 0 && !rest.starts_with(['{', '*']) && !rest.starts_with("${"))
            {
                self.secrets.push(password..password + length);
            }
            if start + authority.len() == text.len() {
                self.withhold(password);
            }
        }
    }
}

/// Puts one marker in place of each group of overlapping ranges. Ranges may reach past the end.
fn replace(text: &str, mut secrets: Vec<Range<usize>>) -> Cow<'_, str> {
    secrets.retain(|secret| secret.start < text.len());
    if secrets.is_empty() {
        return Cow::Borrowed(text);
    }
    secrets.sort_unstable_by_key(|secret| secret.start);
    let mut out = String::with_capacity(text.len());
    let mut done = 0;
    for secret in secrets {
        if secret.start >= done {
            out.extend([&text[done..secret.start], MARKER]);
        }
        done = done.max(secret.end.min(text.len()));
    }
    Cow::Owned(out + &text[done..])
}

/// Hides e-mail addresses and phone numbers, which a tenant's content audit may refuse.
pub fn mask_contacts(text: &str) -> Cow<'_, str> {
    static CONTACT: LazyLock<Regex> = LazyLock::new(|| {
        let email = r"[A-Za-z0-9._%+-]+@(?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,}";
        let international = r"\+[0-9]{1,3}[ -]?\(?[0-9]{1,4}\)?(?:[ -]?[0-9]){6,11}";
        let national = r"1[3-9][0-9][ -]?[0-9]{4}[ -]?[0-9]{4}|0[0-9]{2,3}-[0-9]{7,8}|[0-9]{3}-[0-9]{3}-[0-9]{4}";
        let bracketed = r"\([0-9]{3}\) ?[0-9]{3}-[0-9]{4}";
        Regex::new(&format!(r"{email}|(?:{international}|{bracketed}|(?-u:\b)(?:{national}))(?-u:\b)"))
            .expect("the pattern is fixed and valid")
    });
    CONTACT.replace_all(text, MARKER)
}
