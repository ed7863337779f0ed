//! The QR code that makes an app, or adds missing rights to the present one. There is one code at a time.

use std::sync::Arc;

use cards::{Text, text};
use lark::{Domain, Registered, Registration, RegistrationError};
use parking_lot::Mutex;
use qrcode::{Color, EcLevel, QrCode};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use ts_rs::TS;

use super::rights;
use crate::{clock::now_ms, core::Core, health::remedy};

#[derive(Clone, Copy, Debug, Default, Deserialize, TS)]
#[serde(default, rename_all = "camelCase")]
#[ts(export)]
pub struct ScanRequest {
    /// Also asks to read group messages that do not mention the bot.
    pub group_messages: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, TS)]
#[serde(tag = "state", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[ts(export)]
pub enum Scan {
    #[default]
    Idle,
    Starting,
    Waiting {
        /// Whoever opens it first becomes the owner of a new app.
        url: String,
        /// The code's rows, with `1` for a dark module, and no margin.
        modules: Vec<String>,
        #[ts(type = "number")]
        expires_at_ms: i64,
        /// It adds rights to the present app, and the owner stays.
        mends: bool,
    },
    Done,
    /// It expired or was declined, and a new code may do better.
    Lapsed {
        reason: Text,
    },
    Failed {
        reason: Text,
    },
}

#[derive(Default)]
pub struct Scans {
    state: watch::Sender<Scan>,
    current: Mutex<(CancellationToken, ScanRequest)>,
}

impl Scans {
    pub fn subscribe(&self) -> watch::Receiver<Scan> {
        self.state.subscribe()
    }

    /// A later scan of the code changes nothing here.
    pub fn cancel(&self) {
        let current = self.current.lock();
        current.0.cancel();
        self.state.send_replace(Scan::Idle);
    }

    pub(super) fn last_request(&self) -> ScanRequest {
        self.current.lock().1
    }

    fn show(&self, attempt: &CancellationToken, scan: Scan) {
        let _current = self.current.lock();
        if !attempt.is_cancelled() {
            self.state.send_replace(scan);
        }
    }
}

/// Replaces any earlier code. Whatever follows, failure too, shows in [`Scans::subscribe`].
pub fn begin(core: &Arc<Core>, request: ScanRequest) {
    let (attempt, scanner) = (CancellationToken::new(), core.clone());
    std::mem::replace(&mut *core.setup.scans.current.lock(), (attempt.clone(), request)).0.cancel();
    core.setup.scans.show(&attempt, Scan::Starting);
    core.tasks.spawn("scan", async move {
        let end = run(&scanner, request, &attempt).await.unwrap_or_else(|reason| Scan::Failed { reason });
        scanner.setup.scans.show(&attempt, end);
    });
}

async fn run(core: &Arc<Core>, request: ScanRequest, attempt: &CancellationToken) -> Result<Scan, Text> {
    let mut settings = core.settings.subscribe();
    let before = core.settings.snapshot();
    let present = before.values.app_id.clone();
    match (before.broken, &present) {
        (Some(broken), _) => return Err(broken),
        (None, None) => super::may_replace_app(core)?,
        (None, Some(_)) => {}
    }
    let domain = super::domain(&before.values)?;
    let scanned = tokio::select! {
        biased;
        () = attempt.cancelled() => return Ok(Scan::Idle),
        // A code that is still on show must not replace an app that came by another way.
        _ = settings.wait_for(|now| now.values.app_id != present) => return Ok(Scan::Idle),
        scanned = offer(core, attempt, &domain, rights::request(present.clone(), request.group_messages)) => scanned,
    };
    let Registered { credentials, owner } = match scanned {
        Ok(registered) => registered,
        Err(RegistrationError::Expired) => {
            return Ok(Scan::Lapsed { reason: text!("The code has expired.", "二维码已过期。") });
        }
        Err(RegistrationError::Denied) => {
            return Ok(Scan::Lapsed {
                reason: text!("The request was declined on the phone.", "已在手机上拒绝授权。"),
            });
        }
        Err(RegistrationError::Failed(error)) => {
            return Err(text!("The scan failed ({error}). {}", "扫码失败（{error}）。{}", remedy(&error)));
        }
    };
    if present.is_some_and(|app_id| app_id != credentials.app_id) {
        return Err(text!(
            "The scan chose another app, so nothing was changed. To switch apps, remove the present one first.",
            "扫码时选择了另一个应用，因此未做任何更改。如需更换应用，请先移除当前应用。"
        ));
    }
    let app_id = credentials.app_id.clone();
    super::adopt(core, credentials, owner).await.map(|()| Scan::Done).map_err(|problem| {
        text!(
            "The app {app_id} could not be saved here; you can enter its id and secret later. {}",
            "无法在此保存应用 {app_id}，稍后可手动填写其 App ID 和 App Secret。{}",
            problem.text
        )
    })
}

async fn offer(
    core: &Core,
    attempt: &CancellationToken,
    domain: &Domain,
    request: lark::Request,
) -> Result<Registered, RegistrationError> {
    let mends = request.existing_app.is_some();
    let registration = Registration::begin(domain, request).await?;
    let url = registration.url().to_owned();
    let left = i64::try_from(registration.expires_in().as_millis()).unwrap_or_default();
    core.setup
        .scans
        .show(attempt, Scan::Waiting { modules: modules(&url), url, expires_at_ms: now_ms() + left, mends });
    registration.wait().await
}

/// None for a link that is too long for a code. It can still be opened.
fn modules(url: &str) -> Vec<String> {
    // A screen is not soiled or torn, and the least correction keeps the code narrow enough for a terminal.
    let Ok(code) = QrCode::with_error_correction_level(url, EcLevel::L) else { return Vec::new() };
    let row = |row: &[Color]| row.iter().map(|module| module.select('1', '0')).collect();
    code.to_colors().chunks(code.width()).map(row).collect()
}
