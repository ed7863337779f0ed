//! Installs the guardian as a service of this user, from a copy that no profile can break.

mod manager;

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use cards::{Text, text};
use manager::Service;
use serde::Serialize;
use serde_json::json;
use ts_rs::TS;

use super::{
    Lock, directory,
    launch::{self, Launch, Program},
};
use crate::{
    Options,
    audit::{self, Actor, Entry},
    cli,
    core::Core,
    private_file,
    secrets::{APP_SECRET, MODEL_KEY, Secrets},
    settings::SettingsService,
    setup,
};

const START: &str = "start.js";

#[derive(Clone, Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, rename = "GuardianStatus")]
#[expect(clippy::struct_excessive_bools, reason = "each can hold without the others")]
pub struct Status {
    pub installed: bool,
    /// As a service, or in the foreground.
    pub running: bool,
    pub on_duty: bool,
    /// The installed copy is of another version than this.
    pub outdated: bool,
    pub text: Text,
}

fn copy_dir(options: &Options) -> PathBuf {
    directory(&options.state_dir).join("program")
}

pub fn status(options: &Options) -> Status {
    let installed = Service::of(options).file.exists();
    let manifest = fs::read(copy_dir(options).join("package.json")).unwrap_or_default();
    let manifest: serde_json::Value = serde_json::from_slice(&manifest).unwrap_or_default();
    let outdated = installed && manifest["version"] != env!("CARGO_PKG_VERSION");
    let (running, on_duty) = (Lock::Watch.holder(&options.state_dir).is_some(), super::stands_in(&options.state_dir));
    let text = match (installed, running) {
        _ if on_duty => text!("standing in for dsh", "正在代替 dsh 应答"),
        _ if outdated => text!("installed, but of another version", "已安装，但版本不一致"),
        (true, true) => text!("installed and watching", "已安装，正在守护"),
        (true, false) => text!("installed, but not running", "已安装，但未运行"),
        (false, true) => text!("watching, in the foreground", "正在前台守护"),
        (false, false) => text!("not installed", "未安装"),
    };
    Status { installed, running, on_duty, outdated, text }
}

pub async fn install(core: &Core) -> Result<Status, Text> {
    set_up(&core.options, None).await?;
    audit::record(core, Entry::new(Actor::Desk, "install guardian"));
    Ok(status(&core.options))
}

pub async fn uninstall(core: &Core) -> Result<Status, Text> {
    take_down(&core.options).await?;
    audit::record(core, Entry::new(Actor::Desk, "uninstall guardian"));
    Ok(status(&core.options))
}

/// Replaces an earlier install. Without `profile` the guardian follows whichever dsh ran last.
pub async fn set_up(options: &Options, profile: Option<&str>) -> Result<(), Text> {
    let variables = own_variables(options);
    check_secrets(options, &variables).await?;
    let (service, program, copy) = (Service::of(options), options.program.clone(), copy_dir(options));
    let mut arguments = vec![copy.join(START).to_string_lossy().into_owned(), "guardian".into(), "run".into()];
    arguments.extend(profile.into_iter().flat_map(launch::bare));
    let definition = service.define(&program.node.to_string_lossy(), &arguments);
    let failed = |cause: io::Error| text!("The guardian could not be installed: {cause}", "无法安装守护进程：{cause}");

    let parent = directory(&options.state_dir);
    let draft = tokio::task::spawn_blocking(move || draft_copy(&parent, &program, &variables));
    let draft = draft.await.map_err(io::Error::other).flatten().map_err(failed)?;
    take_down(options).await?;
    let installed = async {
        fs::rename(draft.path(), &copy)?;
        private_file::replace(&service.file, &definition)?;
        service.start().await
    };
    if let Err(failure) = installed.await.map_err(failed) {
        let _ = take_down(options).await;
        return Err(text!(
            "{} Without a service manager, keep “dsh-lark-rs guardian run” running.",
            "{} 如果没有服务管理器，请保持“dsh-lark-rs guardian run”运行。",
            failure
        ));
    }
    Ok(())
}

pub async fn take_down(options: &Options) -> Result<(), Text> {
    let (service, copy) = (Service::of(options), copy_dir(options));
    let removed = async {
        if service.file.exists() {
            // Stopping also fails for a service that is not running, which is no reason to keep it.
            if let Err(cause) = service.stop().await
                && status(options).running
            {
                return Err(cause);
            }
            fs::remove_file(&service.file)?;
        }
        if copy.exists() { fs::remove_dir_all(&copy) } else { Ok(()) }
    };
    removed.await.map_err(|cause| text!("The guardian could not be removed: {cause}", "无法移除守护进程：{cause}"))
}

/// What the guardian's own process needs. dsh's variables come from the record of its latest start.
fn own_variables(options: &Options) -> BTreeMap<String, String> {
    let masker = Secrets::new(cli::without_dsh(options), options.environment.clone()).masker();
    let mut variables = launch::plain_variables(&options.environment, &masker);
    variables.retain(|name, _| {
        matches!(&**name, "PATH" | "NODE_EXTRA_CA_CERTS")
            || name.starts_with("SSL_CERT_")
            || name.to_uppercase().ends_with("_PROXY")
    });
    variables.insert("DSH_HOME".into(), options.dsh_home().to_string_lossy().into());
    variables
}

/// Looks at dsh's home as the service will: without this process's environment.
async fn check_secrets(options: &Options, variables: &BTreeMap<String, String>) -> Result<(), Text> {
    let environment = Launch::find(options, None).environment(&variables.clone().into()).into();
    let service = Options { environment, ..options.clone() };
    let secrets = Secrets::new(cli::without_dsh(&service), service.environment.clone());
    let mut missing = Vec::new();
    for name in [APP_SECRET, MODEL_KEY] {
        if options.environment.get(name).is_some() && secrets.resolve(name).await.is_none() {
            missing.push(name);
        }
    }
    if !missing.is_empty() {
        let names = missing.join(", ");
        return Err(text!(
            "Not installed: a service is given no secrets, and these exist only in the environment: {names}. Add each to $DSH_HOME/.credentials.yaml (mode 0600) as “NAME: value”, then install again.",
            "未安装：服务不会获得任何密钥，而以下密钥只存在于环境变量中：{names}。请按“名称: 值”的格式将它们写入 $DSH_HOME/.credentials.yaml（权限 0600），然后重新安装。"
        ));
    }
    setup::credentials(&SettingsService::new(&service), &secrets).await.map(drop).map_err(|problem| {
        text!(
            "Not installed: {} A service reads the secret from $DSH_HOME/.credentials.yaml, and other variables from dsh's latest start.",
            "未安装：{}服务从 $DSH_HOME/.credentials.yaml 读取密钥，其他变量沿用 dsh 最近一次启动时的值。",
            problem
        )
    })
}

fn draft_copy(parent: &Path, program: &Program, variables: &BTreeMap<String, String>) -> io::Result<tempfile::TempDir> {
    fs::create_dir_all(parent)?;
    let draft = tempfile::tempdir_in(parent)?;
    let copy = |from: &Path, to: PathBuf| {
        fs::create_dir_all(to.parent().unwrap_or(&to))?;
        fs::copy(from, to)
    };
    for file in ["package.json", "bin/dsh-lark-rs.js", "host/addon.js", "host/report.js", "native/binding.cjs"] {
        copy(&program.package_dir.join(file), draft.path().join(file))?;
    }
    // It may have come from a platform's own package. The loader looks beside itself first.
    copy(&program.addon, draft.path().join("native").join(program.addon.file_name().unwrap_or_default()))?;
    // A logon task cannot set variables, so no service manager is asked to.
    let start = format!("Object.assign(process.env, {})\nawait import('./bin/dsh-lark-rs.js')\n", json!(variables));
    fs::write(draft.path().join(START), start)?;
    Ok(draft)
}
