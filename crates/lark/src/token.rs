//! The tenant access token: fetched once for all who wait, and renewed before it runs out.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use tokio::time::{Instant, sleep, sleep_until};

use crate::{
    Credentials, Error, ErrorKind,
    http::{self, Http},
    json::Lenient,
};

const STEP: &str = "get an access token";
const MAX_LIFE_SECS: u64 = 7200;
/// Lark hands out a new token only once the old one has under 30 minutes left.
const RENEW_AHEAD: Duration = Duration::from_mins(10);
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_mins(2);

pub(crate) struct Token {
    pub secret: SecretString,
    renew_at: Instant,
    usable_until: Instant,
}

#[derive(Default)]
pub(crate) struct Tokens {
    current: Mutex<Option<Arc<Token>>>,
    /// Held during a fetch. It keeps the last failure and its time for those who waited on that fetch.
    flight: tokio::sync::Mutex<Option<(Instant, Error)>>,
}

impl Tokens {
    pub async fn get(&self, http: &Http, credentials: &Credentials) -> Result<Arc<Token>, Error> {
        self.good_until(|token| token.usable_until, http, credentials).await
    }

    /// Drops a token that Lark refused, unless another call has already replaced it.
    pub fn discard(&self, refused: &Arc<Token>) {
        self.current.lock().take_if(|current| Arc::ptr_eq(current, refused));
    }

    pub async fn keep_fresh(&self, http: &Http, credentials: &Credentials) {
        let mut retry = FIRST_RETRY;
        loop {
            match self.good_until(|token| token.renew_at, http, credentials).await {
                Ok(token) => {
                    retry = FIRST_RETRY;
                    sleep_until(token.renew_at).await;
                }
                Err(error) => {
                    tracing::debug!(%error, "token renewal failed");
                    sleep(retry).await;
                    retry = (retry * 2).min(LONGEST_RETRY);
                }
            }
        }
    }

    async fn good_until(
        &self,
        deadline: fn(&Token) -> Instant,
        http: &Http,
        credentials: &Credentials,
    ) -> Result<Arc<Token>, Error> {
        let held = || self.current.lock().clone().filter(|token| Instant::now() < deadline(token));
        if let Some(token) = held() {
            return Ok(token);
        }
        let asked = Instant::now();
        let mut failure = self.flight.lock().await;
        if let Some(token) = held() {
            return Ok(token);
        }
        if let Some((_, error)) = failure.as_ref().filter(|(failed, _)| *failed > asked) {
            return Err(error.clone());
        }
        let fetched = fetch(http, credentials).await.map(Arc::new);
        match &fetched {
            Ok(token) => *self.current.lock() = Some(token.clone()),
            Err(error) => *failure = Some((Instant::now(), error.clone())),
        }
        fetched
    }
}

async fn fetch(http: &Http, credentials: &Credentials) -> Result<Token, Error> {
    let secret = credentials.secret.expose_secret();
    let url = format!("{}/open-apis/auth/v3/tenant_access_token/internal", credentials.domain.api());
    let request = http.client().await?.post(url).json(&json!({ "app_id": credentials.app_id, "app_secret": secret }));
    let response = http::send(STEP, request, http::PATIENCE).await?;
    let reply = http::reply(STEP, response).await.map_err(|mut error| {
        // The call that needed the token is not at fault, and must not be given up as malformed.
        if error.kind == ErrorKind::BadRequest {
            error.kind = if error.code.is_some() { ErrorKind::Credentials } else { ErrorKind::Transient };
        }
        error.hiding(secret)
    })?;
    let secret = reply["tenant_access_token"].filled().ok_or_else(|| Error::transient(STEP, "the reply holds none"))?;
    let life = Duration::from_secs(reply["expire"].integer().unwrap_or(MAX_LIFE_SECS).clamp(1, MAX_LIFE_SECS));
    let (expiry, ahead) = (Instant::now() + life, RENEW_AHEAD.min(life / 2));
    Ok(Token { secret, renew_at: expiry - ahead, usable_until: expiry - ahead / 5 })
}
