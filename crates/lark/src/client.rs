//! The way of every REST call: quota, token, rate budget, request, and one retry with a new token.

use std::{
    fmt::Write,
    sync::{Arc, OnceLock},
    time::Duration,
};

use reqwest::{Method, RequestBuilder, Response};
use secrecy::ExposeSecret;
use serde_json::Value;

use crate::{
    Credentials, Error, ErrorKind, OpenId,
    budget::{Budget, Key},
    error::ENDPOINT_RATE,
    http::{self, Http},
    ids,
    quota::Quota,
    token::Tokens,
};

/// One app's access to Lark. Clones share the token, the connections and the rate budget.
#[derive(Clone)]
pub struct Client(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub credentials: Credentials,
    pub http: Http,
    pub budget: Budget,
    pub bot_id: OnceLock<OpenId>,
    tokens: Tokens,
    quota: Quota,
    on_metered_call: Box<dyn Fn() + Send + Sync>,
}

pub(crate) struct Call<'a> {
    /// Names the endpoint, for errors and for the rate budget.
    step: &'static str,
    method: Method,
    /// The path below `/open-apis`, with `:` in the place of each id.
    path: &'static str,
    ids: &'a [&'a str],
    subject: Option<Key>,
    metered: bool,
    patience: Duration,
}

impl<'a> Call<'a> {
    pub fn new(step: &'static str, method: Method, path: &'static str, ids: &'a [&'a str]) -> Self {
        Self { step, method, path, ids, subject: None, metered: true, patience: http::PATIENCE }
    }

    pub fn limited_by(self, subject: Key) -> Self {
        Self { subject: Some(subject), ..self }
    }

    pub fn unmetered(self) -> Self {
        Self { metered: false, ..self }
    }

    pub fn waiting(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    fn url(&self, base: &str) -> Result<String, Error> {
        // A URL parser resolves these however they are encoded, and the call would reach another endpoint.
        if let Some(id) = self.ids.iter().find(|id| matches!(**id, "" | "." | "..")) {
            return Err(Error::new(ErrorKind::BadRequest, self.step, format!("{id:?} is not an id")));
        }
        let mut url = format!("{base}/open-apis/");
        let mut ids = self.ids.iter();
        for piece in self.path.split(':') {
            let _ = write!(url, "{piece}{}", ids::escape(ids.next().unwrap_or(&"")));
        }
        Ok(url)
    }
}

impl Client {
    /// Does no I/O. `on_metered_call` fires for each successful call that counts against the monthly quota.
    pub fn new(credentials: Credentials, on_metered_call: impl Fn() + Send + Sync + 'static) -> Result<Self, Error> {
        if credentials.app_id.is_empty() || credentials.secret.expose_secret().is_empty() {
            return Err(Error::new(ErrorKind::Credentials, "use the app", "its id or its secret is empty"));
        }
        Ok(Self(Arc::new(Shared {
            credentials,
            http: Http::default(),
            budget: Budget::new(),
            bot_id: OnceLock::new(),
            tokens: Tokens::default(),
            quota: Quota::default(),
            on_metered_call: Box::new(on_metered_call),
        })))
    }

    /// Holds a valid token, so that no call waits for one. Never ends.
    pub async fn keep_token_fresh(&self) {
        self.0.tokens.keep_fresh(&self.0.http, &self.0.credentials).await;
    }

    /// Waits for a share of the budget for disposable card writes. Render the newest state after it, not before.
    pub async fn progress_turn(&self) {
        self.0.budget.progress_turn().await;
    }

    /// While this holds, metered calls fail at once, except for a probe every ten minutes.
    pub fn quota_exhausted(&self) -> bool {
        self.0.quota.is_exhausted()
    }

    /// Wakes when [`Self::quota_exhausted`] changes.
    pub fn quota_changes(&self) -> tokio::sync::watch::Receiver<()> {
        self.0.quota.changes.subscribe()
    }

    /// Makes a call whose reply is JSON, and returns the whole reply.
    pub(crate) async fn call(
        &self,
        call: Call<'_>,
        fill: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Value, Error> {
        let step = call.step;
        self.call_reading(call, fill, |response| http::reply(step, response)).await
    }

    pub(crate) async fn call_reading<T, F: Future<Output = Result<T, Error>>>(
        &self,
        call: Call<'_>,
        fill: impl Fn(RequestBuilder) -> RequestBuilder,
        read: impl Fn(Response) -> F,
    ) -> Result<T, Error> {
        let Shared { credentials, http, budget, tokens, quota, .. } = &*self.0;
        let url = call.url(credentials.domain.api())?;
        if call.metered && !quota.admit() {
            return Err(Error::new(ErrorKind::QuotaExhausted, call.step, "the monthly quota of API calls is used up"));
        }
        let mut retried = false;
        loop {
            // The token comes first: calls that took their turns and then waited for it would leave in a burst.
            let token = tokens.get(http, credentials).await?;
            let arrival = budget.turn(call.step, call.subject.as_ref()).await;
            let secret = token.secret.expose_secret();
            let request = fill(http.client().await?.request(call.method.clone(), &url).bearer_auth(secret));
            let response = http::send(call.step, request, call.patience).await?;
            arrival.answered();
            let result = read(response).await.map_err(|error| error.hiding(secret));
            if result.as_ref().is_err_and(Error::is_token_refusal) {
                tokens.discard(&token);
                if !std::mem::replace(&mut retried, true) {
                    continue;
                }
            }
            self.account_for(&call, result.as_ref().err());
            return result;
        }
    }

    fn account_for(&self, call: &Call<'_>, failure: Option<&Error>) {
        match failure.map(|error| (error.kind, error.code)) {
            None if call.metered => {
                self.0.quota.set_exhausted(false);
                (self.0.on_metered_call)();
            }
            Some((ErrorKind::QuotaExhausted, _)) => self.0.quota.set_exhausted(true),
            Some((ErrorKind::RateLimited(pause), Some(ENDPOINT_RATE))) => self.0.budget.pause(call.step, pause),
            _ => {}
        }
    }
}
