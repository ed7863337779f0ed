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
    let settings = core.settings.snapshot();
    let credentials = |domain| Credentials { app_id: app_id.into(), secret: secret.into(), domain };
    let ask = |domain| async { Client::new(credentials(domain), || {})?.check_link().await };
    let found = find_brand(super::domain(&settings.values)?, settings.fixed.contains_key("domain"), ask).await;
    let domain = found.map_err(|error| match error.kind {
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
    super::adopt(core, credentials(domain), None).await
}

async fn find_brand<F>(first: Domain, fixed: bool, ask: impl Fn(Domain) -> F) -> Result<Domain, lark::Error>
where
    F: Future<Output = Result<(), lark::Error>>,
{
    let other = match first {
        Domain::Feishu if !fixed => Some(Domain::Lark),
        Domain::Lark if !fixed => Some(Domain::Feishu),
        _ => None,
    };
    match (ask(first.clone()).await, other) {
        (Err(error), Some(other)) if error.kind == ErrorKind::WrongDomain => ask(other.clone()).await.map(|()| other),
        (answer, _) => answer.map(|()| first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_app_of_the_other_brand_is_found_unless_the_domain_is_fixed() {
        let refusal = lark::Error::new(ErrorKind::WrongDomain, "connect", "wrong domain");
        let on_lark = |domain| std::future::ready(if domain == Domain::Lark { Ok(()) } else { Err(refusal.clone()) });
        assert_eq!(find_brand(Domain::Feishu, false, on_lark).await, Ok(Domain::Lark));
        assert_eq!(find_brand(Domain::Feishu, true, on_lark).await, Err(refusal.clone()));
        assert_eq!(find_brand(Domain::Custom("http://a".into()), false, on_lark).await, Err(refusal.clone()));
    }
}
