//! Which requests get in. dsh leaves a plugin's routes unguarded, so this is the rule of dsh's own settings: only
//! its own page, opened under a loopback name. Any other name could be a web site's that resolves to this machine.

use std::net::Ipv4Addr;

use cards::text;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Response, stream::Reader, topics};

const PREFIX: &str = "/.dsh-lark-rs/";
pub const MAX_BODY_BYTES: usize = 256 * 1024;

#[derive(Default, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, rename = "PageRequestHead", optional_fields)]
pub struct Head {
    method: Option<String>,
    url: Option<String>,
    host: Option<String>,
    origin: Option<String>,
    fetch_site: Option<String>,
    content_type: Option<String>,
    last_event_id: Option<String>,
    /// The status with which dsh's own login turns the request away.
    rejection: Option<u16>,
}

#[derive(Debug, PartialEq, Serialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[ts(export, rename = "PageAdmission")]
pub enum Admission {
    Refused { response: Response },
    Call { name: String, max_bytes: usize },
    Events { reader: Reader },
}

pub fn admit(head: &Head) -> Admission {
    let refused = |status, why| Admission::Refused { response: Response::refusal(status, why) };
    if !is_from_dshs_page(head) {
        return refused(
            403,
            text!("Open dsh at localhost to use this page.", "请通过 localhost 打开 dsh 后再使用此页面。"),
        );
    }
    if let Some(status) = head.rejection {
        return refused(status, text!("Log in to dsh again.", "请重新登录 dsh。"));
    }
    let url = head.url.as_deref().unwrap_or_default();
    let (path, query) = url.split_once('?').unwrap_or((url, ""));
    let media_type = head.content_type.as_deref().and_then(|it| it.split(';').next()).unwrap_or_default();
    match (head.method.as_deref(), path.strip_prefix(PREFIX)) {
        (Some("GET"), Some("events")) => {
            let wanted = query.strip_prefix("topics=");
            let is_wanted = |name: &&str| wanted.is_none_or(|wanted| wanted.split(',').any(|it| it == *name));
            let topics = topics::ALL.iter().map(|topic| topic.name).filter(is_wanted).map(String::from).collect();
            let after = head.last_event_id.as_deref().and_then(|id| id.parse().ok()).unwrap_or(0);
            Admission::Events { reader: Reader { topics, after, unsent_bytes: 0 } }
        }
        (Some("POST"), Some(name)) if media_type.trim().eq_ignore_ascii_case("application/json") => {
            Admission::Call { name: name.into(), max_bytes: MAX_BODY_BYTES }
        }
        (Some("POST"), Some(_)) => {
            refused(415, text!("The body must be application/json.", "请求体必须是 application/json。"))
        }
        _ => Admission::Refused { response: no_such_route() },
    }
}

pub fn no_such_route() -> Response {
    Response::refusal(404, text!("There is no such route.", "没有此路由。"))
}

fn is_from_dshs_page(head: &Head) -> bool {
    let Some(host) = head.host.as_deref() else { return false };
    let is_own = |origin: &str| origin.split_once("://").is_some_and(|(_, from)| from.eq_ignore_ascii_case(host));
    is_loopback(host)
        && head.origin.as_deref().is_none_or(is_own)
        && head.fetch_site.as_deref().is_none_or(|site| ["same-origin", "none"].contains(&site))
}

fn is_loopback(host: &str) -> bool {
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    name.eq_ignore_ascii_case("localhost") || name == "[::1]" || name.parse().is_ok_and(|ip: Ipv4Addr| ip.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn status(host: &str, change: impl FnOnce(&mut Head)) -> u16 {
        let (method, url) = (Some("GET".into()), Some("/.dsh-lark-rs/events".into()));
        let mut head = Head { method, url, host: Some(host.into()), ..Head::default() };
        change(&mut head);
        if let Admission::Refused { response } = admit(&head) { response.status } else { 200 }
    }

    #[test]
    fn only_a_loopback_name_is_served() {
        for host in ["localhost", "LOCALHOST:3080", "127.0.0.1:3080", "127.8.0.1", "[::1]", "[::1]:3080"] {
            assert_eq!(status(host, |_| {}), 200, "{host}");
        }
        for host in ["", "localhost.example", "127.0.0.1.example:80", "localhost:80@site.example", "0.0.0.0", "[::2]"] {
            assert_eq!(status(host, |_| {}), 403, "{host}");
        }
        assert_eq!(status("localhost", |head| head.host = None), 403);
    }

    #[test]
    fn another_port_of_this_machine_is_foreign_too() {
        for (origin, expected) in [("http://localhost:3080", 200), ("http://localhost:3081", 403), ("null", 403)] {
            assert_eq!(status("localhost:3080", |head| head.origin = Some(origin.into())), expected);
        }
        assert_eq!(status("localhost", |head| head.fetch_site = Some("same-site".into())), 403);
    }

    #[test]
    fn dshs_login_applies_after_our_own_rule() {
        assert_eq!(
            ["localhost", "site.example"].map(|host| status(host, |head| head.rejection = Some(401))),
            [401, 403]
        );
    }
}
