//! Checks of the Lark app and the way to it. None opens a socket, which would take events from the bot.

use cards::{Text, text};
use lark::{Client, Error, ErrorKind};

use super::{Finding, Patient};
use crate::{
    delivery::Pace,
    health::{Phase, remedy},
    quota,
    setup::{self, rights},
};

const PROXY_VARIABLES: [&str; 4] = ["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"];

pub struct Probe<'a> {
    patient: &'a Patient<'a>,
    answers: Result<Answers, Obstacle>,
}

struct Answers {
    app: Result<lark::App, Error>,
    connections: Result<u32, Error>,
}

enum Obstacle {
    NoApp(Text),
    Lark(Error),
}

impl<'a> Probe<'a> {
    pub async fn take(patient: &'a Patient<'a>) -> Self {
        let ask = async {
            let credentials = setup::credentials(patient.settings, patient.secrets).await.map_err(Obstacle::NoApp)?;
            // What is saved is checked, even if the running app still gets by with an earlier secret.
            let accepted = setup::typed::accepted(credentials).await;
            let saved = accepted.and_then(|credentials| Client::new(credentials, || {})).map_err(Obstacle::Lark)?;
            let client = patient.client.as_ref().unwrap_or(&saved);
            let (app, connections) = tokio::join!(client.app(), client.online_connections());
            Ok(Answers { app, connections })
        };
        Self { patient, answers: ask.await }
    }

    pub fn credentials(&self) -> Finding {
        match &self.answers {
            Ok(_) => Finding::passed(text!("Lark accepts the app's id and secret", "飞书已接受 App ID 和 App Secret")),
            Err(Obstacle::NoApp(why)) if !self.patient.settings.get().enabled => Finding::skipped(why.clone()),
            Err(Obstacle::NoApp(why)) => Finding::failed(text!("no usable app", "没有可用的应用"), why.clone()),
            Err(Obstacle::Lark(error)) => Finding::failed(Text::verbatim(error.to_string()), remedy(error)),
        }
    }

    pub fn owner(&self) -> Finding {
        if self.patient.settings.get().owner.is_some() {
            return Finding::passed(text!("set", "已设置"));
        }
        match self.answers.as_ref().map(|answers| &answers.app) {
            Ok(Ok(lark::App { owner: Some(_), .. })) => Finding::passed(text!("the app's own owner", "应用的所有者")),
            Ok(Err(error)) if error.kind != ErrorKind::ScopeMissing => unchecked(),
            Err(_) => unchecked(),
            Ok(_) => Finding::failed(
                text!("unknown, so nobody is served", "未知，因此不为任何人提供服务"),
                text!(
                    "Put your open id into settings.json as “owner”, or export it as DSH_LARK_OWNER.",
                    "请将你的 open id 填入 settings.json 的“owner”，或导出为 DSH_LARK_OWNER。"
                ),
            ),
        }
    }

    pub fn scopes(&self) -> Finding {
        let lacking = |names: String| Finding::failed(text!("missing: {names}", "缺少：{names}"), rescan());
        match self.answers.as_ref().map(|answers| &answers.app) {
            Ok(Ok(app)) => match rights::missing(app) {
                missing if !missing.iter().all(|name| rights::is_for_comments(name)) => lacking(missing.join(", ")),
                missing if !missing.is_empty() => {
                    let names = missing.join(", ");
                    let loss = text!(
                        "comments on documents will not work without {names}",
                        "缺少 {names}，文档评论功能将无法正常使用"
                    );
                    Finding::warning(loss, rescan())
                }
                _ if app.events.is_none() => Finding::passed(text!(
                    "the scopes are complete; Lark does not list the events",
                    "权限齐全；飞书未提供事件列表"
                )),
                _ if app.scopes.iter().any(|scope| scope == rights::GROUP_MESSAGES) => {
                    Finding::passed(text!("complete, with all group messages", "齐全，可读取群内全部消息"))
                }
                _ => Finding::passed(text!(
                    "complete; in groups the bot sees only mentions",
                    "齐全；在群里只接收 @ 机器人的消息"
                )),
            },
            Ok(Err(error)) if error.kind == ErrorKind::ScopeMissing => lacking(rights::SELF_MANAGE.into()),
            Ok(Err(error)) => Finding::warning(Text::verbatim(error.to_string()), remedy(error)),
            Err(_) => unchecked(),
        }
    }

    pub fn callback(&self) -> Finding {
        let Ok(Answers { app: Ok(app), .. }) = &self.answers else { return unchecked() };
        let name = rights::CARD_CALLBACK;
        match app.callbacks.as_ref().map(|callbacks| callbacks.iter().any(|callback| callback == name)) {
            Some(true) => Finding::passed(text!("subscribed", "已订阅")),
            Some(false) => Finding::failed(
                text!(
                    "{name} is not subscribed on the long connection, so buttons do nothing",
                    "未通过长连接订阅 {name}，按钮将没有反应"
                ),
                rescan(),
            ),
            None => Finding::skipped(text!("Lark does not tell; try a button", "飞书未提供该信息，请点击任一按钮验证")),
        }
    }

    pub fn socket(&self) -> Finding {
        let link = &self.patient.link;
        match link.state {
            Phase::Connected => Finding::passed(text!("connected", "已连接")),
            Phase::NotConfigured => unchecked(),
            Phase::Down => Finding::warning(link.text.clone(), text!("Start dsh.", "请启动 dsh。")),
            Phase::Connecting => {
                Finding::warning(link.text.clone(), text!("Run the doctor again in a moment.", "请稍后再次诊断。"))
            }
            Phase::StandingBy | Phase::NoStorage | Phase::Retrying | Phase::Refused => Finding::failed(
                link.text.clone(),
                text!(
                    "When that is mended, reconnect in dsh under Settings > Feishu / Lark.",
                    "修复后，请在 dsh 的“设置 > 飞书 / Lark”中重新连接。"
                ),
            ),
        }
    }

    pub fn rivals(&self) -> Finding {
        let Ok(Answers { connections: Ok(online), .. }) = &self.answers else { return unchecked() };
        let ours = matches!(self.patient.link.state, Phase::Connected | Phase::Connecting | Phase::StandingBy)
            || crate::guardian::stands_in(&self.patient.options.state_dir);
        match online.saturating_sub(ours.into()) {
            0 => Finding::passed(text!("none", "无")),
            others => Finding::failed(
                text!(
                    "{others} more on this app, and Lark gives each message to only one",
                    "此应用另有 {others} 个连接，而每条消息只会发给其中一个"
                ),
                text!(
                    "Stop the other program, or give each one an app of its own. Just after a reconnect, look again in a minute.",
                    "请停止另一个程序，或为每个程序单独创建应用。如果刚刚重连过，请一分钟后再查看。"
                ),
            ),
        }
    }

    /// Names only the variable, whose value may hold a password and an internal host.
    pub fn proxy(&self) -> Finding {
        let environment = &self.patient.options.environment;
        let Some(variable) = PROXY_VARIABLES.into_iter().find(|name| environment.get(name).is_some()) else {
            return Finding::passed(text!("none is set", "未设置"));
        };
        match &self.answers {
            Err(Obstacle::NoApp(_)) => unchecked(),
            Err(Obstacle::Lark(error)) if error.kind == ErrorKind::Transient => Finding::failed(
                text!("{variable} is set, and Lark cannot be reached", "已设置 {variable}，且无法连接飞书"),
                text!(
                    "Check that the proxy runs and is an http:// or https:// one, or add Lark's hosts to NO_PROXY.",
                    "请确认代理正在运行且为 http:// 或 https:// 代理，或将飞书的域名加入 NO_PROXY。"
                ),
            ),
            _ => Finding::passed(text!("{variable} is set, and Lark answers", "已设置 {variable}，可以连接飞书")),
        }
    }

    pub async fn quota(&self) -> Finding {
        if let Ok(Answers { app: Err(error), .. }) = &self.answers
            && error.kind == ErrorKind::QuotaExhausted
        {
            return Finding::failed(text!("Lark refuses further calls", "飞书已拒绝更多调用"), remedy(error));
        }
        let settings = self.patient.settings.get();
        let Some(app_id) = &settings.app_id else { return unchecked() };
        match quota::usage(self.patient.store, app_id, settings.monthly_budget).await {
            Ok(usage) if usage.ceiling == Pace::Smooth => Finding::passed(usage.describe()),
            Ok(usage) => Finding::warning(
                usage.describe(),
                text!(
                    "Cards now update less often. If your plan allows more calls, raise the budget in the settings.",
                    "卡片刷新已放慢。如果你的套餐额度更高，可在设置中调高预算。"
                ),
            ),
            Err(error) => Finding::skipped(text!("no count ({error})", "没有统计（{error}）")),
        }
    }
}

fn unchecked() -> Finding {
    Finding::skipped(text!("not checked, for the reason above", "因上述原因未检查"))
}

fn rescan() -> Text {
    text!(
        "Scan again in dsh under Settings > Feishu / Lark. Or add it in the developer console, with the long connection as the way to receive, and publish a version.",
        "请在 dsh 的“设置 > 飞书 / Lark”中重新扫码；或在开发者后台添加（订阅方式选择长连接）并发布新版本。"
    )
}
