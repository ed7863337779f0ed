//! The secrets that we know by value, and therefore mask wherever they turn up.

use std::{collections::BTreeSet, sync::Arc};

use cards::{Text, secrets::Masker, text};
use parking_lot::RwLock;
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use ts_rs::TS;

use crate::{
    host::{Host, host_call},
    settings::Environment,
};

pub const APP_SECRET: &str = "DSH_LARK_APP_SECRET";
pub const MODEL_KEY: &str = "DEEPSEEK_API_KEY";
const SECRET_SUFFIXES: [&str; 7] =
    ["_API_KEY", "_ACCESS_KEY", "_PRIVATE_KEY", "_SECRET_KEY", "_SECRET", "_TOKEN", "_PASSWORD"];

#[derive(Serialize, TS)]
#[ts(export)]
struct ResolveCredential {
    name: String,
}
host_call!(ResolveCredential, "credentials.resolve" -> Option<String>);

#[derive(Serialize, TS)]
#[ts(export)]
struct StoreCredential {
    name: String,
    /// None removes it.
    value: Option<String>,
}
host_call!(StoreCredential, "credentials.store" -> ());

#[derive(Default)]
struct Known {
    values: BTreeSet<String>,
    masker: Arc<Masker>,
}

#[derive(Clone)]
pub struct Secrets {
    host: Host,
    environment: Environment,
    known: Arc<RwLock<Known>>,
}

impl Secrets {
    pub fn new(host: Host, environment: Environment) -> Self {
        let secrets = Self { host, environment, known: Arc::default() };
        secrets.learn_variables(secrets.environment.iter());
        secrets
    }

    /// Learns the values of the variables that are named like secrets.
    pub fn learn_variables<'a>(&self, variables: impl Iterator<Item = (&'a str, &'a str)>) {
        let named_like_a_secret = |name: &str| SECRET_SUFFIXES.iter().any(|suffix| name.ends_with(suffix));
        self.learn(variables.filter(|(name, _)| named_like_a_secret(name)).map(|(_, value)| value));
    }

    /// Into dsh's credentials, the only place where we keep a secret. `None` removes it.
    pub async fn store(&self, name: &str, secret: Option<&SecretString>) -> Result<(), Text> {
        let value = secret.map(ExposeSecret::expose_secret);
        self.learn(value);
        let stored = self.host.call(StoreCredential { name: name.to_owned(), value: value.map(str::to_owned) }).await;
        stored.map_err(|error| {
            let cause = self.masker().mask(&error.cause).into_owned();
            text!("dsh could not change its credentials: {cause}", "dsh 无法修改其凭据：{cause}")
        })
    }

    /// From the environment, else from dsh's credentials.
    pub async fn resolve(&self, name: &str) -> Option<SecretString> {
        let value = match self.environment.get(name) {
            Some(value) => SecretString::from(value),
            None => self.host.call(ResolveCredential { name: name.to_owned() }).await.ok()??.into(),
        };
        self.learn([value.expose_secret()]);
        Some(value)
    }

    pub fn masker(&self) -> Arc<Masker> {
        self.known.read().masker.clone()
    }

    fn learn<'a>(&self, values: impl IntoIterator<Item = &'a str>) {
        let mut known = self.known.write();
        let before = known.values.len();
        known.values.extend(values.into_iter().map(str::to_owned));
        if known.values.len() > before {
            known.masker = Arc::new(Masker::new(known.values.iter().cloned()));
        }
    }
}
