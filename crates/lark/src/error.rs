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
        let causes: Vec<_> = std::iter::successors(Some::<&dyn std::error::Error>(&error), |cause| cause.source())
            .map(ToString::to_string)
            .collect();
        // "Connection refused" alone would send people to look at Lark when their proxy is down.
        let origin = if causes.iter().any(|cause| cause.starts_with("tunnel error")) { "proxy: " } else { "" };
        Self::transient(step, format!("{origin}{}", causes.last().map_or("", String::as_str)))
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
        // Only the message that we reply to is wrong, so the chat may still take ours.
        230001 if message.contains("message_id") => ErrorKind::TargetGone,
        230071 | 230072 => ErrorKind::NoThread,
        1 | 1000040343 | 230049 | 300120 | 1069301 | 1069399 => ErrorKind::Transient,
        // The caller sees this only when a new token was refused too, and a later one may pass.
        _ if refuses_token(code) => ErrorKind::Transient,
        230022 | 230028 | 11312 | 1069306 => ErrorKind::Audit,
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

#[cfg(test)]
mod tests {
    use super::{ErrorKind::*, *};

    #[test]
    fn the_inner_code_decides_when_one_is_wrapped() {
        for (code, message, kind) in [
            (230_099, "ext=ErrCode: 11310; ErrMsg: card table number over limit;", TooManyTables),
            (230_099, "ext=ErrCode: 11310; ErrMsg: element exceeds the limit;", TooLarge),
            (230_099, "ext=ErrCode: 11310; ErrMsg: card action is lock", ClickInProgress),
            (230_099, "ext=ErrCode: 11310; ErrMsg: something new", CardRefused),
            (230_099, "ErrCode: 200570; ErrMsg: invalid image key", BadReference),
            (230_099, "ErrCode: 100290", BadReference),
            (230_099, "ErrCode: 11312", Audit),
            (230_099, "ErrCode: 200800", CardRefused),
            (230_099, "ErrCode: 200621; element 1 of block_200860", CardRefused),
            (300_315, "failed to add, code: 300305", TooLarge),
            (300_313, "no such element", ElementFailed),
            (230_001, "bad field 200860", BadRequest),
        ] {
            assert_eq!(Error::refusal("act", 400, Some(code), message).kind, kind, "{message}");
        }
    }

    #[test]
    fn the_status_decides_only_when_the_code_says_nothing() {
        for (status, code, kind) in [
            (429, Some(99_991_403), QuotaExhausted),
            (400, Some(230_020), RateLimited(BRIEF_PAUSE)),
            (500, Some(230_002), ChatGone),
            (429, None, RateLimited(BRIEF_PAUSE)),
            (503, Some(7), Transient),
            (200, Some(7), BadRequest),
            (404, None, BadRequest),
            (413, None, TooLarge),
            (407, None, Transient),
            (200, None, Transient),
        ] {
            assert_eq!(Error::refusal("act", status, code, "").kind, kind, "{status} {code:?}");
        }
    }
}
