use std::collections::HashMap;

use axum::{Json, http::StatusCode};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use lark::{ExposeSecret, Registration, RegistrationError, Request};
use serde_json::{Value, json};

use crate::server::Server;

pub const PATH: &str = "/oauth/v1/app/registration";

pub fn begun(expires_in: u32) -> Json<Value> {
    let page = "https://example.com/scan?user_code=1";
    Json(json!({ "device_code": "device", "verification_uri_complete": page, "interval": 0, "expires_in": expires_in }))
}

async fn begin(server: &Server, request: Request, expires_in: u32) -> Registration {
    server.script(PATH, begun(expires_in));
    let domain = server.base().parse().unwrap();
    tokio::spawn(async move { Registration::begin(&domain, request).await }).await.unwrap().unwrap()
}

fn oauth(error: &str) -> (StatusCode, Json<Value>) {
    (StatusCode::BAD_REQUEST, Json(json!({ "error": error })))
}

#[tokio::test]
async fn the_code_carries_what_the_app_needs() {
    let request = Request {
        name: "Agent".into(),
        scopes: vec!["a".into()],
        events: vec!["b".into()],
        callbacks: vec!["c".into()],
        existing_app: Some("cli_old".into()),
    };
    let url: reqwest::Url = begin(&Server::start().await, request, 600).await.url().parse().unwrap();
    let query: HashMap<_, _> = url.query_pairs().collect();
    assert!(query["user_code"] == "1" && query["clientID"] == "cli_old" && !query.contains_key("createOnly"));
    let gzip = URL_SAFE_NO_PAD.decode(&*query["addons"]).unwrap();
    let addons: Value = serde_json::from_reader(flate2::read::GzDecoder::new(&gzip[..])).unwrap();
    let expected = json!({ "scopes": { "tenant": ["a"] }, "events": { "items": { "tenant": ["b"] } }, "callbacks": { "items": ["c"] } });
    assert_eq!(addons, expected);
}

#[tokio::test]
async fn polling_outlasts_a_hiccup_and_asks_again_for_a_lark_tenant() {
    let server = Server::start().await;
    let registration = begin(&server, Request::default(), 600).await;
    let user = json!({ "open_id": "ou_owner", "tenant_brand": "lark" });
    server.script(PATH, oauth("authorization_pending"));
    server.script(PATH, StatusCode::BAD_GATEWAY);
    for secret in ["from the wrong host", "right"] {
        server.script(PATH, Json(json!({ "client_id": "cli_new", "client_secret": secret, "user_info": user })));
    }
    let registered = tokio::spawn(async move { registration.wait().await }).await.unwrap().unwrap();
    assert_eq!((registered.credentials.secret.expose_secret(), registered.owner), ("right", Some("ou_owner".into())));
    assert_eq!(server.last().body, "action=poll&device_code=device");
}

#[tokio::test]
async fn it_ends_when_declined_or_out_of_time() {
    let server = Server::start().await;
    let registration = begin(&server, Request::default(), 600).await;
    for (error, expected) in [
        ("access_denied", "the request was declined"),
        ("expired_token", "the QR code expired"),
        ("invalid_grant", "could not finish the registration: invalid_grant"),
    ] {
        server.script(PATH, oauth(error));
        assert_eq!(registration.wait().await.unwrap_err().to_string(), expected);
    }
    assert_eq!(begin(&server, Request::default(), 0).await.wait().await.unwrap_err(), RegistrationError::Expired);
}
