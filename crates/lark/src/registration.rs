//! Makes an app, or adds scopes to one, by having someone scan a QR code.

use std::{io::Write, time::Duration};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use flate2::{Compression, write::GzEncoder};
use reqwest::Url;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout_at};

use crate::{
    Credentials, Domain, Error, ErrorKind, OpenId,
    http::{self, Http},
    json::Lenient,
};

const BEGIN: &str = "begin the registration";
const POLL: &str = "finish the registration";
const SLOW_DOWN: Duration = Duration::from_secs(5);
const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The name that is suggested for a new app. Lark expands `{user}`.
    pub name: String,
    pub scopes: Vec<String>,
    pub events: Vec<String>,
    pub callbacks: Vec<String>,
    /// The id of an app to add all this to, instead of making one.
    pub existing_app: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Registered {
    pub credentials: Credentials,
    /// Whoever scanned the code.
    pub owner: Option<OpenId>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RegistrationError {
    #[error("the QR code expired")]
    Expired,
    #[error("the request was declined")]
    Denied,
    #[error(transparent)]
    Failed(#[from] Error),
}

pub struct Registration {
    http: Http,
    domain: Domain,
    device_code: SecretString,
    url: String,
    interval: Duration,
    expires: Instant,
}

impl Registration {
    pub async fn begin(domain: &Domain, request: Request) -> Result<Self, Error> {
        // Both brands begin at Feishu. The scan tells which one the person uses.
        let domain = if *domain == Domain::Lark { Domain::Feishu } else { domain.clone() };
        let http = Http::default();
        let form = [
            ("action", "begin"),
            ("archetype", "PersonalAgent"),
            ("auth_method", "client_secret"),
            ("request_user_info", "open_id"),
        ];
        let reply = post(&http, BEGIN, &domain, &form).await?;
        let page = Url::parse(reply["verification_uri_complete"].text()).ok();
        let page = page.filter(|url| matches!(url.scheme(), "http" | "https"));
        let (Some(page), Some(device_code)) = (page, reply["device_code"].filled()) else {
            return Err(refusal(BEGIN, &reply));
        };
        let seconds = |field: &str, absent| Duration::from_secs(reply[field].integer::<u32>().unwrap_or(absent).into());
        Ok(Self {
            url: request.fill(page).map_err(|error| Error::new(ErrorKind::BadRequest, BEGIN, error.to_string()))?,
            interval: seconds("interval", 5).max(SHORTEST_INTERVAL),
            expires: Instant::now() + seconds("expires_in", 600),
            http,
            domain,
            device_code,
        })
    }

    /// What the QR code holds. Whoever opens it becomes the owner.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The time that is left.
    pub fn expires_in(&self) -> Duration {
        self.expires.saturating_duration_since(Instant::now())
    }

    pub async fn wait(&self) -> Result<Registered, RegistrationError> {
        let form = [("action", "poll"), ("device_code", self.device_code.expose_secret())];
        let ask = |domain: Domain| async move { post(&self.http, POLL, &domain, &form).await };
        timeout_at(self.expires, self.poll(ask)).await.unwrap_or(Err(RegistrationError::Expired))
    }

    async fn poll<F>(&self, ask: impl Fn(Domain) -> F) -> Result<Registered, RegistrationError>
    where
        F: Future<Output = Result<Value, Error>>,
    {
        let (mut domain, mut interval) = (self.domain.clone(), self.interval);
        let mut on_lark = false;
        loop {
            let reply = match ask(domain.clone()).await {
                Ok(reply) => reply,
                // The person may be halfway through the form, so a hiccup must not void their code.
                Err(Error { kind: ErrorKind::Transient | ErrorKind::RateLimited(_), .. }) => Value::Null,
                Err(error) => return Err(error.into()),
            };
            // Only Lark's own host gives out the secret of a Lark app.
            if reply["user_info"]["tenant_brand"] == "lark" && !on_lark {
                on_lark = true;
                if domain == Domain::Feishu {
                    domain = Domain::Lark;
                }
                continue;
            }
            if let (Some(app_id), Some(secret)) = (reply["client_id"].filled(), reply["client_secret"].filled()) {
                let owner = reply["user_info"]["open_id"].filled();
                return Ok(Registered { credentials: Credentials { app_id, secret, domain }, owner });
            }
            match reply["error"].text() {
                "" | "authorization_pending" => {}
                "slow_down" => interval += SLOW_DOWN,
                "access_denied" => return Err(RegistrationError::Denied),
                "expired_token" => return Err(RegistrationError::Expired),
                _ => return Err(refusal(POLL, &reply).hiding(self.device_code.expose_secret()).into()),
            }
            sleep(interval).await;
        }
    }
}

impl Request {
    fn fill(&self, mut page: Url) -> std::io::Result<String> {
        // Lark silently ignores all of it if any key is unknown.
        let addons = json!({
            "scopes": { "tenant": self.scopes },
            "events": { "items": { "tenant": self.events } },
            "callbacks": { "items": self.callbacks },
        });
        let mut gzip = GzEncoder::new(Vec::new(), Compression::best());
        gzip.write_all(addons.to_string().as_bytes())?;
        page.query_pairs_mut()
            .extend_pairs([("from", "sdk"), ("source", "node-sdk/dsh-lark-rs"), ("tp", "sdk")])
            .append_pair("addons", &URL_SAFE_NO_PAD.encode(gzip.finish()?))
            .extend_pairs(match &self.existing_app {
                Some(app_id) => vec![("clientID", app_id.as_str())],
                // Picking an app that already serves another program would split its events between the two.
                None => vec![("createOnly", "true"), ("name", &self.name)],
            });
        Ok(page.into())
    }
}

/// Returns OAuth errors as replies too: they come with status 400, and some only mean "not yet".
async fn post(http: &Http, step: &'static str, domain: &Domain, form: &[(&str, &str)]) -> Result<Value, Error> {
    let request = http.client().await?.post(format!("{}/oauth/v1/app/registration", domain.accounts())).form(form);
    let mut response = http::send(step, request, http::PATIENCE).await?;
    let reply = http::json(step, &mut response).await?;
    let status = response.status();
    let is_oauth = reply["error"].is_string() && !status.is_server_error() || reply.is_object() && status.is_success();
    if is_oauth { Ok(reply) } else { Err(http::refusal(step, &response, &reply)) }
}

fn refusal(step: &'static str, reply: &Value) -> Error {
    let reason = ["error_description", "error", "msg"].iter().find_map(|field| reply[field].filled());
    Error::new(ErrorKind::BadRequest, step, reason.unwrap_or("the reply holds no code to scan"))
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_lark_tenant_is_asked_for_at_larks_host_at_once_and_from_then_on() {
        let user = json!({ "open_id": "ou_owner", "tenant_brand": "lark" });
        let pending = json!({ "error": "authorization_pending", "user_info": user });
        let done = json!({ "client_id": "cli_new", "client_secret": "secret", "user_info": user });
        let replies = [json!({ "error": "slow_down" }), pending.clone(), pending, done];
        let (began, asked) = (Instant::now(), RefCell::new(Vec::new()));
        let registration = Registration {
            http: Http::default(),
            domain: Domain::Feishu,
            device_code: "device".into(),
            url: String::new(),
            interval: Duration::from_secs(2),
            expires: began,
        };
        let ask = |domain: Domain| {
            asked.borrow_mut().push(format!("{domain} at {} s", began.elapsed().as_secs()));
            std::future::ready(Ok(replies[asked.borrow().len() - 1].clone()))
        };
        assert_eq!(registration.poll(ask).await.unwrap().credentials.domain, Domain::Lark);
        assert_eq!(asked.take(), ["feishu at 0 s", "feishu at 7 s", "lark at 7 s", "lark at 14 s"]);
    }
}
