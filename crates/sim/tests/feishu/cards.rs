use serde_json::{Value, json};
use sim::{LateWrites, Limits, Live};

use crate::App;

fn card(elements: &Value) -> Value {
    json!({ "schema": "2.0", "config": { "streaming_mode": true }, "body": { "elements": elements } })
}

fn markdown(text: &str) -> Value {
    json!([{ "tag": "markdown", "element_id": "text", "content": text }])
}

impl App {
    async fn create(&self, elements: &Value) -> Value {
        self.call("POST cardkit/v1/cards", json!({ "type": "card_json", "data": card(elements).to_string() })).await
    }

    async fn streaming_card(&self) -> String {
        let id = self.create(&markdown("")).await["data"]["card_id"].clone();
        assert_eq!(self.send("interactive", json!({ "type": "card", "data": { "card_id": id } })).await["code"], 0);
        id.as_str().unwrap().into()
    }

    async fn write(&self, id: &str, sequence: u32, text: &str) -> Value {
        let line = format!("PUT cardkit/v1/cards/{id}/elements/text/content");
        self.call(&line, json!({ "content": text, "sequence": sequence })).await["code"].clone()
    }

    async fn switch_stream(&self, id: &str, sequence: u32, on: bool) {
        let body =
            json!({ "settings": json!({ "config": { "streaming_mode": on } }).to_string(), "sequence": sequence });
        assert_eq!(self.call(&format!("PATCH cardkit/v1/cards/{id}/settings"), body).await["code"], 0);
    }
}

#[tokio::test]
async fn invalid_cards_are_refused() {
    let app = App::start(|_| {}).await;
    let rules = |count| json!(vec![json!({ "tag": "hr" }); count]);
    let tables = |count| markdown(&"|a|\n|-|\n|1|\n\n".repeat(count));
    let nested = |levels| {
        (1..levels).fold(rules(1), |inner, _| json!([{ "tag": "collapsible_panel", "header": {}, "elements": inner }]))
    };
    let cases = [
        (rules(200), 0),
        (rules(201), 300_305),
        (tables(3), 0),
        (tables(4), 11310),
        (nested(5), 0),
        (nested(6), 200_621),
        (markdown(&"字".repeat(9900)), 0),
        (markdown(&"字".repeat(10_000)), 200_860),
        (markdown("![chart](out/a.png)"), 200_570),
        (markdown("<at id=ou_nobody></at>"), 100_290),
        (markdown("[a](src/a.rs)"), 200_621),
        (markdown("见https://example.com页面"), 200_621),
        (markdown("`![a](b)` and `<at id=x></at>`"), 0),
        (json!([{ "tag": "note" }]), 200_861),
        (json!([{ "tag": "hr", "colour": "red" }]), 200_621),
        (json!([{ "tag": "hr", "element_id": "1st" }]), 300_301),
        (json!([{ "tag": "hr", "element_id": "a" }, { "tag": "hr", "element_id": "a" }]), 300_301),
        (json!([{ "tag": "button", "text": "bare" }]), 200_621),
        (
            json!([{ "tag": "form", "name": "f", "elements": [{ "tag": "button", "form_action_type": "submit" }] }]),
            200_530,
        ),
    ];
    for (elements, code) in cases {
        assert_eq!(app.create(&elements).await["code"], code, "{:.200}", elements.to_string());
    }
    let inline = app.send("interactive", card(&tables(4))).await;
    assert_eq!(inline["code"], 230_099);
    assert!(inline["msg"].as_str().unwrap().contains("ErrCode: 11310"));
    app.sim.configure(|config| config.limits = Limits::Documented);
    assert_eq!(app.create(&tables(4)).await["code"], 0);
}

#[tokio::test]
async fn a_card_is_sent_once_and_its_writes_are_ordered_and_bounded() {
    let app = App::start(|_| {}).await;
    let id = app.streaming_card().await;
    assert_eq!(app.send("interactive", json!({ "type": "card", "data": { "card_id": id } })).await["code"], 230_099);
    assert_eq!(app.write(&id, 1, "first").await, 300_317);
    assert_eq!(app.write(&id, 5, "kept").await, 0);
    assert_eq!(app.write(&id, 5, "again").await, 300_317);
    assert_eq!(app.write(&id, 6, &"x".repeat(30_000)).await, 200_860);
    assert_eq!(app.sim.messages("oc_owner")[0].text, "kept");
}

#[tokio::test]
async fn the_streaming_window_closes_and_reopens() {
    let app = App::start(|config| config.streaming_window_ms = 0).await;
    let id = app.streaming_card().await;
    app.sim.configure(|config| config.late_writes = LateWrites::Discard);
    assert_eq!(app.write(&id, 2, "discarded").await, 0);
    assert_eq!(app.sim.messages("oc_owner")[0].text, "");
    app.sim.configure(|config| config.late_writes = LateWrites::Refuse);
    assert_eq!(app.write(&id, 3, "late").await, 200_850);
    assert_eq!(app.write(&id, 4, "later").await, 300_309);
    app.sim.configure(|config| config.streaming_window_ms = 600_000);
    app.switch_stream(&id, 5, true).await;
    assert_eq!(app.write(&id, 6, "reopened").await, 0);
    app.switch_stream(&id, 7, false).await;
    app.switch_stream(&id, 8, true).await;
    assert_eq!(app.write(&id, 9, "closed by the app").await, 300_309);
}

#[tokio::test]
async fn a_failed_batch_keeps_its_earlier_actions() {
    let app = App::start(|_| {}).await;
    let id = app.streaming_card().await;
    let added = json!([{ "tag": "markdown", "content": "added" }]);
    let actions = json!([
        { "action": "add_elements", "params": { "type": "append", "elements": added } },
        { "action": "delete_elements", "params": { "element_ids": ["absent"] } },
    ]);
    let body = json!({ "actions": actions.to_string(), "sequence": 2 });
    assert_eq!(app.call(&format!("POST cardkit/v1/cards/{id}/batch_update"), body).await["code"], 300_314);
    assert_eq!(app.sim.messages("oc_owner")[0].text, "added");
}

#[tokio::test]
async fn text_shows_as_in_a_client() {
    let app = App::start(|_| {}).await;
    let id = app.streaming_card().await;
    let cases = [
        ("Vec<T> &#60;T> `Vec<T> &#60;`", "Vec <T> Vec<T> &#60;", vec![]),
        ("**a**\n\n```\n<at id=x>\n```\n\n- b\n- c", "a\n\n<at id=x>\n\nb\nc", vec![]),
        ("|a|b|\n|-|-|\n|1|2|", "a\tb\n1\t2", vec![]),
        ("<div>\n**bold**\n</div>", "bold", vec![]),
        ("?a&copy=1 &#38;copy &#58;DONE: \\<b>", "?a©=1 &copy :DONE: <b>", vec![]),
        (
            "<at id=ou_member></at> :DONE:",
            "@Member ✅",
            vec![Live::Mention("ou_member".into()), Live::Emoji("DONE".into())],
        ),
        ("<text_tag color='red'>new</text_tag>", "new", vec![Live::Tag("text_tag".into())]),
    ];
    for (sequence, (source, visible, live)) in (2..).zip(cases) {
        assert_eq!(app.write(&id, sequence, source).await, 0);
        let message = app.sim.messages("oc_owner").remove(0);
        assert_eq!((message.card.unwrap().texts["text"].as_str(), message.live), (visible, live));
    }
}
