//! The simulator's limits bite, and its view of a card is a client's.

mod cards;
mod messages;

use reqwest::Method;
use serde_json::{Value, json};
use sim::{APP_ID, APP_SECRET, Config, Sim};

/// A bot that speaks to the simulator in plain JSON.
struct App {
    sim: Sim,
    http: reqwest::Client,
    token: String,
}

impl App {
    /// Rate limits are off unless a test turns them on.
    async fn start(configure: impl FnOnce(&mut Config)) -> Self {
        let mut config = Config { rate_limits: false, ..Config::default() };
        configure(&mut config);
        let sim = Sim::start(0, config).await.unwrap();
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        let mut app = Self { sim, http, token: String::new() };
        let credentials = json!({ "app_id": APP_ID, "app_secret": APP_SECRET });
        let reply = app.call("POST auth/v3/tenant_access_token/internal", credentials).await;
        app.token = reply["tenant_access_token"].as_str().unwrap().into();
        app
    }

    async fn attempt(&self, line: &str, body: Value) -> reqwest::Result<Value> {
        let (method, path) = line.split_once(' ').unwrap();
        let url = format!("{}/open-apis/{path}", self.sim.url());
        let request = self.http.request(method.parse::<Method>().unwrap(), url).bearer_auth(&self.token);
        request.json(&body).send().await?.json().await
    }

    async fn call(&self, line: &str, body: Value) -> Value {
        self.attempt(line, body).await.unwrap()
    }

    async fn send(&self, kind: &str, content: Value) -> Value {
        self.call(SEND, json!({ "receive_id": "oc_owner", "msg_type": kind, "content": content.to_string() })).await
    }
}

const SEND: &str = "POST im/v1/messages?receive_id_type=chat_id";
