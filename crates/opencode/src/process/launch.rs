//! The program, arguments and environment of an opencode process.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
};

use serde_json::json;

use super::config;
use crate::{Category, Failure, Host, Settings};

type Environment = BTreeMap<String, String>;

/// Runs with equal launches can share a process.
#[derive(Clone, Eq, PartialEq)]
pub struct Launch {
    pub guarded: bool,
    pub program: PathBuf,
    pub args: Vec<String>,
    pub environment: Environment,
    /// An empty directory of ours: opencode's runtime reads start-up files from wherever it starts.
    pub directory: PathBuf,
}

impl Launch {
    /// Blocks on the file system.
    pub fn prepare(host: &Host, settings: &Settings, guarded: bool) -> Result<Self, Failure> {
        settings.validate().map_err(|error| Failure::new(Category::Misconfigured, error.to_string()))?;
        let directory = host.scratch_directory();
        fs::create_dir_all(&directory).and_then(|()| config::install_guard(host)).map_err(|error| {
            Failure::new(Category::Misconfigured, format!("Can't write to {}: {error}", host.state_directory.display()))
        })?;
        let environment = environment(host, settings, guarded)?;
        let program = locate(settings.command.trim(), &environment, &directory)?;
        Ok(Self { guarded, program, args: settings.args.clone(), environment, directory })
    }

    /// What `~` means to opencode.
    pub fn home(&self) -> Option<PathBuf> {
        home(&self.environment)
    }
}

fn environment(host: &Host, settings: &Settings, guarded: bool) -> Result<Environment, Failure> {
    let mut environment = normalized(&host.environment);
    let extra = normalized(&settings.env);
    let inline: Vec<&str> =
        [&host.environment, &extra].iter().filter_map(|layer| layer.get(config::VARIABLE)).map(|s| &**s).collect();
    let mut ours = Vec::from_iter(settings.small_model.as_ref().map(|model| json!({ "small_model": model })));
    ours.extend(guarded.then(|| config::guard(host)));
    let content = config::merge(&inline, ours)?;

    environment.extend(extra.clone());
    let configuration = configuration_files(&environment) + &content;
    environment.retain(|name, _| extra.contains_key(name) || may_inherit(name, &configuration));
    environment.insert(config::VARIABLE.into(), content);
    if guarded {
        for name in ["OPENCODE_DISABLE_PROJECT_CONFIG", "OPENCODE_CONFIG_PROJECT_DISABLE"] {
            environment.insert(name.into(), "1".into());
        }
    }
    Ok(environment)
}

/// Windows ignores case in names, and usually spells `PATH` as `Path`.
fn normalized(environment: &Environment) -> Environment {
    let spell = |name: &String| if cfg!(windows) { name.to_uppercase() } else { name.clone() };
    environment.iter().map(|(name, value)| (spell(name), value.clone())).collect()
}

/// A credential only passes if the user meant it for opencode: by its name, or by using it in the configuration.
fn may_inherit(name: &str, configuration: &str) -> bool {
    let upper = name.to_uppercase();
    if ["DSH_", "LARK_", "FEISHU_"].iter().any(|prefix| upper.starts_with(prefix)) {
        return false;
    }
    let is_credential = ["KEY", "PASSWORD", "SECRET", "TOKEN"].iter().any(|word| upper.contains(word));
    !is_credential || upper.starts_with("OPENCODE_") || configuration.contains(&format!("{{env:{name}}}"))
}

/// The text of the user's own configuration files. A project's are left out, since an agent can write them.
fn configuration_files(environment: &Environment) -> String {
    let path = |name: &str| environment.get(name).map(PathBuf::from);
    let base = path("XDG_CONFIG_HOME").or_else(|| Some(home(environment)?.join(".config")));
    let directory = path("OPENCODE_CONFIG_DIR").or_else(|| Some(base?.join("opencode")));
    let global = directory.iter().flat_map(|directory| ["opencode.json", "opencode.jsonc"].map(|f| directory.join(f)));
    global.chain(path("OPENCODE_CONFIG")).filter_map(|file| fs::read_to_string(file).ok()).collect()
}

fn home(environment: &Environment) -> Option<PathBuf> {
    environment.get(if cfg!(windows) { "USERPROFILE" } else { "HOME" }).map(PathBuf::from).or_else(env::home_dir)
}

fn locate(command: &str, environment: &Environment, directory: &Path) -> Result<PathBuf, Failure> {
    let on_path = environment.get("PATH").into_iter().flat_map(env::split_paths);
    // Where npm puts global programs on Windows; a service's PATH often lacks it.
    let npm = environment.get("APPDATA").filter(|_| cfg!(windows)).map(|data| Path::new(data).join("npm"));
    which::which_in(command, env::join_paths(on_path.chain(npm)).ok(), directory)
        .map_err(|_| Failure::new(Category::NotInstalled, format!("The program `{command}` was not found.")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_credentials_meant_for_opencode_are_inherited() {
        let home = tempfile::tempdir().unwrap();
        let file = home.path().join("opencode.jsonc");
        fs::write(&file, r#"{ "a": "{env:FILE_KEY}", "b": "{env:DSH_LARK_APP_SECRET}" }"#).unwrap();
        let names = "DSH_LARK_APP_SECRET DSH_HOME DEEPSEEK_API_KEY npm_token FILE_KEY INLINE_KEY LANG OPENCODE_API_KEY";
        let mut inherited: Environment = names.split(' ').map(|name| (name.into(), "x".into())).collect();
        inherited.insert("OPENCODE_CONFIG".into(), file.display().to_string());
        inherited.insert(config::VARIABLE.into(), r#"{ "c": "{env:INLINE_KEY}" }"#.into());
        let host = Host { state_directory: home.path().into(), environment: inherited, secret_files: vec![] };
        let settings = Settings { env: [("EXTRA_KEY".into(), "x".into())].into(), ..Settings::default() };

        let passed = environment(&host, &settings, false).unwrap().into_keys().collect::<Vec<_>>().join(" ");
        assert_eq!(
            passed,
            "EXTRA_KEY FILE_KEY INLINE_KEY LANG OPENCODE_API_KEY OPENCODE_CONFIG OPENCODE_CONFIG_CONTENT"
        );
    }
}
