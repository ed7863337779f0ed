//! The state of the link to Lark, with its cause and remedy.

use std::io::Write;

use cards::{Text, clip, text};
use lark::ErrorKind;
use parking_lot::Mutex;
use tokio::sync::watch;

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
    Retrying(lark::Error),
    Refused(lark::Error),
}

impl Link {
    pub fn describe(&self) -> Text {
        match self {
            Self::NotConfigured(problem) => problem.clone(),
            Self::StandingBy(holder) => text!(
                "standing by: this Lark app is held by {holder}. Stop that process, or give this dsh an app of its own.",
                "待命中：此飞书应用正被 {holder} 占用。请停止该进程，或为本 dsh 另建一个应用。"
            ),
            Self::NoStorage(cause) => text!(
                "cannot store messages ({cause}). Check the disk and the file, then restart dsh.",
                "无法保存消息（{cause}）。请检查磁盘和该文件，然后重启 dsh。"
            ),
            Self::Connecting => text!("connecting", "正在连接"),
            Self::Connected { bot } => text!("connected as {bot}", "已连接，机器人：{bot}"),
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

fn remedy(error: &lark::Error) -> Text {
    match error.kind {
        ErrorKind::Credentials => text!(
            "Check DSH_LARK_APP_ID and DSH_LARK_APP_SECRET against the developer console.",
            "请对照开发者后台检查 DSH_LARK_APP_ID 和 DSH_LARK_APP_SECRET。"
        ),
        ErrorKind::WrongDomain => text!(
            "The app belongs to the other brand: set DSH_LARK_DOMAIN to feishu or lark accordingly.",
            "该应用属于另一个品牌：请将 DSH_LARK_DOMAIN 设为对应的 feishu 或 lark。"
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
    reported: Mutex<Option<std::mem::Discriminant<Link>>>,
}

impl Health {
    pub fn new() -> Self {
        Self { link: watch::Sender::new(Link::Connecting), reported: Mutex::default() }
    }

    pub fn link(&self) -> Link {
        self.link.borrow().clone()
    }

    /// A state that lasts through many attempts is reported once.
    pub fn set_link(&self, link: Link) {
        let kind = std::mem::discriminant(&link);
        if !matches!(link, Link::Connecting) && self.reported.lock().replace(kind) != Some(kind) {
            report(&link.describe().en);
        }
        self.link.send_replace(link);
    }
}

/// One line for the person who runs dsh. dsh's own logger prints nothing, and `eprintln!` panics on a closed pipe.
pub fn report(line: &str) {
    let _ = std::io::stderr().write_all(format!("dsh-lark-rs: {}\n", clip(line, 1000)).as_bytes());
}
