use serde_json::json;

use super::*;
use crate::Mention;

/// `@_user_1` is the bot, and the next ten are members.
fn read_raw(kind: &str, content: String) -> Body {
    let mention = |n: usize| Mention {
        key: format!("@_user_{n}"),
        id: if n == 1 { "ou_bot".into() } else { format!("ou_{n}").into() },
        name: format!("Member{n}"),
    };
    let message =
        Message { kind: kind.into(), content, mentions: (1..=11).map(mention).collect(), ..Message::default() };
    message.read(&"ou_bot".into())
}

fn read(kind: &str, content: &Value) -> Body {
    read_raw(kind, content.to_string())
}

fn keys(body: &Body) -> Vec<(AttachmentKind, &str)> {
    body.attachments.iter().map(|attachment| (attachment.kind, attachment.key.as_str())).collect()
}

#[test]
fn text_keeps_its_spaces_and_names_its_mentions() {
    for (sent, expected) in [
        ("@_user_1 ask @_user_2:\nif a:\n    go(1,  2)", "ask @Member2:\nif a:\n    go(1,  2)"),
        ("@_user_1 @_user_10 and @_user_11", "@Member10 and @Member11"),
        ("@_user_1 \n    indented", "    indented"),
        ("please @_user_1 look", "please look"),
        ("请@_user_1 看看", "请 看看"),
        ("/status @_user_1 ", "/status"),
        ("@_user_1", ""),
        ("@_all Vec<T> a@b @_allowed @_user_", "@all Vec<T> a@b @_allowed @_user_"),
    ] {
        assert_eq!(read("text", &json!({ "text": sent })), Body::new(Form::Written, expected.into()));
    }
}

#[test]
fn text_without_mentions_is_untouched_and_at_all_names_nobody() {
    let text = "\n  @_user_1  stays \n";
    let message = Message { kind: "text".into(), content: json!({ "text": text }).to_string(), ..Message::default() };
    assert_eq!(message.read(&"ou_bot".into()).text, text);
    assert!(!message.mentions(&"ou_bot".into()));
}

#[test]
fn a_post_becomes_markdown() {
    let post = json!({ "title": "Crash", "content": [
        [
            { "tag": "at", "user_id": "@_user_1" }, { "tag": "text", "text": " see " },
            { "tag": "a", "text": "this", "href": "https://example.com" },
            { "tag": "text", "text": " now ", "style": ["italic", "bold"] },
            { "tag": "at", "user_id": "ou_2" }, { "tag": "emotion", "emoji_type": "OK" },
        ],
        [],
        [{ "tag": "img", "image_key": "img_a" }, { "tag": "media", "file_key": "file_v", "image_key": "img_cover" }],
        [{ "tag": "hr" }],
        [{ "tag": "code_block", "language": "RUST", "text": "  ```@_user_2" }, { "tag": "text", "text": "end" }],
    ] });
    let body = read("post", &post);
    let expected = "# Crash\n\nsee [this](https://example.com) ***now*** @Member2:OK:\n\n![image](img_a)[video]\n***\n\
                    ````rust\n  ```@_user_2\n````\nend";
    assert_eq!(body.text, expected);
    assert_eq!(keys(&body), [(AttachmentKind::Image, "img_a"), (AttachmentKind::Video, "file_v")]);
    assert_eq!(read("post", &json!({ "de_de": post })), body);
}

#[test]
fn the_newer_form_of_a_post_replaces_the_older() {
    let markdown = "![a](img_a) ![b](img_a) `![c](img_code)` ![d](https://example.com/d.png)";
    let body = read(
        "post",
        &json!({
            "content": [[{ "tag": "text", "text": "older" }, { "tag": "img", "image_key": "img_old" }]],
            "content_v2": [[{ "tag": "md", "text": format!("<at user_id=\"ou_bot\">Bot</at> {markdown}") }]],
        }),
    );
    assert_eq!(body.text, markdown);
    assert_eq!(keys(&body), [(AttachmentKind::Image, "img_a")]);
}

#[test]
fn bare_attachments_have_no_text() {
    let fields = json!({ "image_key": "img_a", "file_key": "file_a", "file_name": "a b", "duration": 1500 });
    for (kind, expected) in [
        ("image", (AttachmentKind::Image, "img_a")),
        ("file", (AttachmentKind::File, "file_a")),
        ("audio", (AttachmentKind::Audio, "file_a")),
        ("media", (AttachmentKind::Video, "file_a")),
    ] {
        let body = read(kind, &fields);
        assert_eq!((body.form, body.text.as_str(), keys(&body)), (Form::Written, "", vec![expected]));
        assert_eq!((body.attachments[0].name.as_deref(), body.attachments[0].duration_ms), (Some("a b"), Some(1500)));
    }
}

#[test]
fn a_card_gives_its_real_text_or_asks_to_be_fetched() {
    let card = json!({ "schema": "2.0", "header": { "title": { "content": "Build" } }, "body": { "elements": [
        { "tag": "markdown", "content": "**failed**", "i18n_content": { "zh_cn": "失败" } },
        { "tag": "column_set", "columns": [{ "elements": [{ "tag": "button", "text": { "content": "Retry" } }] }] },
        { "tag": "table", "columns": [{ "name": "n", "display_name": "Step" }], "rows": [{ "n": "a|b" }, { "n": 2 }] },
    ] } });
    let real = Body::new(Form::Card, "Build\n\n**failed**\n\nRetry\n\n| Step |\n| --- |\n| a\\|b |\n| 2 |".into());
    assert_eq!(read("interactive", &card), real);

    let mut flattened =
        json!({ "title": "Build", "elements": [[{ "tag": "text", "text": "请升级至最新版本客户端" }]] });
    assert_eq!(read("interactive", &flattened), Body::new(Form::OpaqueCard, "Build".into()));
    flattened["user_dsl"] = card.to_string().into();
    assert_eq!(read("interactive", &flattened), real);

    assert_eq!(read("interactive", &json!({ "type": "card", "data": { "card_id": "1" } })).form, Form::OpaqueCard);
    let translated = json!({ "i18n_elements": { "en_us": [{ "tag": "div", "text": { "content": "old" } }] } });
    assert_eq!(read("interactive", &translated), Body::new(Form::Card, "old".into()));
}

#[test]
fn everything_else_is_described() {
    for (kind, content, expected) in [
        ("sticker", json!({ "file_key": "k" }), "[sticker]"),
        ("folder", json!({ "file_key": "k", "file_name": "src" }), "[folder, which cannot be downloaded: src]"),
        ("share_chat", json!({ "chat_id": "oc_1" }), "[shared group: oc_1]"),
        ("location", json!({ "name": "Pier", "latitude": "1.5" }), "[location: Pier, latitude 1.5]"),
        ("vote", json!({ "topic": "When", "options": ["now", "later"] }), "[poll: When, now, later]"),
        ("todo", json!({ "summary": { "content": [[{ "tag": "text", "text": "ship" }]] } }), "[task: ship]"),
        ("hologram", json!({}), "[message of an unsupported type: hologram]"),
        ("text", Value::Null, "[text message, recalled or unreadable]"),
    ] {
        assert_eq!(read(kind, &content), Body::new(Form::Note, expected.into()));
    }
    assert_eq!(read_raw("merge_forward", "not JSON".into()).form, Form::Bundle);
}

#[test]
fn endless_nesting_is_refused() {
    let nested = format!("{}1{}", r#"{"body":"#.repeat(100_000), "}".repeat(100_000));
    assert_eq!(read_raw("interactive", nested).form, Form::OpaqueCard);
}

fn arbitrary(random: &mut fastrand::Rng, depth: u8) -> Value {
    const KEYS: &str = "tag text content content_v2 title elements body user_dsl style href user_id image_key file_key \
                        zh_cn columns rows name summary i18n_elements";
    const WORDS: &str =
        "@_user_1,@_user_,0,@_all,@,<at ,id=ou_2>,</at>,字,😀, ,\u{a0},\n,`,![](img_a),md,at,a,img,table,bold";
    let word = |random: &mut fastrand::Rng| random.choice(WORDS.split(',').collect::<Vec<_>>()).unwrap();
    match random.u8(..if depth == 0 { 4 } else { 9 }) {
        0 => Value::Null,
        1 => random.i64(..).into(),
        2 => word(random).into(),
        3 => (0..random.usize(..12)).map(|_| word(random)).collect::<String>().into(),
        4 | 5 => (0..random.usize(..4)).map(|_| arbitrary(random, depth - 1)).collect(),
        _ => {
            let keys = random.choose_multiple(KEYS.split(' '), 5);
            keys.into_iter().map(|key| (key, arbitrary(random, depth - 1))).collect()
        }
    }
}

#[test]
fn any_content_reads_without_a_panic_or_a_keyless_attachment() {
    for seed in 0..1500 {
        let mut random = fastrand::Rng::with_seed(seed);
        let value = arbitrary(&mut random, 3);
        let tag = random.choice(["text", "md", "a", "at", "img", "code_block"]);
        let node = json!({ "tag": tag, "text": arbitrary(&mut random, 0), "style": ["bold"] });
        for content in [&value, &node, &json!({ "content": [[node, value]], "elements": [value] })] {
            for kind in ["text", "post", "interactive", "image", "media", "todo", "vote"] {
                assert!(keys(&read(kind, content)).iter().all(|(_, key)| !key.is_empty()), "seed {seed}");
            }
        }
    }
}
