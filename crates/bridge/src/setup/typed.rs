//! An existing app, by its id and secret.

use std::sync::Arc;

use cards::text;
use lark::{Client, Credentials, Domain, ErrorKind};
use serde::Deserialize;
use ts_rs::TS;

use crate::{core::Core, health::remedy, settings::Problem};

const LONGEST: usize = 256;

#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export)]
pub struct TypedApp {
    pub app_id: String,
    pub secret: String,
}

/// Saves nothing unless Lark accepts the pair. A problem's field is `appId`, `secret` or none.
pub async fn use_app(core: &Arc<Core>, typed: TypedApp) -> Result<(), Problem> {
    super::may_replace_app(core)?;
    let (app_id, secret) = (typed.app_id.trim(), typed.secret.trim());
    let plausible = |value: &str| (1..=LONGEST).contains(&value.len()) && value.bytes().all(|b| b.is_ascii_graphic());
    if !(plausible(app_id) && app_id.starts_with("cli_")) {
        return Err(Problem::at(
            "appId",
            text!("must be the App ID, which starts with cli_", "必须是以 cli_ 开头的 App ID"),
        ));
    }
    if !plausible(secret) {
        return Err(Problem::at("secret", text!("must be the App Secret", "必须是应用的 App Secret")));
    }
    let domain = super::domain(&core.settings.get())?;
    let found = accepted(Credentials { app_id: app_id.into(), secret: secret.into(), domain }).await;
    let credentials = found.map_err(|error| match error.kind {
        ErrorKind::Credentials => Problem::at(
            "secret",
            text!(
                "Lark does not accept this id and secret. Copy both again from the developer console.",
                "飞书不接受这组 App ID 和 App Secret。请从开发者后台重新复制。"
            ),
        ),
        _ => {
            text!("The app could not be checked ({error}). {}", "无法验证该应用（{error}）。{}", remedy(&error)).into()
        }
    })?;
    super::adopt(core, credentials, None).await
}

/// The credentials, on the brand that accepts them. It costs no metered call and opens no socket.
pub async fn accepted(credentials: Credentials) -> Result<Credentials, lark::Error> {
    let on = |domain| Credentials { domain, ..credentials.clone() };
    let ask = |domain| async { Client::new(on(domain), || {})?.check_link().await };
    find_brand(credentials.domain.clone(), ask).await.map(on)
}

/// A host may refuse the other brand's app just as it does a wrong secret.
async fn find_brand<F>(first: Domain, ask: impl Fn(Domain) -> F) -> Result<Domain, lark::Error>
where
    F: Future<Output = Result<(), lark::Error>>,
{
    let Err(refusal) = ask(first.clone()).await else { return Ok(first) };
    let other = match (first, refusal.kind) {
        (Domain::Feishu, ErrorKind::WrongDomain | ErrorKind::Credentials) => Domain::Lark,
        (Domain::Lark, ErrorKind::WrongDomain | ErrorKind::Credentials) => Domain::Feishu,
        _ => return Err(refusal),
    };
    match ask(other.clone()).await {
        Ok(()) => Ok(other),
        Err(error) if refusal.kind == ErrorKind::WrongDomain => Err(error),
        Err(_) => Err(refusal),
    }
}

#[cfg(test)]
mod tests {
    use ErrorKind::{Credentials, Transient, WrongDomain};

    use super::{Domain, ErrorKind, find_brand};

    #[tokio::test]
    async fn the_other_brand_is_tried_and_the_telling_refusal_is_kept() {
        for (first, on_feishu, on_lark, expected) in [
            (Domain::Feishu, Some(WrongDomain), None, Ok(Domain::Lark)),
            (Domain::Lark, None, Some(Credentials), Ok(Domain::Feishu)),
            (Domain::Feishu, Some(WrongDomain), Some(Credentials), Err(Credentials)),
            (Domain::Feishu, Some(Credentials), Some(Transient), Err(Credentials)),
            (Domain::Feishu, Some(Transient), None, Err(Transient)),
            (Domain::Custom("http://own".into()), Some(WrongDomain), None, Err(WrongDomain)),
        ] {
            let ask = |domain| {
                let refusal = if domain == Domain::Lark { on_lark } else { on_feishu };
                std::future::ready(refusal.map_or(Ok(()), |kind| Err(lark::Error::new(kind, "connect", ""))))
            };
            assert_eq!(find_brand(first, ask).await.map_err(|error| error.kind), expected);
        }
    }
}
