//! Whatever Lark answers, or fails to.

use futures_util::future::join_all;
use sim::{ChatKind, Effect, Fault, NewChat, OWNER, Say};

use crate::{
    dsh::{closing, opening},
    rig::{Rig, fault},
};

/// A code for each reaction that Lark's errors call for. The exhausted quota has a test of its own.
#[rustfmt::skip]
#[expect(clippy::unreadable_literal, reason = "codes are searched for as Lark prints them")]
pub const ERRORS: &[(i64, &str)] = &[
    (99991400, ""), (230020, ""), (99991663, ""), (10014, ""), (230006, ""), (99991401, ""), (99991672, ""),
    (230002, ""), (230011, ""), (230071, ""), (230049, ""), (503, ""), (230028, ""), (200850, ""), (300309, ""),
    (200810, ""), (300317, ""), (230025, ""), (300305, ""), (200740, ""), (300313, ""), (200570, ""), (200621, ""),
    (99992402, ""), (234006, ""), (234037, ""), (230099, "ErrCode: 200800"), (230099, "ErrCode: 100290"),
    (230099, "ErrCode: 11310; element exceeds the limit"), (230099, "ErrCode: 11310; table number over limit"),
    (230099, "ErrCode: 11310; card action is lock"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    Start,
    Middle,
    End,
}

/// Runs an answer in a chat for each fault and stage, side by side.
async fn survives(stages: &[Stage], faults: impl Iterator<Item = Fault>) {
    let rig = &Rig::start().await;
    let cases = faults.flat_map(|fault| stages.iter().map(move |&stage| (stage, fault.clone())));
    let answers = cases.map(|(stage, fault)| async move {
        let chat = rig.chat();
        let case = format!("{stage:?} {:?} {} {}", fault.effect, fault.code, fault.msg);
        let endpoint = Some(if stage == Stage::Start { "message." } else { "card." }.into());
        let fault = Fault { chat: Some(chat.clone()), endpoint, ..fault };
        let said = if stage == Stage::Start {
            rig.sim.fail(fault);
            let said = rig.hold(&chat).await;
            rig.dsh.write(&said.id, &format!("{}\n\n", opening(&said.id)));
            said
        } else {
            let said = rig.begin(&chat).await;
            rig.sim.fail(fault);
            said
        };
        if stage != Stage::End {
            rig.dsh.write(&said.id, "More.\n\n");
            rig.struck(&chat).await;
        }
        rig.finish(&said);
        (said, case)
    });
    let answers = rig.hurried(join_all(answers)).await;
    rig.hurried(rig.rest()).await;
    for (said, case) in answers {
        rig.struck(&said.chat).await;
        rig.assert_answered_once(&said, &case);
    }
}

fn refusals() -> impl Iterator<Item = Fault> {
    ERRORS.iter().map(|&(code, msg)| Fault { code, msg: msg.into(), ..Fault::default() })
}

const ALL: &[Stage] = &[Stage::Start, Stage::Middle, Stage::End];

#[tokio::test]
async fn every_error_once_at_every_stage() {
    survives(ALL, refusals()).await;
}

#[tokio::test]
async fn a_lost_dropped_or_hanging_call_at_every_stage() {
    let effects = [Effect::Lose, Effect::Drop, Effect::Hang].into_iter();
    survives(ALL, effects.map(|effect| Fault { effect, ..Fault::default() })).await;
}

#[tokio::test]
async fn a_card_that_never_takes_another_write() {
    // These say that the whole app must wait, and it does.
    let waits = [99_991_400, 230_020, 10_014, 230_006, 99_991_401, 99_991_663];
    let lasting = refusals().filter(|fault| !waits.contains(&fault.code) && fault.code != 230_028);
    survives(&[Stage::Middle, Stage::End], lasting.map(|fault| Fault { times: None, ..fault })).await;
}

#[tokio::test]
async fn one_endpoint_that_always_fails_is_gone_round_and_delays_no_other_chat() {
    let rig = Rig::start().await;
    let (no_replies, no_cards, healthy) = (rig.chat(), rig.chat(), rig.chat());
    rig.sim.fail(Fault { times: None, ..fault(&no_replies, "message.reply", 500) });
    rig.sim.fail(Fault { times: None, body: Some("interactive".into()), ..fault(&no_cards, "message.", 500) });
    let stuck = [rig.say(&no_replies, "one").await, rig.say(&no_cards, "two").await];
    rig.ask(&healthy).await;
    rig.hurried(rig.rest()).await;
    for said in &stuck {
        rig.assert_answered_once(said, "stuck");
    }
    assert!(rig.shown(&no_cards).iter().all(|message| message.kind == "text"));
}

#[tokio::test]
async fn an_answer_waits_through_an_outage_and_is_not_degraded_by_it() {
    let rig = Rig::start().await;
    let said = rig.begin(&rig.chat()).await;
    rig.sim.outage(true);
    rig.finish(&said);
    rig.hurried(rig.until("many attempts", || (rig.calls("card.update").len() > 8).then_some(()))).await;
    rig.sim.outage(false);
    rig.hurried(rig.rest()).await;
    rig.assert_answered_once(&said, "outage");
    assert_eq!(rig.shown(&said.chat).len(), 1);
}

#[tokio::test]
async fn an_answer_steps_down_to_a_post_a_text_and_a_file() {
    let rig = Rig::start().await;
    let forms = ["interactive", "post", "text", "file"];
    for refused in 1..forms.len() {
        let chat = rig.chat();
        for form in &forms[..refused] {
            let body = Some(format!(r#""msg_type":"{form}""#));
            rig.sim.fail(Fault { times: None, body, ..fault(&chat, "message.", 230_001) });
        }
        let said = rig.hold(&chat).await;
        rig.finish(&said);
        rig.rest().await;
        let [message] = &rig.shown(&chat)[..] else { panic!("{}", rig.text(&chat)) };
        let file = message.content["file_key"].as_str().and_then(|key| rig.sim.resource(key));
        let words = file.map_or(message.text.clone(), |bytes| String::from_utf8_lossy(&bytes).into());
        assert_eq!(message.kind, forms[refused]);
        assert!(words.contains(&closing(&said.id)), "{words}");
    }
}

#[tokio::test]
async fn tables_and_long_text_arrive_whole_in_smaller_cards_than_documented() {
    let rig = Rig::start().await;
    rig.sim.configure(|config| config.card_bytes = 12_000);
    let said = rig.begin(&rig.chat()).await;
    let tables = (0..7).map(|n| format!("| a | b |\n|---|---|\n| row{n}x | 值 |\n\n"));
    let code = (7..1500).map(|n| format!("row{n}x 这是一行很长的构建输出，用来撑满卡片\n"));
    for piece in tables.chain(["```\n".into()]).chain(code).chain(["```\n\n".into()]) {
        rig.dsh.write(&said.id, &piece);
    }
    rig.finish(&said);
    rig.rest().await;
    rig.assert_answered_once(&said, "long");
    let text = rig.text(&said.chat);
    let rows = text.split("row").filter_map(|rest| rest.split('x').next()?.parse::<u32>().ok());
    assert!(rows.eq(0..1500));
    assert!(!text.contains("```") && rig.shown(&said.chat).iter().all(|message| message.card.is_some()));
}

#[tokio::test]
async fn the_audit_sees_the_text_as_written_then_masked_and_a_block_is_named() {
    let rig = Rig::start().await;
    rig.sim.configure(|config| config.audit = true);
    let (masked, blocked) = (rig.begin(&rig.chat()).await, rig.begin(&rig.chat()).await);
    rig.sim.fail(Fault { times: None, body: Some("forbidden".into()), ..fault(&blocked.chat, "", 230_022) });
    for (said, words) in [(&masked, "Author: dev@example.com\n\n"), (&blocked, "forbidden\n\n")] {
        rig.dsh.write(&said.id, words);
        rig.finish(said);
    }
    rig.rest().await;
    rig.assert_answered_once(&masked, "audit");
    assert!(rig.calls("card.").iter().any(|call| call.code == Some(230_028)));
    assert!(rig.text(&masked.chat).contains("were masked"));
    assert!(rig.text(&blocked.chat).contains("content audit blocked"));
}

#[tokio::test]
async fn a_lost_send_whose_repeat_is_refused_is_found_in_history() {
    let rig = Rig::start().await;
    let chat = rig.chat();
    rig.sim.fail(Fault { effect: Effect::Lose, ..fault(&chat, "message.reply", 0) });
    rig.sim.fail(fault(&chat, "message.reply", 230_001));
    rig.say(&chat, "/stop").await;
    rig.rest().await;
    assert_eq!(rig.text(&chat), "Nothing is running.\n");
}

#[tokio::test]
async fn a_notice_too_large_for_a_card_arrives_as_text() {
    let rig = Rig::start().await;
    rig.sim.configure(|config| config.card_bytes = 500);
    let chat = rig.chat();
    rig.say(&chat, "/help").await;
    assert_eq!(rig.sees(&chat, "/stop").await.kind, "text");
}

#[tokio::test]
async fn a_chat_that_takes_nothing_is_named_to_the_asker_and_one_that_the_bot_left_is_not_written_to() {
    let rig = Rig::start().await;
    let group = || rig.sim.new_chat(&NewChat { kind: ChatKind::Group, ..NewChat::default() });
    let (muted, left) = (group(), group());
    rig.sim.fail(Fault { times: None, ..fault(&muted, "message.", 230_035) });
    rig.post(&muted, Say { at_bot: true, ..Say::text("a question") });
    assert!(rig.sees("oc_owner", "could not be delivered").await.text.contains("230035"));

    let said = rig.post(&left, Say { at_bot: true, ..Say::text("held") });
    rig.until("a card", || rig.shown(&left).pop()).await;
    rig.until("the turn", || (rig.dsh.runs(&said.id) > 0).then_some(())).await;
    rig.sim.settled(rig.sim.set_bot_in_chat(&left, false, OWNER).unwrap().unwrap()).await;
    let before = rig.sim.calls(0).len();
    rig.finish(&said);
    rig.rest().await;
    let sent = |call: &sim::Call| call.chat.as_ref() == Some(&left) && call.endpoint.starts_with("message.");
    assert!(!rig.sim.calls(before).iter().any(sent));
}
