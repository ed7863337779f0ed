//! The settings and their rules. A new setting is a field here and a row in `docs/settings.md`.

use std::{collections::BTreeMap, path::PathBuf};

use cards::{Text, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use crate::{delivery::Pace, host::agents::ModelChoice};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, rename_all = "camelCase")]
#[ts(export)]
pub struct Settings {
    /// Whether to connect to Lark at all.
    pub enabled: bool,
    pub app_id: Option<String>,
    pub domain: Option<String>,
    pub owner: Option<String>,
    pub workspace: Option<PathBuf>,
    pub model: Option<ModelChoice>,
    pub pace: Pace,
    pub monthly_budget: Option<u32>,
    /// Whether the owner hears of sessions at the desk that wait for a decision, or end a long turn.
    pub watch: bool,
    pub watch_after_seconds: u32,
    pub opencode: opencode::Settings,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            enabled: true,
            app_id: None,
            domain: None,
            owner: None,
            workspace: None,
            model: None,
            pace: Pace::default(),
            monthly_budget: Some(10_000),
            watch: false,
            watch_after_seconds: 60,
            opencode: opencode::Settings::default(),
        }
    }
}

/// Why a value, a change or a file was refused.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[ts(export, rename = "SettingsProblem")]
pub struct Problem {
    /// As it is spelled in the file, such as `pace` or `opencode.model`. None when no one field is at fault.
    pub field: Option<String>,
    pub text: Text,
}

impl Problem {
    pub fn at(field: &str, text: Text) -> Self {
        Self { field: Some(field.to_owned()), text }
    }
}

impl From<Text> for Problem {
    fn from(text: Text) -> Self {
        Self { field: None, text }
    }
}

impl Settings {
    /// Stands in for a file that has never been readable, and so allows the least.
    pub(super) fn strictest() -> Self {
        let opencode = opencode::Settings { permissions: opencode::Policy::Reject, ..opencode::Settings::default() };
        Self { pace: Pace::Frugal, opencode, ..Self::default() }
    }

    pub fn opencode_variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.opencode.env.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Every value by the name under which it is changed: `pace`, `opencode.model`.
    pub(super) fn fields(&self) -> BTreeMap<String, Value> {
        let entries = |value| if let Value::Object(entries) = value { entries } else { serde_json::Map::new() };
        let mut top = entries(serde_json::to_value(self).unwrap_or_default());
        let nested = entries(top.remove("opencode").unwrap_or_default());
        top.into_iter().chain(nested.into_iter().map(|(name, value)| (format!("opencode.{name}"), value))).collect()
    }

    pub(super) fn validate(&self) -> Result<(), Problem> {
        let require = |field, holds: bool, text| if holds { Ok(()) } else { Err(Problem::at(field, text)) };
        let is_id = |id: &str| !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        require(
            "appId",
            self.app_id.as_deref().is_none_or(is_id),
            text!("must be an app id, such as cli_a1b2c3", "必须是应用的 App ID，例如 cli_a1b2c3"),
        )?;
        require(
            "domain",
            self.domain.as_deref().is_none_or(|domain| domain.parse::<lark::Domain>().is_ok()),
            text!("must be feishu, lark or an http(s) base URL", "必须是 feishu、lark 或 http(s) 基础地址"),
        )?;
        require(
            "owner",
            self.owner.as_deref().is_none_or(|owner| owner.starts_with("ou_") && is_id(owner)),
            text!("must be an open id, which starts with ou_", "必须是以 ou_ 开头的 open id"),
        )?;
        require(
            "workspace",
            self.workspace.as_ref().is_none_or(|path| path.is_absolute() || path.starts_with("~")),
            text!("must be an absolute path, or start with ~/", "必须是绝对路径，或以 ~/ 开头"),
        )?;
        require(
            "model",
            self.model.as_ref().is_none_or(|choice| !choice.provider.is_empty() && !choice.model.is_empty()),
            text!("must name a provider and a model", "必须同时指定 provider 和 model"),
        )?;
        require(
            "monthlyBudget",
            self.monthly_budget != Some(0),
            text!("must be at least 1, or null for no budget", "至少为 1；不设预算请填 null"),
        )?;
        require("watchAfterSeconds", self.watch_after_seconds > 0, text!("must be at least 1", "至少为 1"))?;
        self.opencode.validate().map_err(|opencode::SettingsError { field, problem }| {
            Problem::at(&format!("opencode.{field}"), text!("{problem}", "取值无效（{problem}）"))
        })
    }
}
