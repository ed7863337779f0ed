//! What a person can set about delegation.

use std::{collections::BTreeMap, ops::RangeInclusive, path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// How the caller chooses a run's [`Access`](crate::Access).
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, rename = "OpencodePolicy")]
pub enum Policy {
    /// The rights of the agent that delegates.
    #[default]
    Follow,
    Allow,
    Reject,
}

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize, TS)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[ts(export, rename = "OpencodeSettings")]
pub struct Settings {
    /// `provider/model`. Without it, opencode's own default.
    pub model: Option<String>,
    /// The model that writes session titles.
    pub small_model: Option<String>,
    pub permissions: Policy,
    /// A fixed directory, which the caller uses in place of the delegating agent's.
    pub directory: Option<PathBuf>,
    /// A name on `PATH`, or an absolute path.
    pub command: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// How long opencode may take to obey a cancel, or to exit, before it is killed.
    pub shutdown_grace_seconds: u64,
    /// How long a process without runs stays warm.
    pub idle_seconds: u64,
    /// How long a run may be silent while it waits for neither a tool nor the gate.
    pub stall_seconds: u64,
    /// On Linux, a process that holds more than this between runs is replaced.
    pub memory_limit_mib: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            model: None,
            small_model: None,
            permissions: Policy::default(),
            directory: None,
            command: "opencode".into(),
            args: vec!["acp".into()],
            env: BTreeMap::new(),
            shutdown_grace_seconds: 3,
            idle_seconds: 600,
            stall_seconds: 300,
            memory_limit_mib: 1536,
        }
    }
}

#[derive(Clone, Debug, Eq, PartialEq, Serialize, thiserror::Error)]
#[error("{field}: {problem}")]
pub struct SettingsError {
    /// As it is spelled in JSON, such as `smallModel` or `env.HOME`.
    pub field: String,
    pub problem: String,
}

const DAY_SECONDS: u64 = 24 * 60 * 60;

impl Settings {
    pub fn validate(&self) -> Result<(), SettingsError> {
        for (field, model) in [("model", &self.model), ("smallModel", &self.small_model)] {
            require(field, model.as_deref().is_none_or(is_model_id), "must have the form provider/model")?;
        }
        let absolute = self.directory.as_ref().is_none_or(|directory| directory.is_absolute());
        require("directory", absolute, "must be an absolute path")?;
        // A relative path would depend on where the host happened to start.
        let command = PathBuf::from(self.command.trim());
        let findable = command.is_absolute() || command.components().count() == 1;
        require("command", findable && !self.command.contains('\0'), "must be a program's name or its absolute path")?;
        require("args", !self.args.iter().any(|arg| arg.contains('\0')), "must not contain a NUL character")?;
        for (name, value) in &self.env {
            let field = format!("env.{name}");
            require(&field, !name.is_empty() && !name.contains(['=', '\0']), "is not a variable's name")?;
            require(&field, !value.contains('\0'), "must not contain a NUL character")?;
        }
        require_within("shutdownGraceSeconds", self.shutdown_grace_seconds, 1..=60)?;
        require_within("idleSeconds", self.idle_seconds, 0..=DAY_SECONDS)?;
        require_within("memoryLimitMib", self.memory_limit_mib, 128..=65_536)?;
        require_within("stallSeconds", self.stall_seconds, 1..=DAY_SECONDS)
    }

    pub(crate) fn shutdown_grace(&self) -> Duration {
        Duration::from_secs(self.shutdown_grace_seconds)
    }
}

fn is_model_id(id: &str) -> bool {
    id.trim() == id && id.split_once('/').is_some_and(|(provider, model)| !provider.is_empty() && !model.is_empty())
}

fn require(field: &str, holds: bool, problem: &str) -> Result<(), SettingsError> {
    if holds { Ok(()) } else { Err(SettingsError { field: field.into(), problem: problem.into() }) }
}

fn require_within(field: &str, value: u64, range: RangeInclusive<u64>) -> Result<(), SettingsError> {
    require(field, range.contains(&value), &format!("must be from {} to {}", range.start(), range.end()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn missing_fields_take_their_defaults() {
        let settings = Settings::deserialize(json!({ "smallModel": "router/vendor/small" })).unwrap();
        assert_eq!(settings, Settings { small_model: Some("router/vendor/small".into()), ..Settings::default() });
    }

    #[test]
    fn a_bad_value_names_its_field() {
        for (json, field) in [
            (json!({ "model": "no-provider" }), "model"),
            (json!({ "smallModel": "provider/" }), "smallModel"),
            (json!({ "directory": "relative" }), "directory"),
            (json!({ "command": " " }), "command"),
            (json!({ "command": "bin/opencode" }), "command"),
            (json!({ "env": { "A=B": "" } }), "env.A=B"),
            (json!({ "stallSeconds": 0 }), "stallSeconds"),
        ] {
            assert_eq!(Settings::deserialize(json).unwrap().validate().unwrap_err().field, field);
        }
    }
}
