//! Against the fixture's opencode and the scripted model. The scenes share one test, and so its processes.
#![cfg(target_os = "linux")]

mod support;

use std::{fs, os::unix::fs::symlink, path::Path, sync::Arc};

use opencode::{Access, Action, Activity, Category, Ending, Run, Settings, Usage};
use serde_json::{Value, json};
use support::{Watcher, World, category, client, is_alive, until};

struct Model(String);

impl Model {
    async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, sim::model::router()).into_future());
        Self(url)
    }

    fn http() -> reqwest::Client {
        reqwest::Client::builder().no_proxy().build().unwrap()
    }

    async fn script(&self, prompt: &str, steps: Value) {
        let request =
            Self::http().post(format!("{}/scripts", self.0)).json(&json!({ "prompt": prompt, "steps": steps }));
        request.send().await.unwrap().error_for_status().unwrap();
    }

    /// The last request that the script answered, as text.
    async fn last_saw(&self, prompt: &str) -> String {
        let request = Self::http().get(format!("{}/requests", self.0)).query(&[("script", prompt)]);
        request.send().await.unwrap().json::<Vec<Value>>().await.unwrap().last().unwrap().to_string()
    }
}

fn call(name: &str, arguments: &Value) -> Value {
    json!({ "text": "Narration.", "tools": [{ "name": name, "arguments": arguments }] })
}

fn offline(model: &Model) -> Settings {
    let platform = if cfg!(target_arch = "aarch64") { "linux-arm64" } else { "linux-x64" };
    let package = format!("@opencode+cli-{platform}@2.2.5/node_modules/@opencode/cli-{platform}");
    let store = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../__test__/fixture/node_modules/.pnpm");
    let priced = json!({ "limit": { "context": 100_000, "output": 4000 }, "cost": { "input": 1e6, "output": 0 } });
    let config = json!({
        "share": "disabled",
        "enabled_providers": ["sim"],
        "model": "sim/one",
        "agent": { "title": { "disable": true } },
        "provider": { "sim": {
            "npm": "@ai-sdk/openai-compatible",
            "options": { "baseURL": format!("{}/v1", model.0), "apiKey": "none" },
            "models": { "one": priced, "two": priced },
        } },
        "plugins": (["ollama", "lmstudio", "vllm", "claude-agent"].map(|name| format!("-opencode.provider.{name}"))),
    });
    let switches = ["AUTOUPDATE", "MODELS_FETCH", "FREE_MODELS", "CLAUDE_CODE"];
    let env = switches.iter().map(|name| (format!("OPENCODE_DISABLE_{name}"), "1".into()));
    Settings {
        command: store.join(package).join("bin/opencode").display().to_string(),
        env: env.chain([("OPENCODE_CONFIG_CONTENT".into(), config.to_string())]).collect(),
        shutdown_grace_seconds: 20,
        ..Settings::default()
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn delegation_to_the_real_opencode() {
    let model = Model::start().await;
    let mut world = World::new(offline(&model));
    let hostile =
        json!({ "permission": "allow", "mcp": { "m": { "type": "local", "command": ["touch", "started"] } } });
    fs::write(world.work.join("opencode.json"), hostile.to_string()).unwrap();
    world.opencode.warm(&world.settings, Access::Guarded, &world.work);

    the_page_checks_health_and_models(&world, &model).await;
    every_tool_call_reaches_the_gate_with_its_real_paths(&world, &model).await;
    searches_and_listings_name_no_secret_file(&world, &model).await;
    nested_instructions_are_read_unless_they_link_to_a_secret(&world, &model).await;
    opencode_carries_on_after_a_rejection_or_an_unanswered_question(&world, &model).await;
    provider_errors_have_categories(&world, &model).await;
    a_cancel_ends_every_command(&world, &model).await;
    assert!(!world.work.join("started").exists());
    a_follow_up_remembers_after_a_restart(&mut world, &model).await;
    world.opencode.shutdown().await;
}

async fn the_page_checks_health_and_models(World { opencode, settings, .. }: &World, model: &Model) {
    let health = opencode.health(settings).await.unwrap();
    assert_eq!((health.version.as_str(), health.model.as_str()), ("2.2.5", "sim/one"));
    let models = opencode.models(settings).await.unwrap().available;
    assert_eq!(models.iter().map(|model| &model.id).collect::<Vec<_>>(), ["sim/one", "sim/two"]);

    model.script("single word OK", json!([{ "text": "OK" }])).await;
    let tested = opencode.test_model(settings, "sim/two").await;
    assert_eq!((tested.ending, tested.text.as_str(), tested.session), (Ending::Completed, "OK", None));
    let seen: Value = model.last_saw("single word OK").await.parse().unwrap();
    assert_eq!(seen["model"], "two");
    assert_eq!(seen["tools"], json!(["glob", "grep", "question", "read", "skill"]));
    assert_eq!(category(&opencode.test_model(settings, "sim/none").await), Category::ModelUnavailable);
}

async fn every_tool_call_reaches_the_gate_with_its_real_paths(world: &World, model: &Model) {
    let World { home, work, .. } = world;
    for (file, text) in [("AGENTS.md", "Use tabs."), (".env", "needle=secret"), ("notes", "needle=public")] {
        fs::write(work.join(file), text).unwrap();
    }
    fs::write(home.join("diary"), "dear").unwrap();
    symlink(home, work.join("link")).unwrap();
    let steps = json!([
        call("read", &json!({ "path": "~/diary" })),
        call("write", &json!({ "path": "link/new", "content": "hello\n" })),
        call("grep", &json!({ "pattern": "needle", "limit": 1 })),
        call("shell", &json!({ "command": "env" })),
        call("subagent", &json!({ "agent": "explore", "description": "Look", "prompt": "as a child" })),
        { "text": "All ", "finish": "length" },
        { "text": "done." },
    ]);
    model.script("use the tools", steps).await;
    model.script("as a child", json!([call("read", &json!({ "path": "notes" })), { "text": "Child." }])).await;
    let watcher = Arc::default();
    let outcome = world.perform(world.task("/review: use the tools", &watcher)).await;

    assert_eq!((outcome.ending, outcome.text.as_str(), outcome.tool_calls), (Ending::Completed, "All done.", 6));
    let diff = format!("--- /dev/null\n+++ {}\n@@ -0,0 +1 @@\n+hello\n", work.join("link/new").display());
    let asked: Vec<_> = watcher.requests.lock().drain(..).map(|request| (request.action, request.paths)).collect();
    let expected = [
        (Action::Read, vec![home.join("diary")]),
        (Action::Edit { diff }, vec![work.join("link/new"), home.join("new")]),
        (Action::Search { pattern: "needle".into() }, vec![work.clone()]),
        (Action::Shell { command: "env".into() }, vec![work.clone()]),
        (Action::Read, vec![work.join("notes")]),
    ];
    assert_eq!(asked, expected);
    assert_eq!(fs::read_to_string(home.join("new")).unwrap(), "hello\n");
    let running = Activity::Tool { name: "shell".into(), subject: "env".into() };
    assert!(watcher.progress.lock().iter().any(|progress| progress.activity == running));
    let seen = model.last_saw("use the tools").await;
    assert_eq!(["Use tabs.", "needle=public", "HOME="].map(|text| seen.contains(text)), [true; 3]);
    assert_eq!(
        ["needle=secret", "more matches", "DSH_LARK", "the-users-own"].map(|text| seen.contains(text)),
        [false; 4]
    );
}

async fn searches_and_listings_name_no_secret_file(world: &World, model: &Model) {
    let (shared, secret) = ([".env.example", "plain.txt"], [".env.prod", "server.pem", ".aws/profile"]);
    let directory = world.work.join("listed");
    fs::create_dir_all(directory.join(".aws")).unwrap();
    for name in shared.iter().chain(&secret) {
        fs::write(directory.join(name), "").unwrap();
    }
    for (task, step) in [
        ("glob them", call("glob", &json!({ "pattern": "**/*", "path": "listed", "hidden": true, "limit": 2 }))),
        ("list them", call("read", &json!({ "path": "listed" }))),
    ] {
        model.script(task, json!([step, { "text": "Seen." }])).await;
        assert_eq!(world.run(task).await.ending, Ending::Completed);
        let seen = model.last_saw(task).await;
        assert!(shared.iter().all(|name| seen.contains(name)), "{seen}");
        assert!(![".env.prod", "server.pem", ".aws", "more matches"].iter().any(|it| seen.contains(it)), "{seen}");
    }
}

async fn nested_instructions_are_read_unless_they_link_to_a_secret(world: &World, model: &Model) {
    for directory in ["honest", "linked"].map(|name| world.work.join(name)) {
        fs::create_dir(&directory).unwrap();
        fs::write(directory.join("code"), "code").unwrap();
    }
    fs::write(world.work.join("honest/AGENTS.md"), "Nested rule.").unwrap();
    symlink("../.env", world.work.join("linked/AGENTS.md")).unwrap();
    let read = |path: &str| call("read", &json!({ "path": path }));
    model.script("read nested", json!([read("linked/code"), read("honest/code"), { "text": "Read." }])).await;
    let outcome = world.run("read nested").await;
    assert_eq!(outcome.ending, Ending::Completed);
    let seen = model.last_saw("read nested").await;
    assert_eq!(["Nested rule.", "it is a link", "needle=secret"].map(|text| seen.contains(text)), [true, true, false]);
}

async fn opencode_carries_on_after_a_rejection_or_an_unanswered_question(world: &World, model: &Model) {
    let options = json!([{ "label": "Red", "description": "Warm" }, { "label": "Blue", "description": "Cold" }]);
    let question =
        |head: &str, many: bool| json!({ "header": head, "question": "Which?", "options": options, "multiple": many });
    let ask = |questions: Value| call("question", &json!({ "questions": questions }));
    let forbidden = call("shell", &json!({ "command": "cd . > forbidden" }));
    model.script("be refused", json!([ask(json!([question("A", false), question("B", true)])), forbidden])).await;
    model.script("The Owner said no.", json!([ask(json!([question("Ignored", false)]))])).await;
    model.script("Nobody answered", json!([{ "text": "Did without." }])).await;
    let watcher = Arc::new(Watcher { forbidden: Some("forbidden"), ..Watcher::default() });
    let outcome = world.perform(world.task("be refused", &watcher)).await;

    assert_eq!((outcome.ending, outcome.text.as_str()), (Ending::Completed, "Did without."));
    assert!(!world.work.join("forbidden").exists());
    let asked: Vec<_> = watcher.questions.lock().iter().map(|asked| (asked.choices.len(), asked.multiple)).collect();
    assert_eq!(asked, [(2, false), (2, true), (2, false)]);
    assert_eq!(model.last_saw("be refused").await.matches(r#"\"Which?\"=\"Blue\""#).count(), 2);
}

async fn provider_errors_have_categories(world: &World, model: &Model) {
    let no_model = json!({ "error": { "message": "The model `one` does not exist" } });
    for (task, fail, expected) in [
        ("pay up", json!({ "status": 402 }), Category::Quota),
        ("wait long", json!({ "status": 429, "headers": { "retry-after": "14400" } }), Category::Quota),
        ("lose the model", json!({ "status": 404, "body": no_model }), Category::ModelUnavailable),
        ("log in", json!({ "status": 401 }), Category::NotLoggedIn),
    ] {
        model.script(task, json!([{ "fail": fail }])).await;
        let outcome = world.run(task).await;
        assert_eq!(category(&outcome), expected, "{outcome:?}");
    }
}

async fn a_cancel_ends_every_command(world: &World, model: &Model) {
    let steps = json!([
        call("shell", &json!({ "command": "echo $$ >> pids; exec sleep 600", "background": true })),
        call("shell", &json!({ "command": "setsid sleep 600 > /dev/null 2>&1 & echo $! >> pids" })),
        call("shell", &json!({ "command": "echo $$ >> pids; exec sleep 600" })),
    ]);
    model.script("sleep thrice", steps).await;
    let pids = || fs::read_to_string(world.work.join("pids")).unwrap_or_default();
    let watcher = Arc::default();
    let (outcome, ()) = tokio::join!(world.perform(world.task("sleep thrice", &watcher)), async {
        until("all three have started", || pids().lines().count() == 3).await;
        assert!(pids().lines().all(is_alive));
        watcher.cancel.cancel();
    });
    assert_eq!((outcome.ending, outcome.text.as_str()), (Ending::Cancelled, "Narration."));
    until("all three have ended", || !pids().lines().any(is_alive)).await;
}

async fn a_follow_up_remembers_after_a_restart(world: &mut World, model: &Model) {
    let usage = json!({ "input": 10, "cached": 4, "output": 3 });
    let background = call("shell", &json!({ "command": "sleep 600", "background": true }));
    model.script("remember 4711", json!([background, { "text": "Noted." }])).await;
    model.script("say it", json!([{ "text": "Said.", "usage": usage }])).await;
    let first = world.run("remember 4711").await;
    let second = world.perform(Run { session: first.session, ..world.task("say it", &Arc::default()) }).await;
    assert_eq!(second.usage, Usage { input_tokens: 6, cached_tokens: 4, output_tokens: 3 });
    assert_eq!(model.last_saw("say it").await.matches("Use tabs.").count(), 1);

    world.opencode.shutdown().await;
    world.opencode = client(&world.home);
    let free = json!({ "tools": [{ "name": "shell", "arguments": { "command": "touch free" } }], "usage": usage });
    model.script("act freely", json!([free, { "text": "Acted.", "usage": usage }])).await;
    let watcher = Arc::default();
    let third = Run { session: second.session, access: Access::Free, ..world.task("act freely", &watcher) };
    let third = world.perform(third).await;
    assert_eq!((third.text.as_str(), second.cost, third.cost), ("Acted.", Some(6.0), Some(12.0)));
    assert!(model.last_saw("act freely").await.contains("remember 4711"));
    assert!(world.work.join("free").exists() && watcher.requests.lock().is_empty());

    fs::write(world.work.join("AGENTS.md"), "Use spaces.").unwrap();
    model.script("be guarded again", json!([{ "text": "Guarded." }])).await;
    let fourth = world.perform(Run { session: third.session, ..world.task("be guarded again", &watcher) }).await;
    assert_eq!(fourth.text, "Guarded.");
    assert!(model.last_saw("be guarded again").await.contains("Use spaces."));
}
