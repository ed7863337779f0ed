//! dsh's home, read without dsh.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde_json::{Value, json};

use crate::{
    Options,
    doctor::dotenv,
    health::{self, Link, LinkView},
    host::{Host, Port},
    secrets::Secrets,
    settings::SettingsService,
    setup,
    store::Store,
};

pub struct Home {
    pub host: Host,
    pub settings: SettingsService,
    pub secrets: Secrets,
    pub store: Store,
    /// The process that holds the app.
    pub pid: Option<u32>,
    pub link: LinkView,
}

impl Home {
    pub async fn open(options: &Options) -> Self {
        let host = without_dsh(options);
        let (settings, secrets) =
            (SettingsService::new(options), Secrets::new(host.clone(), options.environment.clone()));
        secrets.learn_variables(settings.get().opencode_variables());
        let (pid, link) = match setup::credentials(&settings, &secrets).await {
            Ok(credentials) => health::observe(&options.state_dir, &credentials.app_id),
            Err(why) => (None, Link::NotConfigured(why).view()),
        };
        Self { host, settings, secrets, store: Store::inspect(options.state_dir.join("lark.db")), pid, link }
    }
}

pub fn without_dsh(options: &Options) -> Host {
    let credentials = read_credentials(options.dsh_home()).unwrap_or_else(|problem| {
        health::report(&format!("$DSH_HOME/.credentials.yaml cannot be read ({problem}). Correct the file."));
        BTreeMap::new()
    });
    Host(Arc::new(Files { credentials, dsh_home: options.dsh_home().to_owned() }))
}

/// An error names only the place, since the text there is a secret.
fn read_credentials(dsh_home: &Path) -> Result<BTreeMap<String, String>, String> {
    let text = match fs::read_to_string(dsh_home.join(".credentials.yaml")) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => String::new(),
        read => read.map_err(|cause| cause.to_string())?,
    };
    let documents = yaml_rust2::YamlLoader::load_from_str(text.trim_start_matches('\u{feff}'));
    let documents = documents.map_err(|error| format!("line {} is not YAML", error.marker().line()))?;
    let entries = documents.iter().filter_map(|document| document.as_hash()).flatten();
    Ok(entries.filter_map(|(name, value)| Some((name.as_str()?.into(), value.as_str()?.into()))).collect())
}

/// Stands in for dsh, as far as its files can.
struct Files {
    credentials: BTreeMap<String, String>,
    dsh_home: PathBuf,
}

#[async_trait::async_trait]
impl Port for Files {
    async fn call(&self, call: &'static str, request: String) -> Result<String, String> {
        let request: Value = serde_json::from_str(&request).unwrap_or_default();
        let ("credentials.resolve", Some(name)) = (call, request["name"].as_str()) else {
            return Err("only dsh can tell".into());
        };
        let in_dotenv = || {
            let mut variables = [Path::new("."), &self.dsh_home].into_iter().flat_map(dotenv::variables);
            variables.find(|(known, value)| known == name && !value.is_empty()).map(|(_, value)| value)
        };
        Ok(json!(self.credentials.get(name).cloned().or_else(in_dotenv)).to_string())
    }
}
