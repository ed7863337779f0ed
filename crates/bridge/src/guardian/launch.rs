//! How dsh was started, without its secrets, so that the guardian can start it again.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use cards::secrets::Masker;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{directory, is_profile_name};
use crate::{Options, private_file, settings::Environment};

const DEFAULT_PROFILE: &str = "web";
/// No rule can tell every secret by its name, so only variables that are known to be plain are written down.
const PLAIN_NAMES: &str = "APPDATA COMSPEC HOME LANG LANGUAGE LOCALAPPDATA LOGNAME PATH PATHEXT SHELL SSH_AUTH_SOCK \
    SYSTEMROOT TEMP TMP TMPDIR TZ USER USERPROFILE VIRTUAL_ENV";
const PLAIN_PREFIXES: [&str; 6] = ["DEEPSEEK_", "DSH_", "LC_", "NODE_", "SSL_CERT_", "XDG_"];
const PLAIN_SUFFIXES: [&str; 4] = ["_BASE_URL", "_DIR", "_HOME", "_PROXY"];
const SECRET_WORDS: [&str; 6] = ["AUTH", "CREDENTIAL", "KEY", "PASS", "SECRET", "TOKEN"];

/// The Node process that has loaded the addon.
#[derive(Clone, Default, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, rename = "NodeProgram")]
pub struct Program {
    pub node: PathBuf,
    /// Node's own arguments, then the script.
    pub entry: Vec<String>,
    pub arguments: Vec<String>,
    pub package_dir: PathBuf,
    pub addon: PathBuf,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Launch {
    pub program: PathBuf,
    pub entry: Vec<String>,
    pub arguments: Vec<String>,
    pub directory: PathBuf,
    pub variables: BTreeMap<String, String>,
}

impl Launch {
    pub fn of(options: &Options, masker: &Masker) -> Self {
        let Program { node, entry, arguments, .. } = options.program.clone();
        let mut variables = plain_variables(&options.environment, masker);
        variables.insert("DSH_HOME".into(), options.dsh_home().to_string_lossy().into());
        let directory = std::env::current_dir().unwrap_or_else(|_| options.home_dir.clone());
        let launch = Self { program: node, entry, arguments, directory, variables };
        let names_a_secret = |word: &String| word.starts_with("--") && is_named_like_a_secret(word);
        if launch.arguments.iter().any(|word| names_a_secret(word) || holds_a_secret(word, masker)) {
            return Self { arguments: bare(launch.profile()), ..launch };
        }
        launch
    }

    fn path(state_dir: &Path) -> PathBuf {
        directory(state_dir).join("launch.json")
    }

    pub fn record(&self, state_dir: &Path) -> io::Result<()> {
        private_file::replace(&Self::path(state_dir), &serde_json::to_vec_pretty(self)?)
    }

    pub fn recorded(state_dir: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(Self::path(state_dir)).ok()?).ok()
    }

    /// The recorded start, for `profile` if one is named. With no record it is the `dsh` on the path.
    pub fn find(options: &Options, profile: Option<&str>) -> Self {
        let launch = Self::recorded(&options.state_dir).unwrap_or_else(|| Self {
            program: if cfg!(windows) { "dsh.cmd" } else { "dsh" }.into(),
            entry: Vec::new(),
            arguments: bare(DEFAULT_PROFILE),
            directory: options.home_dir.clone(),
            variables: BTreeMap::new(),
        });
        match profile {
            Some(other) if other != launch.profile() => Self { arguments: bare(other), ..launch },
            _ => launch,
        }
    }

    /// `dsh web` names none.
    pub fn profile(&self) -> &str {
        let mut words = self.arguments.iter().flat_map(|word| word.splitn(2, '='));
        words.find(|word| *word == "--profile");
        words.next().filter(|name| is_profile_name(name)).unwrap_or(DEFAULT_PROFILE)
    }

    /// The recorded variables win, so that the guardian serves the app and the owner that dsh did.
    pub fn environment(&self, own: &Environment) -> BTreeMap<String, String> {
        own.iter().map(|(name, value)| (name.to_owned(), value.to_owned())).chain(self.variables.clone()).collect()
    }
}

pub fn bare(profile: &str) -> Vec<String> {
    vec!["--profile".into(), profile.into()]
}

pub fn plain_variables(environment: &Environment, masker: &Masker) -> BTreeMap<String, String> {
    let is_plain = |name: String| {
        let in_a_family = PLAIN_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
            || PLAIN_SUFFIXES.iter().any(|suffix| name.ends_with(suffix));
        PLAIN_NAMES.split(' ').any(|plain| plain == name) || in_a_family && !is_named_like_a_secret(&name)
    };
    let plain =
        environment.iter().filter(|(name, value)| is_plain(name.to_uppercase()) && !holds_a_secret(value, masker));
    plain.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

fn is_named_like_a_secret(name: &str) -> bool {
    SECRET_WORDS.iter().any(|word| name.to_uppercase().contains(word))
}

/// An address can hold one, as in `http://user:password@proxy`, which may also come without its scheme.
fn holds_a_secret(value: &str, masker: &Masker) -> bool {
    let (is_url, rest) = value.split_once("://").map_or((false, value), |(_, rest)| (true, rest));
    let authority = rest.split(['/', '\\']).next().unwrap_or_default();
    authority.contains('@') || is_url && rest.contains('?') || masker.mask(value) != value
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn launch(arguments: &[&str], environment: &serde_json::Value) -> Launch {
        let program = json!({ "node": "node", "entry": [], "arguments": arguments, "packageDir": "", "addon": "" });
        let options = json!({ "stateDir": "dsh/lark", "homeDir": "", "environment": environment, "program": program });
        Launch::of(&serde_json::from_value(options).unwrap(), &Masker::new(["a-known-secret".to_owned()]))
    }

    #[test]
    fn only_plain_variables_are_recorded() {
        let environment = json!({
            "PATH": "/opt/node@24/bin:/bin", "DSH_LARK_OWNER": "ou_owner", "no_proxy": "localhost",
            "SSH_AUTH_SOCK": "/run/agent", "DSH_LARK_APP_SECRET": "x", "DEEPSEEK_API_KEY": "x", "GITHUB_PAT": "x",
            "NODE_AUTH_TOKEN": "x", "DATABASE_URL": "x", "HTTPS_PROXY": "http://user:x@proxy",
            "http_proxy": "user:x@proxy:3128", "MODEL_BASE_URL": "https://model/v1?k=x", "DSH_NOTE": "a-known-secret",
        });
        let names: Vec<_> = launch(&[], &environment).variables.into_keys().collect();
        assert_eq!(names, ["DSH_HOME", "DSH_LARK_OWNER", "PATH", "SSH_AUTH_SOCK", "no_proxy"]);
    }

    #[test]
    fn arguments_name_the_profile_and_are_dropped_with_a_secret() {
        for (given, profile, recorded) in [
            (&["web", "--port", "80"][..], "web", "web --port 80"),
            (&["--patch", "a.yml", "--profile=lark"], "lark", "--patch a.yml --profile=lark"),
            (&["--profile", "lark", "--api-key", "x"], "lark", "--profile lark"),
            (&["web", "--note=a-known-secret"], "web", "--profile web"),
        ] {
            let launch = launch(given, &json!({}));
            assert_eq!((launch.profile(), launch.arguments.join(" ").as_str()), (profile, recorded));
        }
    }
}
