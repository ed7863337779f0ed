//! The service, against the opencode crate's scripted ACP agent.

use std::{fs, sync::Arc};

use opencode::Category;
use serde_json::json;
use tempfile::TempDir;

use super::{
    history,
    record::{Delegation, Outcome},
    reply::{Reply, StopReason},
    run,
    service::{self, Filter},
};
use crate::{
    core::Core,
    host::{Host, Port},
};

struct NoDsh;

#[async_trait::async_trait]
impl Port for NoDsh {
    async fn call(&self, _: &'static str, _: String) -> Result<String, String> {
        Err("there is no dsh".into())
    }
}

fn open(home: &TempDir) -> Arc<Core> {
    let state = home.path().join("dsh/lark");
    let agent = concat!(env!("CARGO_MANIFEST_DIR"), "/../opencode/tests/support/agent.mjs");
    let settings = json!({ "opencode": { "command": "node", "args": [agent] } });
    fs::create_dir_all(&state).unwrap();
    fs::write(state.join("settings.json"), settings.to_string()).unwrap();
    let environment = json!({ "PATH": std::env::var("PATH").unwrap(), "SOME_TOKEN": "a-value-to-keep-quiet" });
    let options = json!({ "stateDir": state, "homeDir": home.path(), "environment": environment });
    Core::new(serde_json::from_value(options).unwrap(), Host(Arc::new(NoDsh)))
}

fn delegate(core: &Arc<Core>, id: &str, task: &str) -> impl Future<Output = Reply> + use<> {
    let (asker, directory) = (json!({ "session": "parent", "root": "parent" }), &core.options.home_dir);
    let parent =
        json!({ "asker": asker, "sandbox": "workspace-write", "workspace": directory, "directory": directory });
    let request = json!({ "id": id, "parent": parent, "task": task, "awaited": false });
    run::start(core.clone(), serde_json::from_value(request).unwrap())
}

async fn has_spoken(core: &Core, id: &str) {
    let mut changes = service::changes(core);
    changes.wait_for(|live| live[id].activity.en == "opencode is writing…").await.unwrap();
}

async fn ended(core: &Core) -> Vec<Delegation> {
    service::history(core, Filter::default()).await.unwrap().runs
}

#[tokio::test]
async fn a_run_is_live_until_it_is_cancelled_or_dsh_goes_and_then_in_the_history() {
    let home = tempfile::tempdir().unwrap();
    let core = open(&home);
    let (first, second) = (delegate(&core, "first", "hold a-value-to-keep-quiet"), delegate(&core, "second", "hold"));
    tokio::join!(has_spoken(&core, "first"), has_spoken(&core, "second"));
    assert_eq!(service::running(&core).iter().map(|it| &it.run.id).collect::<Vec<_>>(), ["first", "second"]);
    assert_eq!(ended(&core).await, []);

    assert!(service::cancel(&core, "first"));
    assert_eq!(first.await.stop_reason, StopReason::Aborted);
    assert!(!service::cancel(&core, "first"));
    assert_eq!(service::running(&core).len(), 1);
    core.delegations.close().await;
    assert_eq!(second.await.stop_reason, StopReason::Aborted);

    let mut runs = ended(&core).await;
    runs.sort_by(|a, b| a.id.cmp(&b.id));
    assert_eq!(runs.iter().map(|run| run.outcome).collect::<Vec<_>>(), [Outcome::Cancelled, Outcome::Interrupted]);
    assert!(runs[0].task.starts_with("hold") && !runs[0].task.contains("keep-quiet"));
    assert!(runs[0].session.is_some() && runs[0].duration_ms.is_some());
    assert_eq!(runs[0].model.as_deref(), Some("scripted/one"));
}

#[tokio::test]
async fn a_failure_in_the_background_gives_its_category_next_step_and_partial_answer() {
    let home = tempfile::tempdir().unwrap();
    let core = open(&home);
    let Reply { text, diagnostic, .. } = delegate(&core, "dying", "die").await;
    let diagnostic = diagnostic.unwrap();
    assert_eq!(text, diagnostic);
    assert!(diagnostic.contains("out of memory") && !diagnostic.contains("keep-quiet"), "{diagnostic}");
    assert!(diagnostic.starts_with("Crashed: opencode ended unexpectedly"), "{diagnostic}");
    assert!(diagnostic.contains(Category::Crashed.next_step()) && diagnostic.ends_with("Partial output:\npartial"));
    assert_eq!(ended(&core).await[0].failure.as_ref().unwrap().category, Category::Crashed);

    let long =
        opencode::Outcome { text: "长".repeat(5000), ..opencode::Outcome::new(opencode::Ending::Cancelled, None) };
    let Reply { text, diagnostic, .. } = Reply::new("id", long, false);
    assert_eq!(text.matches('长').count(), 5000);
    assert!(diagnostic.is_some_and(|it| it.len() <= 4096 && it.ends_with("ask for the rest]")));
    core.delegations.close().await;
}

#[tokio::test]
async fn health_models_and_the_model_test_use_the_settings() {
    let home = tempfile::tempdir().unwrap();
    let core = open(&home);
    assert_eq!(service::health(&core).await.unwrap().version, "2.2.5");
    assert_eq!(service::models(&core).await.unwrap().default, "scripted/one");
    assert_eq!(service::test_model(&core, "scripted/one").await.unwrap().answer, "OK");
    assert_eq!(service::test_model(&core, "no provider").await.unwrap_err().category, Category::Misconfigured);
    assert_eq!(ended(&core).await, []);
    core.delegations.close().await;
}

#[tokio::test]
async fn the_history_keeps_the_latest_thousand_and_filters_and_pages_them() {
    let home = tempfile::tempdir().unwrap();
    let core = open(&home);
    core.store.write(|db| db.execute_batch("PRAGMA synchronous = OFF"));
    for number in 0..1010 {
        let outcome = if number % 10 == 0 { Outcome::Failed } else { Outcome::Completed };
        let run =
            Delegation { id: number.to_string(), task: format!("Task {number}%"), outcome, ..Delegation::default() };
        history::save(&core.store, run);
    }
    for (filter, total, first) in [
        (json!({}), 1000, Some("1009")),
        (json!({ "page": 19 }), 1000, Some("59")),
        (json!({ "page": u32::MAX }), 1000, None),
        (json!({ "outcome": "failed", "page": 1 }), 100, Some("500")),
        (json!({ "text": " TASK 77% " }), 1, Some("77")),
        (json!({ "text": "task 9%" }), 0, None),
    ] {
        let page = service::history(&core, serde_json::from_value(filter.clone()).unwrap()).await.unwrap();
        assert_eq!((page.total, page.runs.first().map(|run| run.id.as_str())), (total, first), "{filter}");
    }
}
