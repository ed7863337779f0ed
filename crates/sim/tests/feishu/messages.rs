use futures_util::future::join_all;
use serde_json::{Value, json};
use sim::{Effect, Fault, Say};

use crate::{App, SEND};

fn hello(uuid: &str) -> Value {
    json!({ "receive_id": "oc_owner", "msg_type": "text", "content": r#"{"text":"hello"}"#, "uuid": uuid })
}

#[tokio::test]
async fn rates_are_limited_by_chat_card_and_endpoint() {
    let app = App::start(|config| config.rate_limits = true).await;
    // Calls count against a rate whether or not they then succeed.
    let cases = [(SEND, 5, 230_020), ("PUT cardkit/v1/cards/7", 10, 99_991_400), ("GET bot/v3/info", 50, 99_991_400)];
    for (line, rate, code) in cases {
        let start = app.sim.calls(0).len();
        join_all((0..rate * 2).map(|_| app.call(line, hello("")))).await;
        let calls = app.sim.calls(start);
        let admitted: Vec<f64> = calls.iter().filter(|call| call.code != Some(code)).map(|call| call.at).collect();
        assert!(admitted.len() >= rate, "{line}");
        assert!(admitted.windows(rate + 1).all(|run| run[rate] - run[0] >= 1000.0), "{line}");
    }
}

#[tokio::test]
async fn the_gateway_checks_audit_quota_scope_and_token() {
    let app = App::start(|config| (config.quota, config.audit) = (Some(1), true)).await;
    assert_eq!(app.send("text", json!({ "text": "dev@example.com" })).await["code"], 230_028);
    assert_eq!(app.call(SEND, hello("")).await["code"], 0, "a refused call is not metered");
    assert_eq!(app.call(SEND, hello("")).await["code"], 99_991_403);
    app.sim.configure(|config| config.scopes.clear());
    assert_eq!(app.call(SEND, hello("")).await["code"], 99_991_672);
    app.sim.expire_tokens();
    assert_eq!(app.call(SEND, hello("")).await["code"], 99_991_663);
}

#[tokio::test]
async fn a_send_whose_response_was_lost_is_not_repeated() {
    let app = App::start(|_| {}).await;
    app.sim.fail(Fault { effect: Effect::Lose, ..Fault::default() });
    assert!(app.attempt(SEND, hello("once")).await.is_err());
    let first = app.sim.messages("oc_owner").remove(0);
    assert_eq!(app.call(SEND, hello("once")).await["data"]["message_id"], first.id);
    assert_eq!(app.sim.messages("oc_owner").len(), 1);
}

#[tokio::test]
async fn faults_strike_only_what_they_match() {
    let app = App::start(|_| {}).await;
    app.sim.fail(Fault { chat: Some("oc_group".into()), times: None, ..Fault::default() });
    app.sim.fail(Fault { body: Some("hello".into()), skip: 1, times: Some(2), code: 230_049, ..Fault::default() });
    for code in [0, 230_049, 230_049, 0] {
        assert_eq!(app.call(SEND, hello("")).await["code"], code);
    }
    app.sim.fail(Fault { effect: Effect::Hang, ..Fault::default() });
    let release = async {
        app.sim.until(|sim| sim.calls(0).into_iter().find(|call| call.code.is_none())).await;
        app.sim.clear_faults(None);
    };
    assert!(tokio::join!(app.attempt(SEND, hello("")), release).0.is_err());
    assert_eq!(app.sim.messages("oc_owner").len(), 2);
}

#[tokio::test]
async fn history_pages_and_keeps_thread_replies_apart() {
    let app = App::start(|_| {}).await;
    let say = |say: Say| app.sim.say(Say { chat: Some("oc_group".into()), history_only: true, ..say }).unwrap();
    let (first, second) = (say(Say { age_ms: 5000.0, ..Say::text("first") }), say(Say::text("second")));
    let reply = say(Say { reply_to: Some(first.id.clone()), in_thread: true, ..Say::text("reply") });
    let list = async |query: String| app.call(&format!("GET im/v1/messages?{query}"), json!({})).await["data"].clone();

    let chat = "container_id_type=chat&container_id=oc_group&page_size=1";
    let page = list(chat.into()).await;
    assert_eq!((&page["items"][0]["message_id"], &page["has_more"]), (&json!(first.id), &json!(true)));
    let page = list(format!("{chat}&page_token={}", page["page_token"].as_str().unwrap())).await;
    assert_eq!((&page["items"][0]["message_id"], &page["has_more"]), (&json!(second.id), &json!(false)));
    let thread = list(format!("container_id_type=thread&container_id={}", reply.thread.unwrap())).await;
    assert_eq!(thread["items"][1]["message_id"], reply.id);
    assert!(app.sim.deliveries().is_empty());
}
