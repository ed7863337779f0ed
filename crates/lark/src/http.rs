//! The one HTTP client, so that REST, the socket and registration follow one proxy and TLS rule.

use std::time::Duration;

use bytes::Bytes;
use reqwest::{Certificate, RequestBuilder, Response, redirect::Policy};
use serde_json::Value;
use tokio::{sync::Mutex, time::timeout};

use crate::{Error, ErrorKind, json::Lenient};

/// How long a server may stay silent, before its reply or in the middle of it.
pub(crate) const PATIENCE: Duration = Duration::from_secs(15);
const CONNECT_PATIENCE: Duration = Duration::from_secs(8);
const MAX_REPLY_BYTES: usize = 32 << 20;
const MAX_PAUSE_SECS: u64 = 60;
const SET_UP: &str = "set up TLS";

#[derive(Default)]
pub(crate) struct Http(Mutex<Option<reqwest::Client>>);

impl Http {
    /// Built on first use and off the runtime, because it reads the system's certificates.
    pub async fn client(&self) -> Result<reqwest::Client, Error> {
        let mut slot = self.0.lock().await;
        if let Some(client) = &*slot {
            return Ok(client.clone());
        }
        let built = tokio::task::spawn_blocking(build).await.map_err(|e| Error::transient(SET_UP, e.to_string()))?;
        Ok(slot.insert(built?).clone())
    }

    /// Forgets the pooled connections. Whatever silently killed the socket has killed them too.
    pub async fn reset(&self) {
        *self.0.lock().await = None;
    }
}

fn build() -> Result<reqwest::Client, Error> {
    reqwest::Client::builder()
        .user_agent(concat!("dsh-lark-rs/", env!("CARGO_PKG_VERSION")))
        // The socket's upgrade exists only in HTTP/1.1.
        .http1_only()
        // A redirect would carry the app secret in a request's body to another host.
        .redirect(Policy::none())
        .tcp_nodelay(true)
        .connect_timeout(CONNECT_PATIENCE)
        .tls_certs_merge(extra_roots())
        .build()
        .map_err(|error| Error::network(SET_UP, error))
}

/// The roots that Node trusts in addition. As in Node, an unreadable file is only a warning.
fn extra_roots() -> Vec<Certificate> {
    let Some(path) = std::env::var_os("NODE_EXTRA_CA_CERTS").filter(|path| !path.is_empty()) else {
        return Vec::new();
    };
    let read = || Ok::<_, Box<dyn std::error::Error>>(Certificate::from_pem_bundle(&std::fs::read(path)?)?);
    read().inspect_err(|error| tracing::warn!(%error, "ignoring NODE_EXTRA_CA_CERTS")).unwrap_or_default()
}

async fn within<T>(
    step: &'static str,
    patience: Duration,
    work: impl Future<Output = reqwest::Result<T>>,
) -> Result<T, Error> {
    match timeout(patience, work).await {
        Ok(result) => result.map_err(|error| Error::network(step, error)),
        Err(_) => Err(Error::transient(step, format!("no reply within {patience:?}"))),
    }
}

pub(crate) async fn send(step: &'static str, request: RequestBuilder, patience: Duration) -> Result<Response, Error> {
    within(step, patience, request.send()).await
}

pub(crate) async fn chunk(step: &'static str, response: &mut Response) -> Result<Option<Bytes>, Error> {
    within(step, PATIENCE, response.chunk()).await
}

pub(crate) fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// The body, or null when it is not JSON.
pub(crate) async fn json(step: &'static str, response: &mut Response) -> Result<Value, Error> {
    let mut body = Vec::new();
    while let Some(bytes) = chunk(step, response).await? {
        if body.len() + bytes.len() > MAX_REPLY_BYTES {
            return Err(Error::new(ErrorKind::TooLarge, step, format!("the reply is over {MAX_REPLY_BYTES} bytes")));
        }
        body.extend_from_slice(&bytes);
    }
    Ok(serde_json::from_slice(&body).unwrap_or_default())
}

/// Reads a `{code, msg, …}` reply. The code decides, since failures also come with status 200.
pub(crate) async fn reply(step: &'static str, mut response: Response) -> Result<Value, Error> {
    let body = json(step, &mut response).await?;
    if body["code"] == 0 { Ok(body) } else { Err(refusal(step, &response, &body)) }
}

pub(crate) fn refusal(step: &'static str, response: &Response, body: &Value) -> Error {
    let mut error = Error::refusal(step, response.status().as_u16(), body["code"].integer(), body["msg"].text());
    error.log_id = header(response, "x-tt-logid").map(str::to_owned);
    if let ErrorKind::RateLimited(pause) = &mut error.kind
        && let Some(seconds) = header(response, "x-ogw-ratelimit-reset").and_then(|value| value.parse::<u64>().ok())
    {
        *pause = Duration::from_secs(seconds.clamp(1, MAX_PAUSE_SECS));
    }
    error
}
