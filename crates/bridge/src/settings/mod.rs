//! What the user has chosen.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::{delivery::Pace, health::report, host::agents::ModelChoice};

/// dsh's environment variables, as they were when the plugin was loaded.
#[derive(Clone, Default, Deserialize)]
pub struct Environment(Arc<BTreeMap<String, String>>);

impl Environment {
    /// Trimmed; an empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub app_id: Option<String>,
    pub domain: Option<String>,
    pub owner: Option<String>,
    pub workspace: Option<PathBuf>,
    pub model: Option<ModelChoice>,
    pub pace: Pace,
    pub monthly_budget: Option<u32>,
    pub opencode: opencode::Settings,
}

pub struct SettingsService(watch::Sender<Arc<Settings>>);

impl SettingsService {
    pub fn new(environment: &Environment) -> Self {
        let variable = |name| environment.get(name).map(str::to_owned);
        let pace =
            environment.get("DSH_LARK_PACE").map(str::parse).transpose().unwrap_or_else(|problem: cards::Text| {
                report(&format!("DSH_LARK_PACE is ignored. {}", problem.en));
                None
            });
        Self(watch::Sender::new(Arc::new(Settings {
            app_id: variable("DSH_LARK_APP_ID"),
            domain: variable("DSH_LARK_DOMAIN"),
            owner: variable("DSH_LARK_OWNER"),
            workspace: variable("DSH_LARK_WORKSPACE").map(PathBuf::from),
            model: None,
            monthly_budget: Some(10_000),
            opencode: opencode::Settings::default(),
            pace: pace.unwrap_or_default(),
        })))
    }

    pub fn get(&self) -> Arc<Settings> {
        self.0.borrow().clone()
    }
}
