//! Death at awkward moments.

use bridge::host::HostEvent;
use sim::{APP_ID, Effect, Fault, Say};

use crate::{
    dsh::{closing, opening},
    rig::{KEY, OTHER_KEY, Rig, fault},
};

const HOUR_MS: i64 = 3_600_000;

#[tokio::test]
async fn a_cut_off_turn_keeps_its_text_and_continues_once_when_asked() {
    let mut rig = Rig::start().await;
    let said = rig.begin(&rig.chat()).await;
    rig.dsh.emit_unlogged(
        &said.id,
        HostEvent::TextDelta { text: format!("Not logged yet: {KEY} and {OTHER_KEY} here.\n\n") },
    );
    rig.sees(&said.chat, "here.").await;
    rig.until("the text to be stored", || (rig.rows("replies WHERE view LIKE '%here.%'") == 1).then_some(())).await;
    assert_eq!(rig.rows(&format!("replies WHERE view LIKE '%{KEY}%' OR view LIKE '%{OTHER_KEY}%'")), 0);
    let queued = rig.say(&said.chat, "queued").await;
    rig.kill().await;
    rig.boot().await;
    rig.rest().await;
    let card = rig.sees(&said.chat, "Not logged yet").await;
    assert!(card.text.contains("Interrupted"), "{}", card.text);
    assert_eq!([rig.dsh.runs(&said.id), rig.dsh.runs(&queued.id)], [1, 1]);

    rig.click(&card, "Continue").await;
    rig.click(&card, "Continue").await;
    rig.sees(&said.chat, &closing(&card.id)).await;
    rig.rest().await;
    assert_eq!(rig.dsh.runs(&card.id), 1);
}

#[tokio::test]
async fn a_turn_that_only_the_log_knows_to_have_worked_is_not_run_again_nor_is_its_steering() {
    let mut rig = Rig::start().await;
    let said = rig.hold(&rig.chat()).await;
    let steering = rig.say(&said.chat, "/steer use tabs").await;
    rig.until("the steering", || (rig.dsh.runs(&steering.id) == 1).then_some(())).await;
    rig.dsh
        .log_unheard(&said.id, HostEvent::ToolCalled { id: "1".into(), name: "bash".into(), arguments: "{}".into() });
    rig.kill().await;
    rig.boot().await;
    rig.rest().await;
    assert!(rig.text(&said.chat).contains("Interrupted"));
    assert_eq!([rig.dsh.runs(&said.id), rig.dsh.runs(&steering.id)], [1, 1]);
}

#[tokio::test]
async fn what_waited_in_the_inbox_for_hours_runs_and_after_a_day_asks_first() {
    let mut rig = Rig::start().await;
    let (hours, days) = (rig.hold(&rig.chat()).await, rig.hold(&rig.chat()).await);
    rig.stop().await;
    for (said, age_ms) in [(&hours, 5 * HOUR_MS), (&days, 30 * HOUR_MS)] {
        let older = "UPDATE inbox SET received_ms = received_ms - ?1,
                         message = json_set(message, '$.created_ms', (message ->> 'created_ms') - ?1) WHERE id = ?2";
        rig.database().execute(older, (age_ms, &said.id)).unwrap();
    }
    rig.boot().await;
    rig.sees(&days.chat, "Sent 30 h").await;
    rig.until("the second run", || (rig.dsh.runs(&hours.id) == 2).then_some(())).await;
    assert_eq!(rig.dsh.runs(&days.id), 1);
}

#[tokio::test]
async fn a_send_that_landed_unseen_is_not_repeated_after_lark_has_forgotten_its_uuid() {
    let mut rig = Rig::start().await;
    let (inline, entity, notice) = (rig.chat(), rig.chat(), rig.chat());
    let lose =
        |rig: &Rig, chat| rig.sim.fail(Fault { effect: Effect::Lose, times: None, ..fault(chat, "message.", 0) });
    for chat in [&inline, &entity, &notice] {
        lose(&rig, chat);
    }
    let on_card = rig.hold(&entity).await;
    rig.struck(&entity).await;
    rig.sim.fail(Fault { endpoint: Some("card.create".into()), code: 99_991_672, times: None, ..Fault::default() });
    let in_message = rig.hold(&inline).await;
    for said in [&on_card, &in_message] {
        rig.dsh.write(&said.id, &format!("{}\n\n", opening(&said.id)));
        rig.finish(said);
    }
    rig.say(&notice, "/stop").await;
    rig.sees(&inline, &closing(&in_message.id)).await;
    rig.sees(&notice, "Nothing is running").await;
    rig.stop().await;

    rig.sim.clear_faults(None);
    rig.sim.forget_uuids();
    let two_hours_later = "UPDATE notices SET created_ms = created_ms - 7200000;
        UPDATE replies SET sheets = json_set(sheets, '$.since_ms', (sheets ->> 'since_ms') - 7200000)";
    rig.database().execute_batch(two_hours_later).unwrap();
    rig.boot().await;
    rig.rest().await;
    rig.assert_answered_once(&in_message, "inline");
    rig.assert_answered_once(&on_card, "entity");
    assert_eq!(rig.shown(&notice).len(), 1);
}

#[tokio::test]
async fn a_crash_between_the_last_write_and_forgetting_the_answer_shows_it_once() {
    let mut rig = Rig::start().await;
    let keep = "CREATE TRIGGER keep BEFORE DELETE ON replies BEGIN SELECT raise(IGNORE); END";
    rig.database().execute_batch(keep).unwrap();
    let said = rig.begin(&rig.chat()).await;
    rig.dsh.write(&said.id, &"A long answer, over several cards.\n\n".repeat(1500));
    rig.finish(&said);
    rig.sees(&said.chat, "Done").await;
    rig.kill().await;
    rig.database().execute_batch("DROP TRIGGER keep").unwrap();
    rig.boot().await;
    rig.rest().await;
    rig.assert_answered_once(&said, "after the last write");
    assert_eq!(rig.text(&said.chat).matches("A long answer").count(), 1500);
}

#[tokio::test]
async fn a_revision_that_is_still_being_stored_at_a_stop_reaches_its_card() {
    let mut rig = Rig::start().await;
    let late = rig.post(&rig.chat(), Say { age_ms: 3_600_000.0, ..Say::text("deploy") });
    let offer = rig.sees(&late.chat, "deploy").await;
    rig.rest().await;
    let slow_disk = "CREATE TRIGGER slow AFTER UPDATE OF revision ON notices BEGIN SELECT randomblob(20000000); END";
    rig.database().execute_batch(slow_disk).unwrap();
    rig.click(&offer, "Discard").await;
    rig.stop().await;
    assert_eq!(rig.text(&late.chat), "Discarded.\n");
}

#[tokio::test]
async fn old_rows_are_pruned_and_a_damaged_one_costs_no_other() {
    let mut rig = Rig::start().await;
    let (old, recent) = (rig.ask(&rig.chat()).await, rig.ask(&rig.chat()).await);
    rig.say(&old.chat, "/stop").await;
    rig.rest().await;
    let waiting = rig.hold(&rig.chat()).await;
    rig.stop().await;
    rig.database()
        .execute_batch(&format!(
            "UPDATE inbox SET received_ms = 0 WHERE id = '{}'; UPDATE notices SET created_ms = 0;
             UPDATE audit SET at_ms = 0;
             INSERT INTO delegations VALUES (1, 'old', 'old', 'null', json_object('startedMs', 0)),
                 (2, 'new', 'new', 'null', json_object('startedMs', unixepoch() * 1000));
             INSERT INTO histories VALUES ('{APP_ID}', 'emptied', '{{\"top\":\"/a\",\"directory\":\"/a\"}}');
             UPDATE places SET active_ms = 0; UPDATE calls SET day = '2001-01-01';
             UPDATE conversations SET record = json_set(record, '$.active_ms', 0) WHERE place = '{}';
             INSERT INTO speakers VALUES ('damaged', '[', NULL); INSERT INTO people VALUES ('{APP_ID}', 'damaged', '[');
             INSERT INTO session_catalog VALUES ('{APP_ID}', 'damaged', '[');
             INSERT INTO workspaces VALUES ('{APP_ID}', 'damaged', '[');
             INSERT INTO held VALUES ('{APP_ID}', 'damaged', '[', NULL);
             INSERT INTO inbox SELECT app, 'damaged', '{{', received_ms, 0 FROM inbox WHERE id = '{}'",
            old.id, old.chat, recent.id
        ))
        .unwrap();
    rig.boot().await;
    rig.until("the pruning", || (rig.rows("calls WHERE day < '2002'") == 0).then_some(())).await;
    rig.until("the waiting message", || (rig.dsh.runs(&waiting.id) == 2).then_some(())).await;
    rig.until("the empty history to go", || (rig.rows("histories") == 0).then_some(())).await;
    assert_eq!([rig.rows("audit WHERE at_ms = 0"), rig.rows("delegations")], [0, 1]);
    let kept = |id: &str| rig.rows(&format!("inbox WHERE id = '{id}'"));
    assert_eq!([kept(&old.id), rig.rows("notices"), rig.rows("places")], [0, 0, 0]);
    assert_eq!([kept(&recent.id), rig.rows("conversations")], [1, 2]);
    rig.sim.settled(rig.sim.redeliver(&recent.id).unwrap().unwrap()).await;
    rig.ask(&recent.chat).await;
    assert_eq!(rig.dsh.runs(&recent.id), 1);
}
