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
    environment.retain(|name, _| !belongs_to_the_host(name));
    let extra = normalized(&settings.env);
    let inline: Vec<&str> =
        [&host.environment, &extra].iter().filter_map(|layer| layer.get(config::VARIABLE)).map(|s| &**s).collect();
    let mut ours = Vec::from_iter(settings.small_model.as_ref().map(|model| json!({ "small_model": model })));
    ours.extend(guarded.then(|| config::guard(host, extra.keys())));
    let content = config::merge(&inline, ours)?;

    environment.extend(extra);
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

/// Other credentials pass, since an exported key such as `OPENAI_API_KEY` is one way to log in to opencode.
fn belongs_to_the_host(name: &str) -> bool {
    let name = name.to_uppercase();
    ["DSH_", "DEEPSEEK_", "LARK_", "FEISHU_"].iter().any(|prefix| name.starts_with(prefix))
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
    fn the_users_keys_are_inherited_and_those_of_dsh_and_lark_are_not() {
        let names = "DSH_LARK_APP_SECRET DSH_HOME DEEPSEEK_API_KEY feishu_app_secret LARK_TOKEN LANG OPENAI_API_KEY";
        let inherited = names.split(' ').map(|name| (name.into(), "x".into())).collect();
        let host = Host { state_directory: "/state".into(), environment: inherited, secret_files: vec![] };
        let settings = Settings { env: [("DEEPSEEK_EXTRA".into(), "x".into())].into(), ..Settings::default() };

        let passed = environment(&host, &settings, false).unwrap().into_keys().collect::<Vec<_>>();
        assert_eq!(passed, ["DEEPSEEK_EXTRA", "LANG", "OPENAI_API_KEY", "OPENCODE_CONFIG_CONTENT"]);
    }
}
