//! The services behind the settings page, with the simulator for Lark and a map for dsh's credentials.

use std::fs;

use parking_lot::Mutex;
use sim::{APP_ID, APP_SECRET as SECRET, Config, MEMBER, OWNER, Sim, Verdict};
use tempfile::TempDir;

use super::{
    scan::{Scan, ScanRequest},
    typed::{TypedApp, use_app},
    *,
};
use crate::{
    connection,
    health::Phase,
    host::{Host, Port},
    settings,
};

#[derive(Default)]
struct Vault(Mutex<Value>);

#[async_trait::async_trait]
impl Port for Vault {
    async fn call(&self, call: &'static str, request: String) -> Result<String, String> {
        let (request, mut vault) = (serde_json::from_str::<Value>(&request).unwrap(), self.0.lock());
        let name = request["name"].as_str().ok_or("unknown call")?;
        if call == "credentials.store" {
            vault[name] = request["value"].clone();
            return Ok("null".into());
        }
        Ok(vault[name].to_string())
    }
}

struct Desk {
    core: Arc<Core>,
    sim: Sim,
    vault: Arc<Vault>,
    dir: TempDir,
}

impl Desk {
    async fn new() -> Self {
        let sim = Sim::start(0, Config { registration_poll_seconds: 0, ..Config::default() }).await.unwrap();
        let (dir, vault) = (tempfile::tempdir().unwrap(), Arc::new(Vault::default()));
        let environment = json!({ "DSH_LARK_DOMAIN": sim.url() });
        let options = json!({ "stateDir": dir.path().join("lark"), "homeDir": dir.path(), "environment": environment });
        let core = Core::new(serde_json::from_value(options).unwrap(), Host(vault.clone()));
        settings::start(&core);
        core.tasks.spawn("connection", connection::maintain(core.clone()));
        Self { core, sim, vault, dir }
    }

    async fn link_becomes(&self, phase: Phase) {
        self.core.health.subscribe().wait_for(|link| link.view().state == phase).await.unwrap();
    }

    async fn code(&self, group_messages: bool) -> String {
        scan::begin(&self.core, ScanRequest { group_messages });
        match &*self.core.setup.scans.subscribe().wait_for(|scan| *scan != Scan::Starting).await.unwrap() {
            Scan::Waiting { url, .. } => url.clone(),
            other => panic!("{other:?}"),
        }
    }

    /// Gives the scopes that the app then has, and the end of the scan.
    async fn scan(&self, url: String, from: &str, verdict: Verdict) -> (Value, Scan) {
        let granted = self.sim.scan(&sim::Scan { url, verdict, from: Some(from.into()), ..sim::Scan::default() });
        let mut scans = self.core.setup.scans.subscribe();
        let end = scans.wait_for(|scan| !matches!(scan, Scan::Waiting { .. })).await.unwrap().clone();
        (granted.unwrap()["scopes"].take(), end)
    }

    async fn enter(&self, app_id: &str, secret: &str) -> Result<(), Problem> {
        use_app(&self.core, TypedApp { app_id: app_id.into(), secret: secret.into() }).await
    }
}

#[tokio::test]
async fn a_rescan_adds_scopes_and_keeps_the_owner() {
    let desk = Desk::new().await;
    let reads_groups = |scopes: &Value| scopes.as_array().unwrap().contains(&rights::GROUP_MESSAGES.into());
    let (_, declined) = desk.scan(desk.code(false).await, OWNER, Verdict::Deny).await;
    assert!(matches!(declined, Scan::Lapsed { .. }) && desk.core.settings.get().app_id.is_none());

    let (scopes, end) = desk.scan(desk.code(false).await, OWNER, Verdict::Approve).await;
    assert_eq!((reads_groups(&scopes), end), (false, Scan::Done));
    let (scopes, end) = desk.scan(desk.code(true).await, MEMBER, Verdict::Approve).await;
    assert_eq!((reads_groups(&scopes), end), (true, Scan::Done));
    assert_eq!(desk.core.settings.get().owner.as_deref(), Some(OWNER));
}

#[tokio::test]
async fn a_typed_app_is_saved_only_once_lark_accepts_it_and_voids_the_code_on_show() {
    let desk = Desk::new().await;
    desk.code(false).await;
    for (app_id, secret, field) in [(SECRET, APP_ID, "appId"), (APP_ID, " ", "secret"), (APP_ID, "wrong", "secret")] {
        assert_eq!(desk.enter(app_id, secret).await.unwrap_err().field.as_deref(), Some(field));
    }
    let file = desk.dir.path().join("lark/settings.json");
    assert!(!file.exists() && desk.vault.0.lock().is_null());

    desk.enter(&format!(" {APP_ID}\n"), &format!("{SECRET} ")).await.unwrap();
    desk.link_becomes(Phase::Connected).await;
    desk.core.setup.scans.subscribe().wait_for(|scan| *scan == Scan::Idle).await.unwrap();
    assert_eq!(desk.vault.0.lock()[APP_SECRET], SECRET);
    assert!(!fs::read_to_string(file).unwrap().contains(SECRET));
}

#[tokio::test]
async fn a_cancelled_code_and_a_broken_file_end_the_scan() {
    let desk = Desk::new().await;
    let mut scans = desk.core.setup.scans.subscribe();
    desk.code(false).await;
    desk.core.setup.scans.cancel();
    assert_eq!(*scans.borrow(), Scan::Idle);

    let url = desk.code(false).await;
    crate::private_file::replace(&desk.dir.path().join("lark/settings.json"), b"{").unwrap();
    let (_, end) = desk.scan(url, OWNER, Verdict::Approve).await;
    assert!(matches!(&end, Scan::Failed { reason } if reason.en.contains(APP_ID)), "{end:?}");
    assert!(desk.vault.0.lock()[APP_SECRET].is_null());
    scan::begin(&desk.core, ScanRequest::default());
    scans
        .wait_for(|scan| matches!(scan, Scan::Failed { reason } if reason.en.starts_with("settings.json")))
        .await
        .unwrap();
}

#[tokio::test]
async fn disconnecting_keeps_the_app_and_forgetting_does_not() {
    let desk = Desk::new().await;
    desk.enter(APP_ID, SECRET).await.unwrap();
    desk.link_becomes(Phase::Connected).await;
    disconnect(&desk.core).await.unwrap();
    desk.link_becomes(Phase::NotConfigured).await;
    assert!(desk.core.app().is_none());
    reconnect(&desk.core).await.unwrap();
    desk.link_becomes(Phase::Connected).await;
    forget_app(&desk.core).await.unwrap();
    desk.link_becomes(Phase::NotConfigured).await;
    assert!(desk.core.settings.get().app_id.is_none() && desk.vault.0.lock()[APP_SECRET].is_null());
}
