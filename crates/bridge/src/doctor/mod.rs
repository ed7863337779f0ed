//! One doctor for the chat, the page and the command line. What it says is safe to paste in public.

mod app;
pub mod dotenv;
mod dsh;
mod guardian;
mod machine;
mod public;

use cards::{Notice, Text, Tone, text};
use futures_util::FutureExt;
use serde::Serialize;
use ts_rs::TS;

use crate::{
    Options, access::Role, commands::Command, core::Core, health::LinkView, host::Host, secrets::Secrets,
    settings::SettingsService, store::Store,
};

pub const COMMANDS: &[Command] = &[Command {
    names: &["doctor"],
    usage: "",
    needs: Role::Admin,
    help: || text!("Check the set-up, and say how to mend it", "检查配置并给出修复方法"),
    run: |call| async move { Ok(examine(&call.app.core).await.notice().into()) }.boxed(),
}];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, rename = "DoctorVerdict")]
pub enum Verdict {
    Skipped,
    Passed,
    Warning,
    Failed,
}

impl Verdict {
    pub fn mark(self) -> char {
        match self {
            Self::Skipped => '–',
            Self::Passed => '✓',
            Self::Warning => '!',
            Self::Failed => '✗',
        }
    }
}

#[derive(Clone, Debug, Serialize, TS)]
#[ts(export, rename = "DoctorFinding")]
pub struct Finding {
    pub verdict: Verdict,
    pub detail: Text,
    /// Comes with every warning and failure.
    pub fix: Option<Text>,
}

impl Finding {
    fn passed(detail: Text) -> Self {
        Self { verdict: Verdict::Passed, detail, fix: None }
    }

    fn skipped(detail: Text) -> Self {
        Self { verdict: Verdict::Skipped, detail, fix: None }
    }

    fn warning(detail: Text, fix: Text) -> Self {
        Self { verdict: Verdict::Warning, detail, fix: Some(fix) }
    }

    fn failed(detail: Text, fix: Text) -> Self {
        Self { verdict: Verdict::Failed, detail, fix: Some(fix) }
    }
}

#[derive(Clone, Debug, Serialize, TS)]
#[ts(export, rename = "DoctorCheck")]
pub struct Check {
    pub id: &'static str,
    pub title: Text,
    #[serde(flatten)]
    pub finding: Finding,
}

#[derive(Clone, Debug, Serialize, TS)]
#[ts(export, rename = "DoctorReport")]
pub struct Report {
    /// The plugin's version and the platform.
    pub build: String,
    /// The worst of the checks'.
    pub verdict: Verdict,
    pub checks: Vec<Check>,
}

/// What the checks look at: a running plugin's services, or the command line's read-only ones.
pub struct Patient<'a> {
    pub options: &'a Options,
    pub settings: &'a SettingsService,
    pub secrets: &'a Secrets,
    pub store: &'a Store,
    pub host: &'a Host,
    pub link: LinkView,
    /// The running app's, so that the doctor's metered call is counted.
    pub client: Option<lark::Client>,
}

/// Costs one metered call.
pub async fn examine(core: &Core) -> Report {
    let Core { options, settings, secrets, store, host, .. } = core;
    let (link, client) = (core.health.link().view(), core.app().map(|app| app.client.clone()));
    Patient { options, settings, secrets, store, host, link, client }.examine().await
}

impl Patient<'_> {
    pub async fn examine(&self) -> Report {
        let (lark, model, opencode) =
            tokio::join!(app::Probe::take(self), machine::model(self), machine::opencode(self));
        let findings = [
            ("settings", text!("Settings", "设置"), machine::settings(self)),
            ("credentials", text!("Credentials", "应用凭据"), lark.credentials()),
            ("owner", text!("Owner", "所有者"), lark.owner()),
            ("scopes", text!("Scopes and events", "权限和事件"), lark.scopes()),
            ("callback", text!("Card callback", "卡片回调"), lark.callback()),
            ("socket", text!("Connection", "长连接"), lark.socket()),
            ("rivals", text!("Other connections", "其他连接"), lark.rivals()),
            ("proxy", text!("Proxy", "代理"), lark.proxy()),
            ("quota", text!("API calls", "API 调用"), lark.quota().await),
            ("workspace", text!("Workspace", "工作区"), machine::workspace(self)),
            ("dsh", Text::verbatim("dsh"), dsh::check(self).await),
            ("model", text!("Model", "模型"), model),
            ("opencode", Text::verbatim("opencode"), opencode),
            ("guardian", text!("Guardian", "守护进程"), guardian::check(self.options)),
            ("dotenv", text!(".env files", ".env 文件"), dotenv::check(self.options)),
        ];
        let checks = findings.map(|(id, title, finding)| {
            let detail = finding.detail.map(|detail| public::redact(detail, self));
            Check { id, title, finding: Finding { detail, ..finding } }
        });
        let (version, os, arch) = (env!("CARGO_PKG_VERSION"), std::env::consts::OS, std::env::consts::ARCH);
        Report {
            build: format!("dsh-lark-rs {version} ({os} {arch})"),
            verdict: checks.iter().map(|check| check.finding.verdict).fold(Verdict::Passed, Verdict::max),
            checks: checks.into(),
        }
    }
}

impl Report {
    fn notice(self) -> Notice {
        let mut notice = match self.verdict {
            Verdict::Failed => {
                Notice::titled(Tone::Error, text!("Doctor: something needs mending", "诊断：有问题需要修复"))
            }
            Verdict::Warning => {
                Notice::titled(Tone::Warning, text!("Doctor: working, with warnings", "诊断：可以使用，但有警告"))
            }
            _ => Notice::titled(Tone::Success, text!("Doctor: all is well", "诊断：一切正常")),
        };
        for Check { title, finding: Finding { verdict, detail, fix }, .. } in self.checks {
            notice = notice.field(title.map(|title| format!("{} {title}", verdict.mark())), detail);
            if let Some(fix) = fix {
                notice = notice.line(fix.map(|fix| format!("→ {fix}")));
            }
        }
        notice.aside(Text::verbatim(self.build))
    }
}
