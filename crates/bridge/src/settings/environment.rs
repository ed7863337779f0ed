//! Environment variables, which win over the file.

use std::{collections::BTreeMap, sync::Arc};

use cards::{Text, text};
use serde::Deserialize;

use super::Settings;

/// dsh's environment variables, as they were when the plugin was loaded.
#[derive(Clone, Default, Deserialize)]
pub struct Environment(Arc<BTreeMap<String, String>>);

pub(super) const VARIABLES: [(&str, &str); 5] = [
    ("appId", "DSH_LARK_APP_ID"),
    ("domain", "DSH_LARK_DOMAIN"),
    ("owner", "DSH_LARK_OWNER"),
    ("workspace", "DSH_LARK_WORKSPACE"),
    ("pace", "DSH_LARK_PACE"),
];

impl From<BTreeMap<String, String>> for Environment {
    fn from(variables: BTreeMap<String, String>) -> Self {
        Self(Arc::new(variables))
    }
}

impl Environment {
    /// Trimmed; an empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

#[derive(Default)]
pub(super) struct Overlay {
    /// The variable that fixes each field.
    pub fixed: BTreeMap<&'static str, &'static str>,
    pub ignored: Vec<Text>,
}

/// A wrong id, domain or directory is applied all the same and refused where it is used,
/// since ignoring it would put another in its place.
pub(super) fn overlay(settings: &mut Settings, environment: &Environment) -> Overlay {
    let mut overlay = Overlay::default();
    for (field, variable) in VARIABLES {
        let Some(value) = environment.get(variable) else { continue };
        match field {
            "appId" => {
                // An open id means nothing to another app.
                if settings.app_id.replace(value.into()).is_some_and(|saved| saved != value) {
                    settings.owner = None;
                }
            }
            "domain" => settings.domain = Some(value.into()),
            "owner" => settings.owner = Some(value.into()),
            "workspace" => settings.workspace = Some(value.into()),
            _ => match value.parse() {
                Ok(pace) => settings.pace = pace,
                Err(problem) => {
                    overlay.ignored.push(text!("{variable} is ignored. {}", "已忽略 {variable}。{}", problem));
                    continue;
                }
            },
        }
        overlay.fixed.insert(field, variable);
    }
    overlay
}
