//! Making the app by a QR code. The tenant has one app, so a scan sets that app's rights and owner.

use std::collections::HashMap;

use axum::{Json, extract::Query, http::StatusCode, response::IntoResponse};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    config::{CARD_CALLBACK, Config, EVENTS, SCOPES},
    refusal::Outcome,
    rest::{Reply, Request},
    world::{APP_ID, APP_SECRET, Feishu, OWNER, World, new_id, now},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    #[default]
    Approve,
    Deny,
    Expire,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scan {
    /// What the QR code holds.
    pub url: String,
    pub verdict: Verdict,
    pub from: Option<String>,
    /// The person's tenant is on Lark, so the first poll after the scan only says that.
    pub lark: bool,
    /// The result does not say who scanned.
    pub anonymous: bool,
}

pub struct Registration {
    device_code: String,
    user_code: String,
    polled_at: f64,
    scan: Option<Scan>,
    told_brand: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Addons {
    preset: Option<bool>,
    scopes: ByToken,
    events: Items<ByToken>,
    callbacks: Items<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ByToken {
    tenant: Vec<String>,
    user: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Items<T: Default> {
    items: T,
}

fn error(name: &str) -> Reply {
    let body = Json(json!({ "error": name, "error_description": name.replace('_', " ") }));
    Reply::Raw((StatusCode::BAD_REQUEST, body).into_response())
}

#[expect(clippy::unnecessary_wraps, reason = "the signature of every handler")]
pub fn serve(world: &mut World, request: &Request) -> Outcome<Reply> {
    let personal =
        request.optional("archetype") == "PersonalAgent" && request.optional("auth_method") == "client_secret";
    Ok(match request.optional("action") {
        "begin" if personal => begin(world),
        "poll" => poll(world, request.optional("device_code")),
        _ => error("invalid_request"),
    })
}

fn begin(world: &mut World) -> Reply {
    let (device_code, user_code) = (new_id(""), format!("{:08X}", fastrand::u32(..)));
    let reply = json!({
        "device_code": device_code,
        "user_code": user_code,
        "verification_uri_complete": format!("{}/phone?user_code={user_code}", world.url),
        "interval": world.config.registration_poll_seconds,
        "expires_in": 600,
    });
    world.registrations.push(Registration { device_code, user_code, polled_at: 0.0, scan: None, told_brand: false });
    Reply::Flat(reply)
}

fn poll(world: &mut World, code: &str) -> Reply {
    let Some(registration) = world.registrations.iter_mut().find(|it| it.device_code == code) else {
        return error("invalid_grant");
    };
    let waited = now() - std::mem::replace(&mut registration.polled_at, now());
    let Some(scan) = &registration.scan else {
        let hasty = waited < f64::from(world.config.registration_poll_seconds) * 500.0;
        return error(if hasty { "slow_down" } else { "authorization_pending" });
    };
    let mut user = json!({ "tenant_brand": if scan.lark { "lark" } else { "feishu" } });
    if !scan.anonymous {
        user["open_id"] = scan.from.as_deref().unwrap_or(OWNER).into();
    }
    match scan.verdict {
        Verdict::Deny => error("access_denied"),
        Verdict::Expire => error("expired_token"),
        Verdict::Approve if scan.lark && !registration.told_brand => {
            registration.told_brand = true;
            Reply::Flat(json!({ "error": "authorization_pending", "user_info": user }))
        }
        Verdict::Approve => Reply::Flat(json!({ "client_id": APP_ID, "client_secret": APP_SECRET, "user_info": user })),
    }
}

fn decode(addons: &str) -> Option<Addons> {
    let gzipped = URL_SAFE_NO_PAD.decode(addons).ok()?;
    serde_json::from_reader(flate2::read::GzDecoder::new(gzipped.as_slice())).ok()
}

fn grant(config: &mut Config, addons: &Addons, existing_app: bool) {
    if !existing_app {
        // What Feishu's template holds is disputed, so this one holds little.
        let preset =
            |names: &[&str]| names.iter().filter(|_| addons.preset != Some(false)).map(|&it| it.into()).collect();
        config.scopes = preset(&["im:message.p2p_msg:readonly", "im:message:send_as_bot"]);
        config.events = preset(&["im.message.receive_v1"]);
        config.callbacks = Vec::new();
    }
    let lists: [(_, _, &[&str]); 3] = [
        (&mut config.scopes, &addons.scopes.tenant, &SCOPES),
        (&mut config.events, &addons.events.items.tenant, &EVENTS),
        (&mut config.callbacks, &addons.callbacks.items, &[CARD_CALLBACK]),
    ];
    for (granted, asked, known) in lists {
        granted.extend(asked.iter().filter(|name| known.contains(&name.as_str())).cloned());
        granted.sort();
        granted.dedup();
    }
}

impl Feishu {
    /// Plays the phone. Gives the app's rights afterwards, and whether the link's `addons` could be read.
    pub fn scan(&self, scan: &Scan) -> Result<Value, String> {
        let uri = scan.url.parse().map_err(|_| format!("not a URL: {}", scan.url))?;
        let query: HashMap<String, String> = Query::try_from_uri(&uri).map_err(|error| error.to_string())?.0;
        let addons = query.get("addons").and_then(|addons| decode(addons));
        let addons_valid = addons.is_some();
        self.change(|world| {
            let registration = world.registrations.iter_mut().find(|it| query.get("user_code") == Some(&it.user_code));
            registration.filter(|it| it.scan.is_none()).ok_or("this code is unknown or used")?.scan =
                Some(scan.clone());
            if scan.verdict == Verdict::Approve {
                let existing_app =
                    query.get("clientID").is_some_and(|id| id == APP_ID) && !query.contains_key("createOnly");
                grant(&mut world.config, &addons.unwrap_or_default(), existing_app);
                if !existing_app {
                    let owner = scan.from.as_deref().unwrap_or(OWNER);
                    world.meet(owner);
                    world.config.owner = Some(owner.into());
                }
            }
            let Config { scopes, events, callbacks, .. } = &world.config;
            Ok(json!({ "addonsValid": addons_valid, "scopes": scopes, "events": events, "callbacks": callbacks }))
        })
    }
}
