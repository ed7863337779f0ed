//! The simulator, the scripted dsh, and a plugin on a runtime of its own, which can be killed or have its clock moved.

use std::{
    path::PathBuf,
    sync::{Arc, Weak},
    time::Duration,
};

use bridge::{Plugin, host::Host};
use rusqlite::Connection;
use serde_json::json;
use sim::{APP_ID, APP_SECRET, Click, Clicked, Config, Fault, MessageView, NewChat, OWNER, Said, Say, Sim};
use tempfile::TempDir;
use tokio::{runtime::Handle, sync::oneshot, time::sleep};

use crate::dsh::{Dsh, HELD, closing, opening};

pub const KEY: &str = "a-model-key-that-is-secret";
pub const OTHER_KEY: &str = "one-that-has-no-known-shape";
const PATIENCE: Duration = Duration::from_mins(2);

struct Process {
    plugin: Arc<Plugin>,
    runtime: Handle,
    /// A skip goes on after its caller has left, and two at once would pause the clock twice.
    clock: Arc<tokio::sync::Mutex<()>>,
    /// Dropping it ends every task where it stands.
    alive: oneshot::Sender<()>,
    ended: oneshot::Receiver<()>,
}

pub struct Rig {
    pub sim: Sim,
    pub dsh: Dsh,
    home: TempDir,
    deaths: u32,
    process: Option<Process>,
}

pub fn fault(chat: &str, endpoint: &str, code: i64) -> Fault {
    Fault { chat: Some(chat.into()), endpoint: Some(endpoint.into()), code, ..Fault::default() }
}

pub fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

pub fn is_spinning(message: &MessageView) -> bool {
    let card = message.card.as_ref();
    card.is_some_and(|card| card.streaming || card.buttons.iter().any(|button| button.label == "Stop"))
}

impl Rig {
    pub async fn start() -> Self {
        let mut rig = Self::stopped().await;
        rig.boot().await;
        rig
    }

    pub async fn stopped() -> Self {
        // The simulator's rate limits go by the real clock, which the plugin's does not.
        let sim = Sim::start(0, Config { rate_limits: false, quota: None, ..Config::default() }).await.unwrap();
        let rig = Self { sim, dsh: Dsh::default(), home: tempfile::tempdir().unwrap(), deaths: 0, process: None };
        std::fs::create_dir_all(rig.state_dir()).unwrap();
        rig.set_budget(None);
        rig
    }

    pub fn set_budget(&self, calls: Option<u32>) {
        std::fs::write(self.state_dir().join("settings.json"), json!({ "monthlyBudget": calls }).to_string()).unwrap();
    }

    pub fn state_dir(&self) -> PathBuf {
        self.home.path().join(format!("dsh-{}/lark", self.deaths))
    }

    pub fn database(&self) -> Connection {
        Connection::open(self.state_dir().join("lark.db")).unwrap()
    }

    pub fn rows(&self, from: &str) -> u32 {
        self.database().query_row(&format!("SELECT count(*) FROM {from}"), [], |row| row.get(0)).unwrap()
    }

    pub fn live_tasks(&self) -> usize {
        self.process.as_ref().unwrap().runtime.metrics().num_alive_tasks()
    }

    pub async fn boot(&mut self) {
        let opened = self.sim.status().opened;
        self.launch().await;
        self.until("a connection", || (self.sim.status().opened > opened).then_some(())).await;
    }

    pub async fn launch(&mut self) {
        let environment = json!({
            "DSH_LARK_APP_ID": APP_ID, "DSH_LARK_APP_SECRET": APP_SECRET, "DSH_LARK_DOMAIN": self.sim.url(),
            "DSH_LARK_OWNER": OWNER, "DEEPSEEK_API_KEY": KEY, "AWS_SECRET_ACCESS_KEY": OTHER_KEY,
        });
        let options = json!({ "stateDir": self.state_dir(), "homeDir": self.home.path(), "environment": environment });
        let (dsh, (started, running)) = (self.dsh.clone(), oneshot::channel());
        std::thread::spawn(move || {
            let ((alive, killed), (end, ended)) = (oneshot::channel(), oneshot::channel());
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            runtime.block_on(async {
                let plugin = Plugin::start(serde_json::from_value(options).unwrap(), Host(Arc::new(dsh.clone())));
                let plugin = Arc::new(plugin);
                dsh.attach(Arc::downgrade(&plugin));
                drop(started.send(Process { plugin, runtime: Handle::current(), clock: Arc::default(), alive, ended }));
                let _ = killed.await;
            });
            drop((runtime, end));
        });
        self.process = Some(running.await.unwrap());
    }

    /// As for SIGTERM.
    pub async fn stop(&mut self) {
        let Process { plugin, runtime, alive, ended, .. } = self.process.take().unwrap();
        self.dsh.attach(Weak::new());
        runtime.spawn(async move { plugin.close().await }).await.unwrap();
        drop(alive);
        let _ = ended.await;
    }

    /// As for `kill -9`. The next start gets what had been committed, in a directory whose locks nobody holds.
    pub async fn kill(&mut self) {
        let Process { alive, ended, .. } = self.process.take().unwrap();
        drop(alive);
        let _ = ended.await;
        let (old, settings) = (self.database(), self.state_dir().join("settings.json"));
        self.deaths += 1;
        std::fs::create_dir_all(self.state_dir()).unwrap();
        old.execute("VACUUM INTO ?", [self.state_dir().join("lark.db").to_str().unwrap()]).unwrap();
        std::fs::copy(settings, self.state_dir().join("settings.json")).unwrap();
    }

    /// Moves the plugin's clock on.
    pub async fn skip(&self, span: Duration) {
        let Process { runtime, clock, .. } = self.process.as_ref().unwrap();
        let alone = clock.clone().lock_owned().await;
        let skipping = runtime.spawn(async move {
            let _alone = alone;
            tokio::time::pause();
            tokio::time::advance(span).await;
            tokio::time::resume();
        });
        skipping.await.unwrap();
    }

    /// Runs `work` while the plugin's clock goes about ten times as fast.
    pub async fn hurried<T>(&self, work: impl Future<Output = T>) -> T {
        let hurry = async {
            loop {
                sleep(Duration::from_millis(50)).await;
                self.skip(Duration::from_millis(450)).await;
            }
        };
        tokio::select! {
            done = work => done,
            () = hurry => unreachable!(),
        }
    }

    pub async fn until<T>(&self, what: &str, mut look: impl FnMut() -> Option<T>) -> T {
        let began = std::time::Instant::now();
        loop {
            if let Some(found) = look() {
                return found;
            }
            assert!(began.elapsed() < PATIENCE, "waited in vain for {what}");
            sleep(Duration::from_millis(20) + began.elapsed() / 20).await;
        }
    }

    /// Until every message is dealt with, and everything that was to be sent has been.
    pub async fn rest(&self) {
        let work =
            ["inbox WHERE message IS NOT NULL AND NOT late", "replies", "notices WHERE delivered_revision < revision"];
        let work = work.map(|rows| format!("SELECT 1 FROM {rows}")).join(" UNION ALL ");
        self.until("all work to end", || (self.rows(&format!("({work})")) == 0).then_some(())).await;
    }

    pub fn chat(&self) -> String {
        self.sim.new_chat(&NewChat::default())
    }

    pub fn post(&self, chat: &str, say: Say) -> Said {
        self.sim.say(Say { chat: Some(chat.into()), ..say }).unwrap()
    }

    /// Says something, and waits until it has been acked.
    pub async fn say(&self, chat: &str, text: &str) -> Said {
        let said = self.post(chat, Say::text(text));
        self.sim.settled(said.delivery.unwrap()).await;
        said
    }

    /// Starts a turn that the test writes.
    pub async fn hold(&self, chat: &str) -> Said {
        let said = self.say(chat, HELD).await;
        self.until("the turn to start", || (self.dsh.runs(&said.id) > 0).then_some(())).await;
        said
    }

    /// Starts a turn, and waits until its card shows the answer's opening.
    pub async fn begin(&self, chat: &str) -> Said {
        let said = self.hold(chat).await;
        self.dsh.write(&said.id, &format!("{}\n\n", opening(&said.id)));
        self.sees(chat, &opening(&said.id)).await;
        said
    }

    pub fn finish(&self, said: &Said) {
        // The turn's length is read from the clock of whoever ends it.
        let _clock = self.process.as_ref().unwrap().runtime.enter();
        self.dsh.write(&said.id, &closing(&said.id));
        self.dsh.end(&said.id);
    }

    pub async fn ask(&self, chat: &str) -> Said {
        let said = self.say(chat, "a question").await;
        self.sees(chat, &closing(&said.id)).await;
        said
    }

    pub fn shown(&self, chat: &str) -> Vec<MessageView> {
        self.sim.messages(chat).into_iter().filter(|message| message.from_bot && !message.recalled).collect()
    }

    pub fn text(&self, chat: &str) -> String {
        self.shown(chat).into_iter().map(|message| message.text + "\n").collect()
    }

    pub async fn sees(&self, chat: &str, words: &str) -> MessageView {
        self.until(words, || self.shown(chat).into_iter().find(|message| message.text.contains(words))).await
    }

    pub async fn click(&self, message: &MessageView, label: &str) -> Clicked {
        self.sim.click(&Click { message: message.id.clone(), label: label.into(), ..Click::default() }).await.unwrap()
    }

    pub fn calls(&self, endpoint: &str) -> Vec<sim::Call> {
        self.sim.calls(0).into_iter().filter(|call| call.endpoint.starts_with(endpoint)).collect()
    }

    pub async fn struck(&self, chat: &str) {
        let is_it = |call: &sim::Call| call.injected && call.chat.as_deref() == Some(chat);
        self.until("the fault to strike", || self.sim.calls(0).iter().any(is_it).then_some(())).await;
    }

    /// The whole answer stands in the chat once, and no card is left spinning.
    pub fn assert_answered_once(&self, said: &Said, case: &str) {
        let text = self.text(&said.chat);
        let counts = [opening(&said.id), closing(&said.id)].map(|mark| text.matches(&mark).count());
        assert_eq!(counts, [1, 1], "{case}: {text:.2000}");
        assert!(!self.shown(&said.chat).iter().any(is_spinning), "{case}: a card still spins: {text:.2000}");
    }
}
