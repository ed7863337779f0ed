//! The mediator with no Lark app, and a shim that is scripted.

use futures_util::StreamExt;
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use super::*;
use crate::host::{Host, Port};

/// Answers every prompt in the same way.
struct Desk(Value);

#[async_trait::async_trait]
impl Port for Desk {
    async fn call(&self, name: &'static str, _request: String) -> Result<String, String> {
        Ok(if name == "decisions.show" { self.0.to_string() } else { "null".into() })
    }
}

fn start(outcome: Value) -> (Arc<Core>, tempfile::TempDir) {
    let home = tempfile::tempdir().unwrap();
    let options = json!({ "stateDir": home.path().join("lark"), "homeDir": home.path(), "environment": {} });
    (Core::new(serde_json::from_value(options).unwrap(), Host(Arc::new(Desk(outcome)))), home)
}

fn request(core: &Arc<Core>, root: &str, subject: Subject, scope: Option<&str>) -> JoinHandle<Verdict> {
    let (core, asker) = (core.clone(), Asker { session: "child".into(), root: root.into(), call: None });
    let reason = cards::Text::verbatim("Why");
    let approval = Approval { tool: "tool".into(), subject, reason, rule_scope: scope.map(Into::into) };
    tokio::spawn(async move { approve(&core, asker, approval).await })
}

fn command(command: &str) -> Subject {
    Subject::Command { command: command.into(), directory: None }
}

fn edit(path: &str, diff: &str) -> Subject {
    Subject::Diff { paths: vec![path.into()], diff: diff.into() }
}

async fn listed(core: &Arc<Core>) -> String {
    core.decisions.open.subscribe().wait_for(|open| !open.is_empty()).await.unwrap();
    core.decisions.waiting()[0].id.clone()
}

#[tokio::test]
async fn a_request_that_nobody_can_answer_is_rejected_with_the_reason() {
    let (core, _home) = start(json!({ "kind": "unavailable" }));
    let verdict = request(&core, "root", command("ls"), None).await.unwrap();
    assert!(matches!(&verdict, Verdict::Rejected(why) if why.contains("no chat")), "{verdict:?}");
    assert!(core.decisions.waiting().is_empty());
}

#[tokio::test]
async fn a_listed_request_is_answered_once_or_expires_with_its_future() {
    let (core, _home) = start(json!({ "kind": "listed" }));
    let (asking, id) = (request(&core, "root", command("ls"), None), listed(&core).await);
    assert!(core.decisions.respond_at_desk(&id, Response::AlwaysAllow).is_err());
    assert!(core.decisions.respond_at_desk(&id, Response::Answers { answers: Vec::new() }).is_err());
    core.decisions.respond_at_desk(&id, Response::Allow).unwrap();
    assert!(core.decisions.respond_at_desk(&id, Response::Reject).is_err());
    assert_eq!(asking.await.unwrap(), Verdict::Allowed);

    let (asking, id) = (request(&core, "root", command("ls"), None), listed(&core).await);
    let mut changes = core.decisions.changes();
    asking.abort();
    changes.next().await;
    assert!(core.decisions.waiting().is_empty());
    assert!(core.decisions.respond_at_desk(&id, Response::Allow).is_err());
}

#[tokio::test]
async fn a_rule_covers_one_command_or_path_in_one_scope_and_session() {
    let (core, _home) = start(json!({ "kind": "listed" }));
    for subject in [command("ls"), edit("/a", "+1")] {
        let asking = request(&core, "root", subject, Some("scope"));
        core.decisions.respond_at_desk(&listed(&core).await, Response::AlwaysAllow).unwrap();
        asking.await.unwrap();
    }
    for subject in [command("ls"), edit("/a", "+2")] {
        assert_eq!(request(&core, "root", subject, Some("scope")).await.unwrap(), Verdict::Allowed);
    }
    for (root, subject, scope) in [
        ("root", command("ls; id"), Some("scope")),
        ("root", Subject::Command { command: "ls".into(), directory: Some("/".into()) }, Some("scope")),
        ("root", edit("/a/b", "+1"), Some("scope")),
        ("root", command("ls"), Some("other")),
        ("root", command("ls"), None),
        ("other", command("ls"), Some("scope")),
    ] {
        let mut asking = request(&core, root, subject.clone(), scope);
        tokio::select! {
            id = listed(&core) => core.decisions.respond_at_desk(&id, Response::Reject).unwrap(),
            _ = &mut asking => panic!("nobody was asked for {subject:?} in {root}, {scope:?}"),
        }
    }
}

#[tokio::test]
async fn only_the_exact_choice_in_dshs_prompt_allows() {
    for (selected, typed, allowed) in [
        (json!(["Allow once"]), None, true),
        (json!(["Allow once"]), Some("but not there"), false),
        (json!(["Always allow"]), None, false),
        (json!([]), None, false),
    ] {
        let response = json!({ "kind": "answers", "answers": [{ "selected": selected, "typed": typed }] });
        let (core, _home) = start(json!({ "kind": "responded", "response": response }));
        let verdict = request(&core, "root", command("ls"), None).await.unwrap();
        assert_eq!(verdict == Verdict::Allowed, allowed, "{response}");
    }
}

#[tokio::test]
async fn a_session_cannot_pile_up_requests() {
    let (core, _home) = start(json!({ "kind": "listed" }));
    let asking = (0..=OPEN_PER_SESSION).map(|_| request(&core, "root", command("ls"), None));
    let (verdict, ..) = futures_util::future::select_all(asking).await;
    assert!(matches!(verdict.unwrap(), Verdict::Rejected(why) if why.contains("already waiting")));
    assert_eq!(core.decisions.waiting().len(), OPEN_PER_SESSION);
}
