//! The state of the link to Lark, with its cause and remedy.

use std::{fs, io::Write, path::Path, sync::Arc};

use cards::{Text, clip, text};
use lark::{AppLock, ErrorKind};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use ts_rs::TS;

use crate::core::Core;

const NOTE: &str = "link.json";

#[derive(Clone, Debug)]
pub enum Link {
    /// A setting is missing or wrong, as the text explains.
    NotConfigured(Text),
    /// Another process, named here, holds the app.
    StandingBy(String),
    NoStorage(String),
    Connecting,
    Connected {
        bot: String,
    },
    /// Messages arrive, but nothing can be sent, so no chat can be told.
    OutOfQuota,
    Retrying(lark::Error),
    Refused(lark::Error),
}

/// A [`Link`] as the page and the command line get it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[ts(export)]
pub struct LinkView {
    pub state: Phase,
    /// With the cause and the remedy.
    pub text: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, rename = "LinkPhase")]
pub enum Phase {
    NotConfigured,
    StandingBy,
    NoStorage,
    Connecting,
    Connected,
    Retrying,
    Refused,
    /// No dsh holds the app. Only the command line sees this.
    Down,
}

impl Link {
    pub fn view(&self) -> LinkView {
        let state = match self {
            Self::NotConfigured(_) => Phase::NotConfigured,
            Self::StandingBy(_) => Phase::StandingBy,
            Self::NoStorage(_) => Phase::NoStorage,
            Self::Connecting => Phase::Connecting,
            Self::Connected { .. } => Phase::Connected,
            Self::OutOfQuota | Self::Retrying(_) => Phase::Retrying,
            Self::Refused(_) => Phase::Refused,
        };
        LinkView { state, text: self.describe() }
    }

    pub fn describe(&self) -> Text {
        match self {
            Self::NotConfigured(problem) => problem.clone(),
            Self::StandingBy(holder) => text!(
                "standing by: this Lark app is held by {holder}. Stop that process, or give this dsh an app of its own.",
                "待命中：此飞书应用正被 {holder} 占用。请停止该进程，或为本 dsh 另建一个应用。"
            ),
            Self::NoStorage(cause) => text!(
                "cannot store messages ({cause}). Free some disk space; if the file is damaged, stop dsh and move it aside. Still trying.",
                "无法保存消息（{cause}）。请释放磁盘空间；如果文件已损坏，请停止 dsh 后将其移走。正在重试。"
            ),
            Self::Connecting => text!("connecting", "正在连接"),
            Self::Connected { bot } => text!("connected as {bot}", "已连接，机器人：{bot}"),
            Self::OutOfQuota => text!(
                "Lark's monthly API quota is exhausted. Answers are kept until it is renewed on the 1st.",
                "飞书本月的 API 调用额度已用完。回答会先保存，待下月 1 日额度恢复后送达。"
            ),
            Self::Retrying(error) => {
                text!(
                    "cannot reach Lark ({error}). {} Still trying.",
                    "无法连接飞书（{error}）。{}正在重试。",
                    remedy(error)
                )
            }
            Self::Refused(error) => {
                text!("Lark refused this app ({error}). {}", "飞书拒绝了此应用（{error}）。{}", remedy(error))
            }
        }
    }
}

pub fn remedy(error: &lark::Error) -> Text {
    match error.kind {
        ErrorKind::Credentials => text!(
            "Enter the id and secret again in dsh under Settings > Feishu / Lark, or check DSH_LARK_APP_ID and DSH_LARK_APP_SECRET against the developer console.",
            "请在 dsh 的“设置 > 飞书 / Lark”中重新填写 App ID 和 App Secret，或对照开发者后台检查 DSH_LARK_APP_ID 和 DSH_LARK_APP_SECRET。"
        ),
        ErrorKind::WrongDomain => text!(
            "The app belongs to the other brand: enter it again in dsh under Settings > Feishu / Lark, or set DSH_LARK_DOMAIN to feishu or lark accordingly.",
            "该应用属于另一个品牌：请在 dsh 的“设置 > 飞书 / Lark”中重新填写，或将 DSH_LARK_DOMAIN 设为对应的 feishu 或 lark。"
        ),
        ErrorKind::TooManyConnections => {
            text!("Stop the other programs that use this app.", "请停止其他正在使用此应用的程序。")
        }
        ErrorKind::QuotaExhausted => text!(
            "This month's API quota is used up; it resets on the 1st.",
            "本月的 API 调用额度已用完，将于下月 1 日重置。"
        ),
        ErrorKind::Transient | ErrorKind::RateLimited(_) => {
            text!("Check the network, HTTPS_PROXY and NO_PROXY.", "请检查网络以及 HTTPS_PROXY 和 NO_PROXY。")
        }
        _ => text!(
            "In the developer console, check that the app is published, with its bot enabled and this machine's IP allowed.",
            "请在开发者后台确认应用已发布、已启用机器人，且本机 IP 在白名单内。"
        ),
    }
}

pub struct Health {
    link: watch::Sender<Link>,
    reported: Mutex<Option<(Phase, Option<Text>)>>,
}

impl Health {
    pub fn new() -> Self {
        Self { link: watch::Sender::new(Link::Connecting), reported: Mutex::default() }
    }

    pub fn link(&self) -> Link {
        self.link.borrow().clone()
    }

    pub fn subscribe(&self) -> watch::Receiver<Link> {
        self.link.subscribe()
    }

    /// A state that lasts through many attempts is reported once.
    pub fn set_link(&self, link: Link) {
        let LinkView { state, text } = link.view();
        let kind = (state, (state == Phase::NotConfigured).then(|| text.clone()));
        if state != Phase::Connecting && self.reported.lock().replace(kind.clone()) != Some(kind) {
            report(&text.en);
        }
        self.link.send_replace(link);
    }
}

/// Keeps the link's state on disk for the command line, while this process holds the app.
pub async fn publish(core: Arc<Core>) {
    let mut links = core.health.subscribe();
    while links.changed().await.is_ok() {
        let view = links.borrow_and_update().view();
        if !matches!(view.state, Phase::NotConfigured | Phase::StandingBy) {
            let path = core.options.state_dir.join(NOTE);
            let write = move || crate::private_file::replace(&path, &serde_json::to_vec(&(std::process::id(), view))?);
            if let Ok(Err(error)) = tokio::task::spawn_blocking(write).await {
                tracing::warn!(%error, "could not record the link's state");
            }
        }
    }
}

/// The link as another process sees it, with the id of the process that holds it. The lock tells whether that lives.
pub fn observe(state_dir: &Path, app_id: &str) -> (Option<u32>, LinkView) {
    if crate::guardian::stands_in(state_dir) {
        let text = text!("dsh is not running, and the guardian stands in", "dsh 未运行，由守护进程代为应答");
        return (None, LinkView { state: Phase::Down, text });
    }
    let Some(holder) = AppLock::holder(state_dir, app_id) else {
        return (None, LinkView { state: Phase::Down, text: text!("dsh is not running", "dsh 未运行") });
    };
    let note = serde_json::from_slice::<(u32, LinkView)>(&fs::read(state_dir.join(NOTE)).unwrap_or_default());
    let note = note.ok().filter(|(pid, _)| holder.pid == Some(*pid));
    (holder.pid, note.map_or_else(|| Link::Connecting.view(), |(_, view)| view))
}

/// One line for the person who runs dsh. dsh's own logger prints nothing, and `eprintln!` panics on a closed pipe.
pub fn report(line: &str) {
    tracing::info!("{line}");
    let _ = std::io::stderr().write_all(format!("dsh-lark-rs: {}\n", clip(line, 1000)).as_bytes());
}
