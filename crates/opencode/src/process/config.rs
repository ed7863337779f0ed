//! What we add to opencode's inline configuration.

use std::{fs, io, path::PathBuf};

use serde_json::{Map, Value, json};

use crate::{Category, Failure, Host};

pub const VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";
pub const GUARDED_MODE: &str = "dsh-guarded";
pub const READ_ONLY_MODE: &str = "dsh-read-only";
const GUARD_PLUGIN: &str = include_str!("guard.js");

/// `chosen_variables` are those that the user set for opencode.
pub fn guard<'a>(host: &Host, chosen_variables: impl Iterator<Item = &'a String>) -> Value {
    let options = json!({
        "guardedMode": GUARDED_MODE,
        "readOnlyMode": READ_ONLY_MODE,
        "secretFiles": host.secret_files,
        "chosenVariables": chosen_variables.collect::<Vec<_>>(),
    });
    json!({
        "plugins": [{ "package": plugin_directory(host).to_string_lossy(), "options": options }],
        // With these tools a session could move itself to another directory.
        "permissions": [{ "action": "opencode_*", "resource": "*", "effect": "deny" }],
        // Each of these starts, unasked, programs that the project's files can steer.
        "formatter": false,
        "lsp": false,
        "snapshot": false,
    })
}

pub fn install_guard(host: &Host) -> io::Result<()> {
    let directory = plugin_directory(host);
    let file = directory.join("index.js");
    // A process that is still running reloads the plugin whenever the file is written.
    if fs::read_to_string(&file).is_ok_and(|installed| installed == GUARD_PLUGIN) {
        return Ok(());
    }
    fs::create_dir_all(&directory)?;
    fs::write(file, GUARD_PLUGIN)
}

fn plugin_directory(host: &Host) -> PathBuf {
    host.state_directory.join("guard")
}

/// A later layer wins; objects are merged and lists are joined.
pub fn merge(users: &[&str], ours: Vec<Value>) -> Result<String, Failure> {
    let mut merged = json!({});
    for text in users.iter().filter(|text| !text.trim().is_empty()) {
        // The parser's own message may quote the text, which often holds a key.
        let layer: Map<String, Value> = serde_json_lenient::from_str(text)
            .map_err(|_| Failure::new(Category::Misconfigured, format!("{VARIABLE} is not a JSON object.")))?;
        overlay(&mut merged, layer.into());
    }
    for layer in ours {
        overlay(&mut merged, layer);
    }
    Ok(merged.to_string())
}

fn overlay(base: &mut Value, layer: Value) {
    match (base, layer) {
        (Value::Object(base), Value::Object(layer)) => {
            for (key, value) in layer {
                overlay(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(base), Value::Array(layer)) => base.extend(layer),
        (base, layer) => *base = layer,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_configuration_survives_in_its_order() {
        let user = r#"{ "permission": { "z": "allow", "a": "deny" }, /* mine */ "plugins": ["p"], "lsp": true, }"#;
        let merged = merge(&[user, ""], vec![json!({ "plugins": ["ours"], "lsp": false })]).unwrap();
        assert_eq!(merged, r#"{"permission":{"z":"allow","a":"deny"},"plugins":["p","ours"],"lsp":false}"#);
    }

    #[test]
    fn broken_configuration_is_named_but_not_quoted() {
        let failure = merge(&[r#"{ "apiKey": "sk-1" "#], vec![]).unwrap_err();
        assert_eq!(failure.detail, "OPENCODE_CONFIG_CONTENT is not a JSON object.");
    }
}
