//! `settings.json` as a person may have left it.

use std::{
    fs,
    io::{self, Read},
    path::Path,
};

use cards::{Text, clip, text};
use serde_json::{Map, Value};

use super::{Problem, Settings};
use crate::private_file;

const MAX_BYTES: u64 = 1 << 20;

/// The text, none when there is no file, or why it cannot be had.
pub type Content = Result<Option<String>, String>;

#[derive(Default)]
pub struct Parsed {
    pub settings: Settings,
    /// Only what the file says, so that a write neither pins defaults nor drops unknown keys.
    pub document: Map<String, Value>,
    pub unknown: Vec<String>,
}

pub fn read(path: &Path) -> Content {
    match fs::File::open(path).and_then(|file| io::read_to_string(file.take(MAX_BYTES + 1))) {
        Ok(text) if text.len() as u64 > MAX_BYTES => Err("it is larger than 1 MiB".into()),
        Ok(text) => Ok(Some(text)),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound && !path.is_symlink() => Ok(None),
        Err(cause) => Err(cause.to_string()),
    }
}

pub fn parse(content: &Content) -> Result<Parsed, Problem> {
    let text = match content {
        Ok(Some(text)) => text.trim_start_matches('\u{feff}'),
        Ok(None) => return Ok(Parsed::default()),
        Err(cause) => return Err(text!("it cannot be read: {cause}", "无法读取：{cause}").into()),
    };
    let document: Map<String, Value> = serde_json::from_str(text).map_err(|cause| malformed(&cause))?;
    // From the text again, for the line of a bad value and to notice a key that is there twice.
    let settings: Settings = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text))
        .map_err(|error| Problem { field: field_of(&error), text: malformed(error.inner()) })?;
    settings.validate()?;
    Ok(Parsed { unknown: unknown_keys(&document)?, settings, document })
}

/// Checks a changed document. Its errors name no line, since nobody has seen its text.
pub fn check(document: &Map<String, Value>) -> Result<Settings, Problem> {
    let settings: Settings = serde_path_to_error::deserialize(document).map_err(|error| {
        let cause = clip(&error.inner().to_string(), 300);
        Problem { field: field_of(&error), text: text!("{cause}", "取值无效（{cause}）") }
    })?;
    settings.validate().map(|()| settings)
}

fn field_of(error: &serde_path_to_error::Error<serde_json::Error>) -> Option<String> {
    error.path().iter().next().map(|_| clip(&error.path().to_string(), 80))
}

fn malformed(cause: &serde_json::Error) -> Text {
    let (line, column, message) = (cause.line(), cause.column(), cause.to_string());
    let cause = clip(message.trim_end_matches(&format!(" at line {line} column {column}")), 300);
    text!("line {line}, column {column}: {cause}", "第 {line} 行第 {column} 列：{cause}")
}

/// A misspelt or misplaced key is an error: passing over it would leave its setting at the default.
fn unknown_keys(document: &Map<String, Value>) -> Result<Vec<String>, Problem> {
    let fields = Settings::default().fields();
    let names = || fields.keys().map(String::as_str).chain(["opencode"]);
    let unknown = document.keys().filter(|key| key.contains('.') || !names().any(|name| name == *key));
    unknown
        .map(|key| {
            let key = clip(key, 80);
            let resembles =
                |name: &str| strsim::osa_distance(&name.to_lowercase(), &key.to_lowercase()) <= 1 + name.len() / 9;
            match names().find(|name| resembles(name) || name.rsplit('.').next().is_some_and(resembles)) {
                Some(name) => {
                    let meant = name.split_once('.').map_or_else(
                        || text!("“{name}”", "“{name}”"),
                        |(outer, inner)| text!("“{inner}” inside “{outer}”", "“{outer}”中的“{inner}”"),
                    );
                    Err(Problem::at(
                        &key,
                        text!("is not a setting. Did you mean {}?", "不是设置项。是否想写{}？", meant),
                    ))
                }
                None => Ok(key),
            }
        })
        .collect()
}

pub fn write(path: &Path, document: &Map<String, Value>) -> io::Result<()> {
    let text = serde_json::to_string_pretty(document)? + "\n";
    if text.len() as u64 > MAX_BYTES {
        return Err(io::Error::other("it would be larger than 1 MiB"));
    }
    private_file::replace(path, text.as_bytes())
}
