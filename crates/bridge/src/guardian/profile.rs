//! A dsh profile's `package.json`, whose list of bundles says which plugins load.

use std::{fs, path::PathBuf};

use cards::{Text, clip, text};
use serde_json::{Value, json};

use crate::{Options, private_file};

const BUNDLES: &str = "/dsh/profile/bundles";
/// Our own key in the manifest: each disabled bundle with its position, since later bundles patch earlier ones.
const DISABLED: &str = "disabledBundles";
const THIS_PLUGIN: &str = "dsh-lark-rs";
const SAFE_BUNDLES: [&str; 2] = ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-headless"];

pub fn is_profile_name(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with(['.', '-'])
        && !name.contains(|c: char| c.is_control() || "/\\:\"".contains(c))
}

pub struct Profile {
    pub name: String,
    pub directory: PathBuf,
}

impl Profile {
    pub fn new(options: &Options, name: &str) -> Self {
        Self { name: name.to_owned(), directory: options.dsh_home().join("profiles").join(name) }
    }

    fn path(&self) -> PathBuf {
        self.directory.join("package.json")
    }

    fn trouble(&self, cause: impl std::fmt::Display) -> Text {
        let name = &self.name;
        text!(
            "The package.json of profile {name} cannot be used: {cause}",
            "配置 {name} 的 package.json 无法使用：{cause}"
        )
    }

    fn read(&self) -> Result<Value, Text> {
        let bytes = fs::read(self.path()).map_err(|cause| self.trouble(cause))?;
        let manifest: Value = serde_json::from_slice(&bytes).map_err(|cause| self.trouble(cause))?;
        let is_sound = manifest.pointer(BUNDLES).is_some_and(Value::is_array)
            && manifest.get(DISABLED).is_none_or(Value::is_object);
        if is_sound { Ok(manifest) } else { Err(self.trouble("dsh.profile.bundles / disabledBundles")) }
    }

    fn write(&self, manifest: &Value) -> Result<(), Text> {
        let written = private_file::replace(&self.path(), format!("{manifest:#}\n").as_bytes());
        written.map_err(|cause| self.trouble(cause))
    }

    /// Makes `<name>-safe`, of dsh's own bundles alone.
    pub fn make_safe(&self) -> Result<Self, Text> {
        let name = format!("{}-safe", self.name);
        let safe = Self { directory: self.directory.with_file_name(&name), name: name.clone() };
        if !safe.path().exists() {
            safe.write(&json!({ "private": true, "dsh": { "profile": { "bundles": SAFE_BUNDLES } } }))?;
        } else if safe.read()?.pointer(BUNDLES) != Some(&json!(SAFE_BUNDLES)) {
            return Err(text!(
                "A profile named {name} exists with other bundles. Rename it on the machine.",
                "已存在名为 {name} 且包含其他插件的配置，请在主机上将其改名。"
            ));
        }
        Ok(safe)
    }

    /// Those that were added to dsh's own, each with whether it is enabled.
    pub fn plugins(&self) -> Result<Vec<(String, bool)>, Text> {
        Ok(plugins(&self.read()?))
    }

    pub fn switch(&self, plugin: &str, enable: bool) -> Result<Text, Text> {
        let mut manifest = self.read()?;
        match plugins(&manifest).into_iter().find(|(name, _)| name == plugin) {
            None => {
                let plugin = clip(plugin, 100);
                return Err(text!(
                    "There is no plugin “{plugin}”. /safemode plugins lists them.",
                    "没有名为“{plugin}”的插件。发送 /safemode plugins 查看列表。"
                ));
            }
            Some(_) if plugin == THIS_PLUGIN && !enable => {
                return Err(text!(
                    "Without {THIS_PLUGIN}, dsh could not answer here.",
                    "停用 {THIS_PLUGIN} 后，dsh 将无法在这里回复。"
                ));
            }
            Some((_, enabled)) if enabled == enable => {}
            Some(_) => {
                move_bundle(&mut manifest, plugin, enable);
                self.write(&manifest)?;
            }
        }
        let state = if enable { text!("enabled", "已启用") } else { text!("disabled", "已停用") };
        Ok(text!("{plugin} is {}. /restart starts dsh.", "{plugin} {}。发送 /restart 启动 dsh。", state))
    }
}

fn bundles(manifest: &Value) -> Vec<String> {
    let listed = manifest.pointer(BUNDLES).and_then(Value::as_array).into_iter().flatten();
    listed.filter_map(|name| Some(name.as_str()?.to_owned())).collect()
}

fn plugins(manifest: &Value) -> Vec<(String, bool)> {
    let enabled = bundles(manifest);
    let was_added = |name: &&String| !name.starts_with("@deepseek-ai/") || manifest["dependencies"].get(name).is_some();
    let disabled = manifest[DISABLED].as_object().into_iter().flat_map(|disabled| disabled.keys());
    let disabled = disabled.filter(|name| !enabled.contains(name)).map(|name| (name.clone(), false));
    enabled.iter().filter(was_added).map(|name| (name.clone(), true)).chain(disabled).collect()
}

/// A position counts the disabled bundles too, so that any order of enabling restores the list.
fn move_bundle(manifest: &mut Value, plugin: &str, enable: bool) {
    let mut whole = bundles(manifest);
    let position = |at: &Value| at.as_u64().and_then(|at| usize::try_from(at).ok()).unwrap_or(usize::MAX);
    let recorded = manifest[DISABLED].as_object().into_iter().flatten().filter(|(name, _)| !whole.contains(name));
    let mut disabled: Vec<_> = recorded.map(|(name, at)| (position(at), name.clone())).collect();
    disabled.sort();
    for (at, name) in &disabled {
        whole.insert(whole.len().min(*at), name.clone());
    }
    let is_off = |name: &String| if name == plugin { !enable } else { disabled.iter().any(|(_, off)| off == name) };
    let off = whole.iter().enumerate().filter(|(_, name)| is_off(name)).map(|(at, name)| (name.clone(), json!(at)));
    manifest[DISABLED] = Value::Object(off.collect());
    manifest["dsh"]["profile"]["bundles"] = whole.iter().filter(|name| !is_off(name)).map(String::as_str).collect();
}

#[cfg(test)]
mod tests {
    use super::*;

    fn profile(home: &tempfile::TempDir, name: &str, bundles: &[&str]) -> Profile {
        let profile = Profile { name: name.into(), directory: home.path().join(name) };
        profile.write(&json!({ "dsh": { "profile": { "bundles": bundles } } })).unwrap();
        profile
    }

    #[test]
    fn enabling_restores_the_order() {
        let (home, all) = (tempfile::tempdir().unwrap(), [SAFE_BUNDLES[0], "a", "b", THIS_PLUGIN, "c"]);
        let web = profile(&home, "web", &all);
        for name in ["a", "c", "b", "b"] {
            web.switch(name, false).unwrap();
        }
        for name in [SAFE_BUNDLES[0], THIS_PLUGIN, "d"] {
            web.switch(name, false).unwrap_err();
        }
        assert_eq!(bundles(&web.read().unwrap()), [SAFE_BUNDLES[0], THIS_PLUGIN]);
        for name in ["a", "c", "b"] {
            web.switch(name, true).unwrap();
        }
        assert_eq!(bundles(&web.read().unwrap()), all);
    }

    #[test]
    fn someones_own_profile_is_not_replaced() {
        let home = tempfile::tempdir().unwrap();
        let own = profile(&home, "web-safe", &["mine"]);
        assert!(profile(&home, "web", &[]).make_safe().is_err());
        assert_eq!(bundles(&own.read().unwrap()), ["mine"]);
    }
}
