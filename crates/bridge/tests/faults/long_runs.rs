//! Hours and days, on a clock that is moved on, and what they cost.

use std::time::Duration;

use bridge::host::HostEvent;
use futures_util::future::join_all;
use serde_json::json;
use sim::LateWrites;

use crate::{
    dsh::closing,
    rig::{Rig, setting},
};

#[tokio::test]
async fn a_stream_that_silently_discards_is_left_after_nine_minutes() {
    let rig = Rig::start().await;
    let said = rig.begin(&rig.chat()).await;
    rig.sim.configure(|config| config.late_writes = LateWrites::Discard);
    rig.skip(Duration::from_mins(9)).await;
    let before = rig.sim.calls(0).len();
    rig.dsh.write(&said.id, "Later.\n\n");
    rig.sees(&said.chat, "Later.").await;
    assert!(rig.sim.calls(before).iter().all(|call| call.endpoint != "card.content"));
}

#[tokio::test]
async fn the_answer_does_not_depend_on_a_stream_that_ends_early() {
    for late_writes in [LateWrites::Refuse, LateWrites::Discard] {
        let rig = Rig::start().await;
        rig.sim.configure(|config| (config.streaming_window_ms, config.late_writes) = (1, late_writes));
        let said = rig.hold(&rig.chat()).await;
        rig.until("a card", || rig.shown(&said.chat).pop()).await;
        rig.dsh.write(&said.id, &format!("{}\n\n", crate::dsh::opening(&said.id)));
        rig.until("a late write", || rig.calls("card.content").pop()).await;
        if late_writes == LateWrites::Refuse {
            rig.dsh.write(&said.id, "Still here.\n\n");
            rig.sees(&said.chat, "Still here.").await;
            assert_eq!(rig.calls("card.content").len(), 1);
        }
        rig.finish(&said);
        rig.rest().await;
        rig.assert_answered_once(&said, "early end");
    }
}

#[tokio::test]
async fn a_long_turn_has_no_deadline_and_rings_when_it_ends() {
    let rig = Rig::start().await;
    let said = rig.begin(&rig.chat()).await;
    for minute in 0..25 {
        rig.skip(Duration::from_mins(1)).await;
        rig.dsh.write(&said.id, &format!("Minute {minute}.\n\n"));
        rig.sees(&said.chat, &format!("Minute {minute}.")).await;
    }
    rig.dsh.emit(&said.id, HostEvent::ToolCalled { id: "1".into(), name: "bash".into(), arguments: "{}".into() });
    rig.skip(Duration::from_mins(8)).await;
    rig.finish(&said);
    rig.rest().await;
    rig.assert_answered_once(&said, "long turn");
    assert!(rig.shown(&said.chat)[1].text.starts_with("Done · 3"), "{}", rig.text(&said.chat));
}

#[tokio::test]
async fn a_turn_that_dsh_starts_much_later_finds_its_chat() {
    let rig = Rig::start().await;
    let said = rig.ask(&rig.chat()).await;
    rig.skip(Duration::from_mins(16)).await;
    rig.dsh.wake(&said.id, "job");
    rig.dsh.write("job", "The job is done.");
    rig.dsh.end("job");
    rig.sees(&said.chat, "The job is done.").await;
}

#[tokio::test]
async fn an_idle_day_costs_no_call_and_releases_the_agent() {
    let rig = Rig::start().await;
    let said = rig.ask(&rig.chat()).await;
    rig.rest().await;
    rig.until("the reaction", || rig.calls("reaction").pop()).await;
    let before = rig.sim.status().metered;
    for _ in 0..48 {
        // An ack shows that the last pong has been read, so that the leap is not taken for silence.
        rig.sim.settled(rig.sim.event("unknown", &json!({}))).await;
        let pings = rig.sim.status().pings;
        rig.skip(Duration::from_mins(30)).await;
        rig.until("a ping", || (rig.sim.status().pings > pings).then_some(())).await;
    }
    assert_eq!((rig.sim.status().metered, rig.dsh.releases()), (before, 1));
    rig.ask(&said.chat).await;
}

/// `SOAK_TURNS` chooses a longer run.
#[tokio::test]
async fn turns_and_chats_leave_no_task_behind() {
    const AT_ONCE: usize = 10;
    let rig = Rig::start().await;
    let round = async || {
        let chats: Vec<_> = (0..AT_ONCE).map(|_| rig.chat()).collect();
        rig.hurried(join_all(chats.iter().map(|chat| rig.ask(chat)))).await;
        rig.rest().await;
    };
    round().await;
    let (first, turns) = (rig.live_tasks(), setting("SOAK_TURNS", 100));
    for _ in 1..turns / AT_ONCE {
        round().await;
    }
    // Each open connection is a task, and a later round may have needed more of them.
    rig.until("the turns' tasks to end", || (rig.live_tasks() <= first + 3 * AT_ONCE).then_some(())).await;
    println!("{first} tasks after {AT_ONCE} turns, and {} after {turns}", rig.live_tasks());
}

#[tokio::test]
async fn a_low_budget_slows_the_pace_and_tells_the_owner_once() {
    let mut rig = Rig::stopped().await;
    rig.set_budget(Some(8));
    rig.boot().await;
    let chat = rig.chat();
    for _ in 0..4 {
        rig.ask(&chat).await;
    }
    rig.stop().await;
    rig.boot().await;
    let before = rig.sim.calls(0).len();
    let said = rig.hold(&chat).await;
    rig.until("a card", || rig.shown(&chat).into_iter().find(|card| card.reply_to.as_ref() == Some(&said.id))).await;
    rig.finish(&said);
    rig.sees(&chat, &closing(&said.id)).await;
    rig.rest().await;
    let spent: Vec<_> = rig.sim.calls(before).iter().filter(|call| call.metered).map(|call| call.endpoint).collect();
    assert_eq!(spent, ["history", "card.create", "message.reply", "card.update"]);
    assert_eq!(rig.text("oc_owner").matches("running low").count(), 1);
    let counted = || rig.database().query_row("SELECT sum(calls) FROM calls", [], |row| row.get::<_, u32>(0)).unwrap();
    rig.until("every call to be counted", || (u64::from(counted()) == rig.sim.status().metered).then_some(())).await;
}

#[tokio::test]
async fn an_exhausted_quota_is_not_hammered_and_the_answer_outlasts_it() {
    let rig = Rig::start().await;
    let said = rig.begin(&rig.chat()).await;
    rig.sim.configure(|config| config.quota = Some(0));
    rig.finish(&said);
    let refused = || rig.sim.calls(0).iter().filter(|call| call.code == Some(99_991_403)).count();
    rig.until("a refusal", || (refused() > 0).then_some(())).await;
    for _ in 0..30 {
        rig.sim.settled(rig.sim.event("unknown", &json!({}))).await;
        rig.skip(Duration::from_mins(1)).await;
    }
    assert!(refused() <= 7, "{} calls in half an hour", refused());
    // The command line and the page read this. The chat's reply has to wait like any other.
    let link_says =
        |words| std::fs::read_to_string(rig.state_dir().join("link.json")).unwrap().contains(words).then_some(());
    rig.until("the status to name the quota", || link_says("quota is exhausted")).await;
    rig.say(&said.chat, "/status").await;
    rig.until("the reply to be stored", || (rig.rows("notices WHERE plain LIKE 'Status%'") == 1).then_some(())).await;
    rig.sim.configure(|config| config.quota = None);
    rig.skip(Duration::from_mins(10)).await;
    rig.hurried(rig.rest()).await;
    rig.assert_answered_once(&said, "quota");
    rig.sees(&said.chat, "answers wait until it is renewed").await;
    rig.until("the status to recover", || link_says("connected as")).await;
}
