//! Against a scripted agent: what opencode won't do on demand, and the pool's rules.
#![cfg(unix)]

mod support;

use std::{fs, sync::Arc, time::Duration};

use opencode::{Access, Activity, Category, Ending, Run, Session, Settings};
use support::{Watcher, World, category, is_alive, until};

fn scripted() -> World {
    let agent = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/agent.mjs");
    let args = vec![agent.into()];
    World::new(Settings { command: "node".into(), args, shutdown_grace_seconds: 1, ..Settings::default() })
}

async fn has_spoken(watcher: &Watcher) -> String {
    let speaking = || watcher.progress.lock().iter().find(|progress| progress.activity == Activity::Writing).cloned();
    until("the agent speaks", || speaking().is_some()).await;
    speaking().unwrap().session_id.unwrap()
}

#[tokio::test]
async fn each_failure_has_its_category_keeps_the_partial_answer_and_spares_the_next_run() {
    let mut world = scripted();
    for (scene, expected, detail) in [
        ("empty", Category::EmptyAnswer, "without an answer"),
        ("refuse", Category::Refused, "refused"),
        ("garbage", Category::Protocol, "Segmentation fault"),
        ("torn", Category::Protocol, "not an ACP message"),
        ("huge", Category::Protocol, "32 MiB"),
        ("die", Category::Crashed, "7\nout of memory"),
        ("stall", Category::Stalled, "silent for 1 s"),
    ] {
        world.settings.stall_seconds = if matches!(scene, "stall" | "garbage") { 1 } else { 60 };
        let outcome = world.run(scene).await;
        assert_eq!((category(&outcome), outcome.text.as_str()), (expected, "partial"), "{outcome:?}");
        assert!(matches!(&outcome.ending, Ending::Failed(failure) if failure.detail.contains(detail)), "{outcome:?}");
        assert!(outcome.session.is_some());
    }
    assert_eq!(world.run("pid").await.ending, Ending::Completed);
}

#[tokio::test]
async fn a_run_that_cannot_start_says_why() {
    let world = scripted();
    let with = |name: &str, value: &str| Settings { env: [(name.into(), value.into())].into(), ..scripted().settings };
    for (settings, expected) in [
        (Settings { command: "no-such-opencode".into(), ..Settings::default() }, Category::NotInstalled),
        (Settings { command: "false".into(), ..Settings::default() }, Category::Misconfigured),
        (with("VERSION", "1.19.5"), Category::TooOld),
        (with("WITHOUT_PLUGIN", "1"), Category::Misconfigured),
        (with("OPENCODE_CONFIG_CONTENT", &r#"{"a":"#.repeat(30_000)), Category::Misconfigured),
        (Settings { small_model: Some("scripted/none".into()), ..scripted().settings }, Category::ModelUnavailable),
    ] {
        let outcome = world.opencode.run(&settings, world.task("pid", &Arc::default())).await;
        assert_eq!(category(&outcome), expected, "{outcome:?}");
    }
    let nowhere = Run { directory: world.home.join("missing"), ..world.task("pid", &Arc::default()) };
    assert_eq!(category(&world.perform(nowhere).await), Category::BadDirectory);
}

#[tokio::test]
async fn waiting_for_the_gate_or_a_tool_is_no_stall_and_nothing_is_allowed_always() {
    let mut world = scripted();
    world.settings.stall_seconds = 1;
    let watcher = Arc::new(Watcher { hesitation: Duration::from_millis(1500), ..Watcher::default() });
    let outcome = world.perform(world.task("slow", &watcher)).await;
    assert_eq!((outcome.ending, outcome.text.as_str()), (Ending::Completed, "once"));
}

#[tokio::test]
async fn rejections_are_bounded_and_a_read_only_run_does_not_ask_to_write() {
    let (world, watcher) = (scripted(), Arc::default());
    let outcome = world.perform(Run { access: Access::ReadOnly, ..world.task("insist", &watcher) }).await;
    assert_eq!(category(&outcome), Category::Rejected);
    assert_eq!(*watcher.requests.lock(), []);
}

#[tokio::test]
async fn the_gate_is_dropped_when_the_run_is_cancelled() {
    let (world, watcher) = (scripted(), Arc::new(Watcher { hesitation: Duration::MAX, ..Watcher::default() }));
    let (outcome, ()) = tokio::join!(world.perform(world.task("insist", &watcher)), async {
        until("the gate is asked", || !watcher.requests.lock().is_empty()).await;
        watcher.cancel.cancel();
    });
    assert_eq!(outcome.ending, Ending::Cancelled);
    assert!(watcher.left_gate.is_cancelled());
}

#[tokio::test]
async fn a_withdrawn_request_leaves_the_gate_while_the_run_goes_on() {
    let (world, watcher) = (scripted(), Arc::new(Watcher { hesitation: Duration::MAX, ..Watcher::default() }));
    let (outcome, ()) = tokio::join!(world.perform(world.task("withdraw", &watcher)), async {
        has_spoken(&watcher).await;
        // On a busy machine the withdrawal can come before the gate is asked.
        assert_eq!(watcher.left_gate.is_cancelled(), !watcher.requests.lock().is_empty());
        watcher.cancel.cancel();
    });
    assert_eq!(outcome.text, "cancelled");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn an_agent_that_ignores_a_cancel_is_killed_with_all_that_it_started() {
    let (world, watcher) = (scripted(), Arc::default());
    let (outcome, ()) = tokio::join!(world.perform(world.task("deaf", &watcher)), async {
        has_spoken(&watcher).await;
        watcher.cancel.cancel();
    });
    assert_eq!(outcome.ending, Ending::Cancelled);
    let (agent, orphan) = outcome.text.split_once(' ').unwrap();
    until("both have ended", || !is_alive(agent) && !is_alive(orphan)).await;
}

#[tokio::test]
async fn new_settings_get_a_new_process_and_the_old_one_stops_after_its_run() {
    let (world, watcher) = (scripted(), Arc::default());
    let old = world.run("pid").await.text;
    let (held, ()) = tokio::join!(world.perform(world.task("hold", &watcher)), async {
        let session = Some(Session { id: has_spoken(&watcher).await, spent: 0.0 });
        let overlapping = world.perform(Run { session, ..world.task("pid", &Arc::default()) }).await;
        assert_eq!(category(&overlapping), Category::SessionBusy);

        let changed = Settings { env: [("A".into(), "b".into())].into(), ..world.settings.clone() };
        assert_ne!(world.opencode.run(&changed, world.task("pid", &Arc::default())).await.text, old);
        assert!(is_alive(&old));
        watcher.cancel.cancel();
    });
    assert_eq!((held.ending, &held.text), (Ending::Cancelled, &old));
    until("the old process has ended", || !is_alive(&old)).await;
}

#[tokio::test]
async fn a_process_is_replaced_when_it_has_grown_and_stops_when_idle() {
    let mut world = scripted();
    let mut pids = Vec::new();
    for index in 0..50 {
        let directory = world.work.join(index.to_string());
        fs::create_dir(&directory).unwrap();
        pids.push(world.perform(Run { directory, ..world.task("pid", &Arc::default()) }).await.text);
    }
    pids.dedup();
    assert_eq!(pids.len(), 2);
    world.settings.idle_seconds = 0;
    assert_eq!(world.run("pid").await.text, pids[1]);
    until("both have ended", || !pids.iter().any(|pid| is_alive(pid))).await;
}

#[tokio::test]
async fn shutdown_cancels_runs_and_leaves_no_process() {
    let (world, watcher) = (scripted(), Arc::default());
    let (outcome, ()) = tokio::join!(world.perform(world.task("hold", &watcher)), async {
        has_spoken(&watcher).await;
        world.opencode.shutdown().await;
    });
    assert_eq!(outcome.ending, Ending::Cancelled);
    assert!(!is_alive(&outcome.text));
    assert_eq!(world.run("pid").await.ending, Ending::Cancelled);
}

#[tokio::test]
async fn a_stray_line_fails_no_run_that_carries_on() {
    let (world, watcher) = (scripted(), Arc::default());
    let (held, ()) = tokio::join!(world.perform(world.task("hold", &watcher)), async {
        has_spoken(&watcher).await;
        let noisy = world.run("noisy").await;
        assert_eq!((noisy.ending, noisy.text.as_str()), (Ending::Completed, "fine"));
        watcher.cancel.cancel();
    });
    assert_eq!(held.ending, Ending::Cancelled);
}

#[tokio::test]
async fn a_damaged_message_fails_only_the_run_that_it_was_for() {
    let world = scripted();
    for scene in ["tornUpdate", "tornResult", "hugeUpdate"] {
        let watcher = Arc::default();
        let (held, ()) = tokio::join!(world.perform(world.task("hold", &watcher)), async {
            has_spoken(&watcher).await;
            let damaged = world.run(scene).await;
            assert_eq!((category(&damaged), damaged.text.as_str()), (Category::Protocol, "partial"), "{scene}");
            watcher.cancel.cancel();
        });
        assert_eq!(held.ending, Ending::Cancelled, "{scene}");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_process_stops_when_it_and_its_children_hold_too_much_memory() {
    let mut world = scripted();
    world.settings.memory_limit_mib = 128;
    let swollen = world.run("swell").await.text;
    assert!(swollen.parse::<u32>().is_ok());
    until("it has ended", || !is_alive(&swollen)).await;
}
