//! Failures, sorted by what the caller should do about them.

use std::{fmt, time::Duration};

const MAX_MESSAGE_CHARS: usize = 600;
/// How long to hold back after a rate limit that names no time.
const BRIEF_PAUSE: Duration = Duration::from_secs(1);
pub(crate) const ENDPOINT_RATE: i64 = 99_991_400;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// Try again after this long.
    RateLimited(Duration),
    /// The tenant's calls for this month are used up.
    QuotaExhausted,
    Credentials,
    /// The app lives on the other brand's host.
    WrongDomain,
    /// The app or its bot is off, or this address is not on its allow-list.
    AppDisabled,
    TooManyConnections,
    ScopeMissing,
    /// The bot can no longer write to this chat or person.
    ChatGone,
    /// The message or topic was recalled or is out of sight.
    TargetGone,
    /// A plain reply works where a threaded one does not.
    NoThread,
    /// The network, a timeout or the server: the call may have landed.
    Transient,
    /// The tenant's content rules refused the text.
    Audit,
    StreamingClosed,
    ClickInProgress,
    StaleSequence,
    /// Too many bytes or elements.
    TooLarge,
    TooManyTables,
    /// The card is missing, expired or another app's.
    CardGone,
    ElementFailed,
    /// The card names an image or a person that does not exist.
    BadReference,
    CardRefused,
    UploadRefused,
    DownloadRefused,
    /// Repeating the same call will not help.
    BadRequest,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub kind: ErrorKind,
    /// What was being done, such as "send a message".
    pub step: &'static str,
    /// Lark's own code, when it gave one.
    pub code: Option<i64>,
    pub message: String,
    /// The id by which Lark's support finds the call.
    pub log_id: Option<String>,
}

impl Error {
    pub fn new(kind: ErrorKind, step: &'static str, message: impl Into<String>) -> Self {
        Self { kind, step, code: None, message: message.into(), log_id: None }
    }

    pub(crate) fn transient(step: &'static str, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Transient, step, message)
    }

    /// Names the root cause and leaves out the URL, which for the socket is a secret.
    pub(crate) fn network(step: &'static str, error: reqwest::Error) -> Self {
        let error = error.without_url();
        let mut cause: &dyn std::error::Error = &error;
        let mut through_proxy = false;
        while let Some(source) = cause.source() {
            through_proxy |= cause.to_string().starts_with("tunnel error");
            cause = source;
        }
        Self::transient(step, if through_proxy { format!("proxy: {cause}") } else { cause.to_string() })
    }

    pub(crate) fn refusal(step: &'static str, status: u16, code: Option<i64>, message: &str) -> Self {
        let kind = code.and_then(|code| by_code(code, message)).unwrap_or(match (status, code) {
            (429, _) => ErrorKind::RateLimited(BRIEF_PAUSE),
            (413, _) => ErrorKind::TooLarge,
            (408 | 500.., _) => ErrorKind::Transient,
            (400 | 404, None) | (_, Some(_)) => ErrorKind::BadRequest,
            // Not Lark's voice: a proxy or a captive portal answered.
            (_, None) => ErrorKind::Transient,
        });
        let message = match message {
            "" => format!("unexpected reply with HTTP status {status}"),
            _ => message.chars().take(MAX_MESSAGE_CHARS).collect(),
        };
        Self { code, ..Self::new(kind, step, message) }
    }

    /// Masks a secret that the server may have quoted back.
    pub(crate) fn hiding(self, secret: &str) -> Self {
        Self { message: self.message.replace(secret, "***"), ..self }
    }

    pub(crate) fn is_token_refusal(&self) -> bool {
        self.code.is_some_and(refuses_token)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "could not {}: {}", self.step, self.message)?;
        match (self.code, &self.log_id) {
            (Some(code), Some(log_id)) => write!(f, " (code {code}, log id {log_id})"),
            (Some(code), None) => write!(f, " (code {code})"),
            (None, _) => Ok(()),
        }
    }
}

impl std::error::Error for Error {}

fn refuses_token(code: i64) -> bool {
    matches!(code, 99_991_661 | 99_991_663..=99_991_665 | 99_991_671)
}

/// Some codes only wrap the real one, which is then somewhere in the message.
fn by_code(code: i64, message: &str) -> Option<ErrorKind> {
    let outer = by_plain_code(code, message)?;
    if !matches!(outer, ErrorKind::CardRefused | ErrorKind::ElementFailed) {
        return Some(outer);
    }
    let inner = message
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter_map(|word| by_plain_code(word.parse().ok()?, message))
        .find(|kind| {
            use ErrorKind::{Audit, BadReference, CardGone, ClickInProgress, TooLarge, TooManyTables};
            matches!(kind, Audit | BadReference | CardGone | ClickInProgress | TooLarge | TooManyTables)
        });
    Some(inner.unwrap_or(outer))
}

#[expect(clippy::unreadable_literal, reason = "codes are searched for as Lark prints them")]
fn by_plain_code(code: i64, message: &str) -> Option<ErrorKind> {
    Some(match code {
        ENDPOINT_RATE | 230020 | 11232 | 11233 => ErrorKind::RateLimited(BRIEF_PAUSE),
        99991403 => ErrorKind::QuotaExhausted,
        10003 | 10014 | 10015 | 1000040345 => ErrorKind::Credentials,
        1000040351 => ErrorKind::WrongDomain,
        99991662 | 99991673 | 230006 | 99991401 => ErrorKind::AppDisabled,
        1000040350 => ErrorKind::TooManyConnections,
        99991672 | 230027 => ErrorKind::ScopeMissing,
        230002 | 232009 | 230013 | 230018 | 230035 | 230053 => ErrorKind::ChatGone,
        230011 | 230110 | 231003 | 230050 | 230019 => ErrorKind::TargetGone,
        230071 | 230072 => ErrorKind::NoThread,
        1 | 1000040343 | 230049 | 300120 => ErrorKind::Transient,
        // The caller sees this only when a new token was refused too, and a later one may pass.
        _ if refuses_token(code) => ErrorKind::Transient,
        230022 | 230028 | 11312 => ErrorKind::Audit,
        200850 | 300309 => ErrorKind::StreamingClosed,
        200810 => ErrorKind::ClickInProgress,
        300317 | 200770 => ErrorKind::StaleSequence,
        230025 | 200860 | 300305 => ErrorKind::TooLarge,
        200740 | 200750 | 300311 | 230031 => ErrorKind::CardGone,
        300313..=300315 | 300121 => ErrorKind::ElementFailed,
        11310 if message.contains("table number over limit") => ErrorKind::TooManyTables,
        11310 if message.contains("element exceeds the limit") => ErrorKind::TooLarge,
        11310 if message.contains("card action is lock") => ErrorKind::ClickInProgress,
        230099 | 11310 => ErrorKind::CardRefused,
        200570 | 100290 => ErrorKind::BadReference,
        200621 | 200861 | 200220 | 300301..=300303 | 230001 | 10002 | 99992402 => ErrorKind::BadRequest,
        234006 | 234010 | 234011 | 234039 => ErrorKind::UploadRefused,
        234037 | 234038 | 234043 => ErrorKind::DownloadRefused,
        _ => return None,
    })
}
