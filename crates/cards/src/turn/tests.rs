use serde_json::{Value, json};

use super::*;
use crate::{
    ButtonStyle, Notice,
    markdown::{Cursor, Fit, page},
};

/// Every part as large as it gets, made of `filler`.
fn crowded(filler: &str, outcome: Option<Outcome>) -> TurnView {
    let long = |chars| filler.chars().cycle().take(chars).collect::<String>();
    let both = |chars| Text { en: long(chars), zh: format!("中{}", long(chars)) };
    let call = |state| ToolCall { id: long(9), name: long(64), subject: long(70), state, progress: Some(both(500)) };
    let id = "0123456789abcdef".repeat(3);
    let place = json!({ "chat": id, "thread": id, "direct": false });
    let value = json!({ "action": "continue", "place": place, "argument": json!([id, id]).to_string() });
    TurnView {
        tools: (0..200).map(|n| call([ToolState::Done, ToolState::Failed, ToolState::Running][n % 3])).collect(),
        todos: vec![Todo { content: long(500), state: TodoState::InProgress }; 100],
        answer: format!("{}\n\n", long(200)).repeat(300),
        notes: vec![both(300); 40],
        buttons: vec![Button { label: text!("Continue", "继续"), style: ButtonStyle::Primary, value }; 3],
        ending: outcome.map(|outcome| Ending {
            outcome,
            explanation: Some(both(9000)),
            model: Some(long(200)),
            elapsed: Some(Duration::from_hours(100)),
            tokens_in: u64::MAX / 2,
            tokens_out: u64::MAX / 2,
        }),
        ..TurnView::default()
    }
}

#[test]
fn the_fullest_card_is_within_larks_limit_and_keeps_its_page_of_the_answer() {
    for filler in ["构建日志", "🎉", "\"", "\\", "<[*", "\u{1}", "字\n", "http://a/[ 字http://a/~~~~~~~~"] {
        for outcome in [None, Some(Outcome::Done), Some(Outcome::Failed)] {
            let view = crowded(filler, outcome);
            let images = &view.images;
            let fit = Fit { bytes: ANSWER_BYTES, elements: ANSWER_ELEMENTS, tables: TABLES, finished: true, images };
            let full = page(&view.answer, &Cursor::default(), &fit);
            assert!(full.next.is_some(), "{filler}");
            let card = Layout::last(&view, &full.elements).to_card(outcome.is_none());
            let request = json!({ "card": { "type": "card_json", "data": card.to_string() }, "sequence": i32::MAX });
            assert!(request.to_string().len() < 29_500, "{filler} {outcome:?}: {}", request.to_string().len());
            let is_answer = |element: &&Value| element["element_id"].as_str().unwrap().starts_with("answer");
            let shown = card["body"]["elements"].as_array().unwrap().iter().filter(is_answer);
            assert!(shown.map(|element| &element["content"]).eq(&full.elements));
        }
    }
}

#[test]
fn remarks_are_whole_where_there_is_room() {
    let note = "长".repeat(1500);
    let view = TurnView { notes: vec![Text::verbatim(&note)], ..TurnView::default() };
    assert!(Layout::last(&view, &[]).to_card(true).to_string().contains(&note));
}

#[test]
fn no_colour_tag_spans_lines() {
    let card = Notice::default().aside(Text::verbatim("one\n\ntwo")).to_card();
    assert_eq!(
        card["body"]["elements"][0]["content"],
        "<font color='grey'>one</font>\n\n<font color='grey'>two</font>"
    );
}
