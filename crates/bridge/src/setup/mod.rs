//! Getting a Lark app, by a scan or by its id and secret, and letting go of it.
//! These services are for whoever sits at dsh. No chat message reaches them.

pub mod rights;
pub mod scan;
mod terminal;
#[cfg(test)]
mod tests;
pub mod typed;

use std::{sync::Arc, time::Duration};

use cards::{Notice, Text, Tone, text};
use lark::{Credentials, Domain, ExposeSecret, OpenId};
use serde_json::{Value, json};
pub use terminal::start;
use tokio::sync::oneshot;

use crate::{
    audit::{self, Actor, Entry},
    core::Core,
    health::Link,
    routing::Address,
    secrets::{APP_SECRET, Secrets},
    settings::{Change, Problem, Settings, SettingsService},
};

const WELCOME_WITHIN: Duration = Duration::from_mins(30);

#[derive(Default)]
pub struct Setup {
    pub scans: scan::Scans,
    /// An app's secret and its id are kept in two places, and change together.
    saving: tokio::sync::Mutex<()>,
}

/// The app to connect to, or why there is none.
pub async fn credentials(settings: &SettingsService, secrets: &Secrets) -> Result<Credentials, Text> {
    let values = settings.get();
    if !values.enabled {
        return Err(text!(
            "the link to Lark is switched off. Reconnect in dsh under Settings > Feishu / Lark.",
            "已断开与飞书的连接。可在 dsh 的“设置 > 飞书 / Lark”中重新连接。"
        ));
    }
    if values.app_id.is_none() && settings.unknowable().is_some() {
        return Err(text!(
            "nobody is served until settings.json is corrected, since it may name the owner or the workspace.",
            "settings.json 可能指定了所有者或工作区，修正之前不提供服务。"
        ));
    }
    let (Some(app_id), Some(secret)) = (values.app_id.clone(), secrets.resolve(APP_SECRET).await) else {
        return Err(text!(
            "no Lark app is set up. Scan the code in dsh under Settings > Feishu / Lark, or export DSH_LARK_APP_ID and DSH_LARK_APP_SECRET.",
            "尚未配置飞书应用。请在 dsh 的“设置 > 飞书 / Lark”中扫码，或导出 DSH_LARK_APP_ID 和 DSH_LARK_APP_SECRET。"
        ));
    };
    Ok(Credentials { app_id, secret, domain: domain(&values)? })
}

fn domain(settings: &Settings) -> Result<Domain, Text> {
    let domain = settings.domain.as_deref().map_or(Ok(Domain::Feishu), str::parse);
    domain.map_err(|cause| text!("DSH_LARK_DOMAIN is wrong: {cause}", "DSH_LARK_DOMAIN 有误：{cause}"))
}

/// Keeps the app, and stays away from it until [`reconnect`], through restarts too.
pub async fn disconnect(core: &Core) -> Result<(), Problem> {
    save(core, json!({ "enabled": false })).await?;
    audit::record(core, Entry::new(Actor::Desk, "disconnect"));
    Ok(())
}

pub async fn reconnect(core: &Core) -> Result<(), Problem> {
    if core.settings.get().enabled {
        core.reconnect.notify_one();
    } else {
        save(core, json!({ "enabled": true })).await?;
    }
    audit::record(core, Entry::new(Actor::Desk, "reconnect"));
    Ok(())
}

/// Removes the app's id, secret and owner from this dsh, so that the next scan makes a new one.
pub async fn forget_app(core: &Core) -> Result<(), Problem> {
    let _saving = core.setup.saving.lock().await;
    may_replace_app(core)?;
    save(core, json!({ "appId": null, "owner": null, "enabled": true })).await?;
    audit::record(core, Entry::new(Actor::Desk, "forget app"));
    Ok(core.secrets.store(APP_SECRET, None).await?)
}

fn may_replace_app(core: &Core) -> Result<(), Text> {
    let fixed = ["DSH_LARK_APP_ID", APP_SECRET].into_iter().find(|name| core.options.environment.get(name).is_some());
    match fixed {
        Some(variable) => Err(text!(
            "The app is fixed by {variable}. Unset it and restart dsh to choose the app here.",
            "应用已由环境变量 {variable} 固定。如需在此更换，请取消该变量并重启 dsh。"
        )),
        None => core.settings.snapshot().broken.map_or(Ok(()), Err),
    }
}

/// Passes over what the environment fixes.
async fn save(core: &Core, values: Value) -> Result<(), Problem> {
    let fixed = core.settings.snapshot().fixed;
    let values = values.as_object().into_iter().flatten().filter(|(field, _)| !fixed.contains_key(field.as_str()));
    let values = values.map(|(field, value)| (field.clone(), value.clone())).collect();
    core.settings.change(Change { revision: None, values }).await.map(drop)
}

/// Saves the app and connects to it. It runs to its end even if the caller goes away.
async fn adopt(core: &Arc<Core>, credentials: Credentials, scanner: Option<OpenId>) -> Result<(), Problem> {
    let ((done, outcome), shared) = (oneshot::channel(), core.clone());
    core.tasks.spawn("save the app", async move {
        let saved = save_app(&shared, &credentials, scanner).await;
        let is_new = saved == Ok(true);
        let _ = done.send(saved.map(drop));
        if is_new {
            let _ = tokio::time::timeout(WELCOME_WITHIN, welcome(&shared, &credentials.app_id)).await;
        }
    });
    outcome.await.unwrap_or_else(|_| Err(text!("dsh is shutting down.", "dsh 正在退出。").into()))
}

/// Tells whether the app is a new one. The same app keeps its owner, whoever has scanned.
async fn save_app(core: &Core, credentials: &Credentials, scanner: Option<OpenId>) -> Result<bool, Problem> {
    let _saving = core.setup.saving.lock().await;
    let (before, old_secret) = (core.settings.get(), core.secrets.resolve(APP_SECRET).await);
    let is_new = before.app_id.as_ref() != Some(&credentials.app_id);
    let mut values = json!({ "appId": credentials.app_id, "domain": credentials.domain.to_string(), "enabled": true });
    if is_new && (scanner.is_some() || before.app_id.is_some()) {
        values["owner"] = json!(scanner);
    }
    let replaces_secret = core.options.environment.get(APP_SECRET).is_none()
        && old_secret.as_ref().map(ExposeSecret::expose_secret) != Some(credentials.secret.expose_secret());
    if replaces_secret {
        core.secrets.store(APP_SECRET, Some(&credentials.secret)).await?;
    }
    if let Err(problem) = save(core, values).await {
        if replaces_secret {
            core.secrets.store(APP_SECRET, old_secret.as_ref()).await?;
        }
        return Err(problem);
    }
    audit::record(core, Entry::new(Actor::Desk, "set up app").about(&credentials.app_id));
    // A new app reconnects by the change of its id.
    if !is_new {
        core.reconnect.notify_one();
    }
    Ok(is_new)
}

async fn welcome(core: &Core, app_id: &str) -> Option<()> {
    let ours = || core.app().filter(|app| app.credentials.app_id == app_id);
    core.health.subscribe().wait_for(|link| matches!(link, Link::Connected { .. }) && ours().is_some()).await.ok()?;
    let app = ours()?;
    let owner = app.access.admins().into_iter().next()?;
    let notice = Notice::titled(Tone::Success, text!("Your agent is ready", "你的智能体已就绪"))
        .line(text!(
            "Write what you need here, and the agent does it on your computer. You own this bot: nobody else can use it until you let them.",
            "直接在这里说出你的需求，智能体会在你的电脑上完成。你是此机器人的所有者，未经你允许，其他人无法使用。"
        ))
        .field(Text::verbatim("/cd"), text!("Choose the project to work in", "选择要处理的项目目录"))
        .field(Text::verbatim("/help"), text!("List the commands", "查看命令列表"))
        .field(Text::verbatim("/doctor"), text!("Check the set-up", "检查配置"));
    app.delivery.notify(&format!("welcome:{owner}"), &Address::person(&owner), notice);
    Some(())
}
