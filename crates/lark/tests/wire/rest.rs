use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use axum::{Json, body::Body, http::StatusCode};
use futures_util::{future::join_all, stream};
use lark::{App, CardWrite, Client, Content, ErrorKind, MessageId, ResourceKind, Target};
use serde_json::{Value, json};

use crate::server::{SECRET, Server, TOKEN, credentials, data, failure, soon};

async fn react(client: &Client) -> Result<(), lark::Error> {
    client.react(&"om_1".into(), "OK").await
}

#[tokio::test]
async fn concurrent_calls_share_a_token_and_its_replacement() {
    let server = Server::start().await;
    let client = server.client();
    assert!(join_all((0..8).map(|_| react(&client))).await.iter().all(Result::is_ok));
    assert_eq!(server.seen(TOKEN).len(), 1);

    server.script("/reactions", (StatusCode::BAD_REQUEST, failure(99_991_663, "expired")));
    react(&client).await.unwrap();
    assert_eq!((server.last().authorization.as_str(), server.seen(TOKEN).len()), ("Bearer t-2", 2));
}

#[tokio::test]
async fn only_a_refused_token_is_retried_and_only_once() {
    let server = Server::start().await;
    let client = server.client();
    server.script("/reactions", failure(99_991_663, "bad token t-1"));
    server.script("/reactions", failure(99_991_663, "bad token t-2"));
    server.script("/reactions", StatusCode::BAD_GATEWAY);
    assert_eq!(
        react(&client).await.unwrap_err().to_string(),
        "could not add a reaction: bad token *** (code 99991663)"
    );
    assert_eq!(react(&client).await.unwrap_err().kind, ErrorKind::Transient);
    assert_eq!(server.seen("/reactions").len(), 3);
}

#[tokio::test]
async fn wrong_credentials_fail_every_waiter_with_one_request_and_no_secret() {
    let server = Server::start().await;
    let client = server.client();
    server.script(TOKEN, failure(10_014, &format!("{SECRET} is invalid")));
    for error in join_all((0..5).map(|_| react(&client))).await.into_iter().map(Result::unwrap_err) {
        assert_eq!(error.kind, ErrorKind::Credentials);
        assert_eq!(error.to_string(), "could not get an access token: *** is invalid (code 10014)");
    }
    assert_eq!(server.seen("").len(), 1);
}

#[tokio::test]
async fn the_token_is_renewed_without_a_call_and_through_a_failure() {
    let server = Server::start().await;
    let client = server.client();
    server.script(TOKEN, Json(json!({ "code": 0, "tenant_access_token": "brief", "expire": 1 })));
    server.script(TOKEN, StatusCode::BAD_GATEWAY);
    let keeper = client.clone();
    tokio::spawn(async move { keeper.keep_token_fresh().await });
    soon(async {
        while server.seen(TOKEN).len() < 3 {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    })
    .await;
    react(&client).await.unwrap();
    assert_eq!(server.last().authorization, "Bearer t-3");
}

#[tokio::test]
async fn successful_metered_calls_are_counted_and_an_exhausted_quota_is_left_alone() {
    let server = Server::start().await;
    let count = Arc::new(AtomicUsize::new(0));
    let counter = count.clone();
    let client = Client::new(credentials(&server.base()), move || _ = counter.fetch_add(1, Ordering::SeqCst)).unwrap();
    react(&client).await.unwrap();
    server.script("/reactions", (StatusCode::TOO_MANY_REQUESTS, failure(99_991_403, "quota")));
    for _ in 0..3 {
        assert_eq!(react(&client).await.unwrap_err().kind, ErrorKind::QuotaExhausted);
    }
    assert_eq!(client.online_connections().await, Ok(1));
    assert!(client.quota_exhausted());
    assert_eq!((server.seen("/reactions").len(), count.load(Ordering::SeqCst)), (2, 1));
}

#[tokio::test]
async fn an_endpoint_rate_limit_pauses_that_endpoint_alone() {
    let server = Server::start().await;
    let client = server.client();
    server.script("/reactions", ([("x-ogw-ratelimit-reset", "55")], failure(99_991_400, "slow down")));
    assert_eq!(react(&client).await.unwrap_err().kind, ErrorKind::RateLimited(Duration::from_secs(55)));
    let message = MessageId::from("om_1");
    tokio::select! {
        biased;
        _ = react(&client) => panic!("the paused endpoint was called"),
        recalled = async { client.recall(&message).await.and(client.recall(&message).await) } => recalled.unwrap(),
    }
}

#[tokio::test]
async fn requests_have_the_documented_shape_and_ids_stay_in_their_segment() {
    let server = Server::start().await;
    let client = server.client();
    let expect = |line: &str, body: Value| {
        let seen = server.last();
        assert_eq!((seen.line.replace("/open-apis", ""), seen.body.parse().unwrap()), (line.to_owned(), body));
    };

    client.send(&Target::User("ou_1".into()), &Content::Text("hi".into()), "u1").await.unwrap();
    let text = json!({ "receive_id": "ou_1", "msg_type": "text", "content": r#"{"text":"hi"}"#, "uuid": "u1" });
    expect("POST /im/v1/messages?receive_id_type=open_id", text);

    let reply = Target::Reply { to: "../a?b#\t".into(), chat: "oc_1".into(), in_thread: true };
    assert_eq!(&*client.send(&reply, &Content::Image("k".into()), "u2").await.unwrap().message_id, "om_sent");
    let image =
        json!({ "reply_in_thread": true, "msg_type": "image", "content": r#"{"image_key":"k"}"#, "uuid": "u2" });
    expect("POST /im/v1/messages/..%2Fa%3Fb%23%09/reply", image);
    assert_eq!(client.recall(&"..".into()).await.unwrap_err().kind, ErrorKind::BadRequest);

    let stream = CardWrite::Text { element: "e".into(), content: "x".into() };
    for (write, line, mut body) in [
        (stream, "PUT /cardkit/v1/cards/7/elements/e/content", json!({ "content": "x" })),
        (CardWrite::Batch(vec![json!({})]), "POST /cardkit/v1/cards/7/batch_update", json!({ "actions": "[{}]" })),
        (
            CardWrite::Replace(json!({})),
            "PUT /cardkit/v1/cards/7",
            json!({ "card": { "type": "card_json", "data": "{}" } }),
        ),
    ] {
        client.write_card(&"7".into(), 2, &write).await.unwrap();
        body["sequence"] = 2.into();
        expect(line, body);
    }
}

#[tokio::test]
async fn the_owner_is_the_creator_unless_a_member_owns_the_app() {
    let server = Server::start().await;
    for (kind, owner) in [(2, "ou_owner"), (1, "ou_creator")] {
        let app = json!({
            "creator_id": "ou_creator", "owner": { "type": kind, "owner_id": "ou_owner" },
            "scopes": [{ "scope": "im:resource" }], "callback_info": { "subscribed_callbacks": [] },
        });
        server.script("/me", data(&json!({ "app": app })));
        let expected = App {
            owner: Some(owner.into()),
            scopes: vec!["im:resource".into()],
            callbacks: Some(vec![]),
            events: None,
        };
        assert_eq!(server.client().app().await, Ok(expected));
    }
}

#[tokio::test]
async fn a_users_scope_and_a_webhook_are_of_no_use_to_the_bot() {
    let server = Server::start().await;
    let app = json!({
        "scopes": [{ "scope": "a", "token_types": ["user"] }, { "scope": "b", "token_types": ["user", "tenant"] }],
        "callback_info": { "callback_type": "webhook", "subscribed_callbacks": ["c"] },
        "event": { "subscription_type": "websocket", "subscribed_events": ["d"] },
    });
    server.script("/me", data(&json!({ "app": app })));
    let App { scopes, callbacks, events, .. } = server.client().app().await.unwrap();
    assert_eq!(json!([scopes, callbacks, events]), json!([["b"], [], ["d"]]));
}

#[tokio::test]
async fn history_pages_back_to_the_time_and_knows_the_bot_by_its_app_id() {
    let server = Server::start().await;
    let item = |ms: u32| {
        let mentions = json!([{ "key": "@_user_1", "id": "cli_test", "id_type": "app_id" }]);
        json!({ "create_time": ms.to_string(), "sender": { "id": "ou_1", "sender_name": "Owner" }, "mentions": mentions })
    };
    for times in [[50, 40], [30, 20]] {
        server.script("/messages", data(&json!({ "items": times.map(item), "has_more": true, "page_token": "next" })));
    }
    server.script("/info", Json(json!({ "code": 0, "bot": { "open_id": "ou_bot" } })));
    let items = server.client().history(&"oc_1".into(), Some(&"omt_1".into()), 30, 100).await.unwrap();
    assert_eq!(items.iter().map(|item| item.message.created_ms).collect::<Vec<_>>(), [30, 40, 50]);
    assert!(items[0].message.mentions(&"ou_bot".into()) && items[0].sender_name.as_deref() == Some("Owner"));
    let paged: Vec<_> = server.seen("/messages").iter().map(|seen| seen.line.contains("page_token")).collect();
    assert_eq!(paged, [false, true]);
}

#[tokio::test]
async fn an_upload_is_whole_again_after_a_refused_token() {
    let server = Server::start().await;
    let client = server.client();
    server.script("/files", failure(99_991_663, "expired"));
    server.script("/files", data(&json!({ "file_key": "file_1" })));
    assert_eq!(client.upload_file("报告 \"a\".txt", b"the bytes".into()).await.unwrap(), "file_1");
    assert!(["报告 \"a\".txt", "the bytes"].iter().all(|text| server.last().body.contains(text)));
    assert_eq!(client.upload_image(Vec::new()).await.unwrap_err().kind, ErrorKind::UploadRefused);
}

#[tokio::test]
async fn a_download_is_whole_or_absent() {
    let server = Server::start().await;
    let (client, dir, message) = (server.client(), tempfile::tempdir().unwrap(), MessageId::from("om_1"));
    let to = dir.path().join("saved");
    let download = || client.download(&message, "key", ResourceKind::File, &to, 100);
    let chunks = |last| Body::from_stream(stream::iter([Ok(vec![0_u8; 60]), last]));

    server.script("/key", vec![0_u8; 101]);
    server.script("/key", chunks(Ok(vec![0; 60])));
    server.script("/key", chunks(Err("cut off")));
    server.script("/key", (StatusCode::BAD_REQUEST, failure(234_043, "unsupported")));
    server.script("/key", failure(230_110, "recalled"));
    let refused = ErrorKind::DownloadRefused;
    for kind in [refused, refused, ErrorKind::Transient, refused, ErrorKind::TargetGone] {
        assert_eq!(download().await.unwrap_err().kind, kind);
        assert_eq!(std::fs::read_dir(dir.path()).unwrap().count(), 0);
    }

    server.script("/key", ([("content-disposition", "attachment")], failure(1, "a file")));
    assert_eq!(download().await, Ok(25));
    assert_eq!(std::fs::read_to_string(&to).unwrap(), r#"{"code":1,"msg":"a file"}"#);
}

#[tokio::test]
async fn every_call_can_run_on_a_task_of_its_own() {
    let server = Server::start().await;
    let client = server.client();
    server.script("/info", Json(json!({ "code": 0, "bot": { "open_id": "ou_bot", "app_name": "Agent" } })));
    server.script("/basic_batch", data(&json!({ "users": [{ "name": "Owner" }] })));
    server.script("/oc_1", data(&json!({ "chat_mode": "group", "group_message_type": "thread" })));
    server.script("/cards", data(&json!({ "card_id": "7" })));
    server.script("/images", data(&json!({ "image_key": "img_1" })));
    server.script("/om_bundle", data(&json!({ "items": [{ "upper_message_id": "om_bundle", "deleted": true }] })));
    let calls = async move {
        let (chat, dir) = ("oc_1".into(), tempfile::tempdir().unwrap());
        assert_eq!(client.bot().await?.name, "Agent");
        assert_eq!(client.app().await?.owner, None);
        assert_eq!(client.user_name(&"ou_1".into()).await?.as_deref(), Some("Owner"));
        assert!(client.is_topic_chat(&chat).await? && client.history(&chat, None, 0, 10).await?.is_empty());
        assert_eq!(client.upload_image(vec![1]).await?, "img_1");
        let items = client.message(&"om_bundle".into()).await?;
        assert!(items[0].deleted && items[0].upper == Some("om_bundle".into()));

        client.progress_turn().await;
        let card = client.create_card(&json!({})).await?;
        client.write_card(&card, 2, &CardWrite::Replace(json!({}))).await?;
        let sent = client.send(&Target::Chat(chat), &Content::CardEntity(card), "u1").await?.message_id;
        client.patch_card(&sent, &json!({})).await?;
        client.download(&sent, "key", ResourceKind::Image, &dir.path().join("saved"), 1000).await?;
        client.recall(&sent).await
    };
    tokio::spawn(calls).await.unwrap().unwrap();
    assert_eq!(server.last().line, "DELETE /open-apis/im/v1/messages/om_sent");
}
