//! Messages that were missed, come late, come twice, or cannot be taken.

use std::time::Duration;

use sim::{ChatKind, Click, Fault, NewChat, STRANGER, Said, Say};

use crate::{
    dsh::closing,
    rig::{Rig, fault},
};

const HOUR_MS: f64 = 3_600_000.0;

fn miss(rig: &Rig, chat: &str, text: &str) -> Said {
    rig.post(chat, Say { history_only: true, ..Say::text(text) })
}

async fn reconnect(rig: &Rig) {
    let opened = rig.sim.status().opened;
    rig.sim.reset_sockets();
    rig.until("a new socket", || (rig.sim.status().opened > opened).then_some(())).await;
}

#[tokio::test]
async fn a_half_open_socket_is_noticed_and_what_it_missed_runs_in_order() {
    let rig = Rig::start().await;
    let chat = rig.ask(&rig.chat()).await.chat;
    let running = rig.begin(&rig.chat()).await;
    rig.sim.half_open();
    let missed = ["one", "two", "three", "four"].map(|text| miss(&rig, &chat, text));
    rig.hurried(rig.sees(&chat, &closing(&missed[3].id))).await;
    rig.finish(&running);
    rig.rest().await;
    assert_eq!(rig.dsh.prompts()[2..], ["one", "two", "three", "four"]);
    rig.assert_answered_once(&running, "ran through the gap");
}

#[tokio::test]
async fn twenty_chats_are_looked_at_and_the_others_on_their_next_message() {
    let mut rig = Rig::start().await;
    let oldest = rig.ask(&rig.chat()).await.chat;
    for _ in 0..20 {
        rig.say(&rig.chat(), "/stop").await;
    }
    rig.rest().await;
    rig.stop().await;
    let missed = ["one", "two", "three"].map(|text| miss(&rig, &oldest, text));
    rig.boot().await;
    rig.until("the looks", || (rig.rows("places WHERE gap_ms IS NOT NULL") == 1).then_some(())).await;
    assert_eq!((rig.calls("history").len(), rig.dsh.runs(&missed[0].id)), (20, 0));
    rig.sim.settled(rig.sim.redeliver(&missed[1].id).unwrap().unwrap()).await;
    rig.rest().await;
    assert_eq!(rig.dsh.prompts()[1..], ["one", "two", "three"]);
}

#[tokio::test]
async fn a_flapping_link_is_not_swept_each_time_and_a_failed_look_is_repeated() {
    let rig = Rig::start().await;
    let chat = rig.ask(&rig.chat()).await.chat;
    for _ in 0..8 {
        rig.skip(Duration::from_secs(3)).await;
        reconnect(&rig).await;
    }
    assert!(rig.calls("history").len() <= 4, "{} looks", rig.calls("history").len());
    rig.sim.fail(fault(&chat, "history", 500));
    let missed = miss(&rig, &chat, "during the flapping");
    reconnect(&rig).await;
    rig.hurried(rig.sees(&chat, &closing(&missed.id))).await;
}

#[tokio::test]
async fn history_passes_the_same_checks_as_events() {
    let rig = Rig::start().await;
    let topics = rig.sim.new_chat(&NewChat { kind: ChatKind::Topic, ..NewChat::default() });
    let addressed = |text: &str| Say { at_bot: true, ..Say::text(text) };
    let first = rig.post(&topics, addressed("first"));
    rig.sees(&topics, &closing(&first.id)).await;
    let unheard = |say| rig.post(&topics, Say { history_only: true, ..say });
    unheard(Say::text("chatter"));
    unheard(Say { from: Some(STRANGER.into()), ..addressed("stranger") });
    unheard(Say { from_bot: true, ..addressed("bot") });
    rig.sim.recall(&unheard(addressed("recalled")).id).unwrap();
    let follow_up = unheard(Say { reply_to: Some(first.id.clone()), in_thread: true, ..addressed("follow-up") });
    reconnect(&rig).await;
    assert_eq!(rig.hurried(rig.sees(&topics, &closing(&follow_up.id))).await.thread, first.thread);
    rig.rest().await;
    assert_eq!(rig.dsh.prompts().len(), 2);
}

#[tokio::test]
async fn an_old_message_shows_its_age_and_runs_only_when_asked_also_after_a_restart() {
    let mut rig = Rig::start().await;
    let old = |rig: &Rig| rig.post(&rig.chat(), Say { age_ms: 3.0 * HOUR_MS, ..Say::text("deploy") });
    let (wanted, unwanted, recalled) = (old(&rig), old(&rig), old(&rig));
    let offer = rig.sees(&wanted.chat, "Sent 3 h ago").await;
    rig.kill().await;
    rig.boot().await;
    let stranger =
        Click { message: offer.id.clone(), label: "Run".into(), from: Some(STRANGER.into()), ..Click::default() };
    rig.sim.click(&stranger).await.unwrap();
    rig.click(&rig.sees(&unwanted.chat, "deploy").await, "Discard").await;
    rig.sees(&recalled.chat, "deploy").await;
    rig.sim.recall(&recalled.id).unwrap();
    rig.sees(&recalled.chat, "Recalled").await;
    assert!(rig.dsh.prompts().is_empty());

    let action = Some(rig.click(&offer, "Run").await.action);
    let again = rig.sim.click(&Click { message: offer.id, action, ..Click::default() }).await.unwrap();
    assert_eq!(again.toast.unwrap()["type"], "error");
    rig.rest().await;
    rig.assert_answered_once(&wanted, "run");
    assert_eq!((rig.dsh.prompts().len(), rig.text(&unwanted.chat).as_str()), (1, "Discarded.\n"));
}

#[tokio::test]
async fn a_message_that_cannot_be_stored_is_not_acked_and_runs_once_there_is_room() {
    let rig = Rig::start().await;
    rig.sim.configure(|config| config.redelivery_ms.clear());
    let chat = rig.chat();
    let full = "CREATE TRIGGER no_room BEFORE INSERT ON inbox BEGIN SELECT raise(ABORT, 'no room'); END";
    rig.database().execute_batch(full).unwrap();
    let refused = [rig.say(&chat, "one").await, rig.say(&chat, "two").await];
    rig.sees(&chat, "cannot store").await;
    assert!(rig.sim.deliveries().iter().all(|delivery| !delivery.acked));
    rig.database().execute_batch("DROP TRIGGER no_room").unwrap();
    rig.skip(Duration::from_mins(1)).await;
    rig.hurried(rig.sees(&chat, &closing(&refused[1].id))).await;
    assert_eq!(rig.dsh.prompts(), ["one", "two"]);
    assert_eq!(rig.text(&chat).matches("cannot store").count(), 1);
}

#[tokio::test]
async fn a_damaged_database_is_left_as_it_is_and_the_plugin_connects_once_it_is_moved() {
    let mut rig = Rig::stopped().await;
    let (path, damaged) = (rig.state_dir().join("lark.db"), "not a database ".repeat(500));
    std::fs::write(&path, &damaged).unwrap();
    rig.launch().await;
    rig.until("the lock", || rig.state_dir().join(format!("{}.lock", sim::APP_ID)).exists().then_some(())).await;
    rig.skip(Duration::from_secs(1)).await;
    assert_eq!((std::fs::read_to_string(&path).unwrap(), rig.sim.status().opened), (damaged, 0));
    std::fs::remove_file(path).unwrap();
    rig.until("a connection", || (rig.sim.status().opened > 0).then_some(())).await;
    rig.ask(&rig.chat()).await;
}

#[tokio::test]
async fn a_huge_message_and_a_flood_are_refused_once() {
    let rig = Rig::start().await;
    let (chat, flooded) = (rig.chat(), rig.chat());
    rig.say(&chat, &"x".repeat(300_000)).await;
    rig.sees(&chat, "over 256 KB").await;
    let flood: Vec<_> = (0..125).map(|_| rig.post(&flooded, Say::text("/stop"))).collect();
    rig.sim.settled(flood[124].delivery.unwrap()).await;
    rig.hurried(rig.rest()).await;
    let text = rig.text(&flooded);
    assert_eq!([text.matches("Nothing is running").count(), text.matches("over 120 messages").count()], [120, 1]);
    assert!(rig.dsh.prompts().is_empty());
}

async fn comment_while_failing(endpoint: &str, code: i64) -> Rig {
    let rig = Rig::start().await;
    rig.sim.fail(Fault { endpoint: Some(endpoint.into()), code, times: None, ..Fault::default() });
    let comment = serde_json::json!({ "file": "Doc1", "text": "<@bot> a question" });
    rig.sim.write_comment(serde_json::from_value(comment).unwrap()).unwrap();
    rig
}

#[tokio::test]
async fn a_comment_that_lark_keeps_failing_to_read_is_given_up() {
    let rig = comment_while_failing("comment.query", 1_069_399).await;
    rig.hurried(rig.sees("oc_owner", "could not be read")).await;
    rig.rest().await;
}

#[tokio::test]
async fn an_answer_that_a_document_keeps_failing_to_take_goes_to_the_direct_chat() {
    let rig = comment_while_failing("comment.reply", 1_069_301).await;
    rig.hurried(rig.sees("oc_owner", "so the answer is here")).await;
    assert!((2..10).contains(&rig.calls("comment.reply").len()));
}
