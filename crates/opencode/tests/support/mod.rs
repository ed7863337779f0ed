//! What both kinds of test need: a client in a temporary home, and a gate that keeps a record.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use opencode::{
    Access, Category, Ending, Gate, Host, Opencode, Outcome, Progress, Question, Request, Run, Settings, Verdict,
};
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

pub struct World {
    pub opencode: Opencode,
    pub settings: Settings,
    pub home: PathBuf,
    pub work: PathBuf,
    _temporary: TempDir,
}

impl World {
    pub fn new(settings: Settings) -> Self {
        let temporary = tempfile::tempdir().unwrap();
        let home = temporary.path().canonicalize().unwrap();
        let work = home.join("work");
        fs::create_dir(&work).unwrap();
        Self { opencode: client(&home), settings, home, work, _temporary: temporary }
    }

    pub fn task(&self, task: &str, watcher: &Arc<Watcher>) -> Run {
        let observer = watcher.clone();
        Run {
            task: task.into(),
            directory: self.work.clone(),
            session: None,
            access: Access::Guarded,
            gate: watcher.clone(),
            on_progress: Box::new(move |progress| observer.progress.lock().push(progress)),
            cancel: watcher.cancel.clone(),
        }
    }

    pub async fn perform(&self, run: Run) -> Outcome {
        self.opencode.run(&self.settings, run).await
    }

    pub async fn run(&self, task: &str) -> Outcome {
        self.perform(self.task(task, &Arc::default())).await
    }
}

pub fn client(home: &Path) -> Opencode {
    let environment = BTreeMap::from([
        ("HOME".into(), home.display().to_string()),
        ("PATH".into(), std::env::var("PATH").unwrap()),
        ("OPENAI_API_KEY".into(), "the-users-own".into()),
        ("DSH_LARK_APP_SECRET".into(), "hidden".into()),
    ]);
    let state_directory = home.join("state");
    Opencode::new(Host { secret_files: workspace::paths::secret_globs(&state_directory), state_directory, environment })
}

/// Plays the caller: the gate, the progress display and the Stop button.
#[derive(Default)]
pub struct Watcher {
    /// Commands that contain this are rejected.
    pub forbidden: Option<&'static str>,
    pub hesitation: Duration,
    pub requests: Mutex<Vec<Request>>,
    pub questions: Mutex<Vec<Question>>,
    pub progress: Mutex<Vec<Progress>>,
    /// Fires when a call to the gate has ended or was dropped.
    pub left_gate: CancellationToken,
    pub cancel: CancellationToken,
}

#[async_trait]
impl Gate for Watcher {
    async fn permit(&self, request: Request) -> Verdict {
        let _leaving = self.left_gate.clone().drop_guard();
        self.requests.lock().push(request.clone());
        tokio::time::sleep(self.hesitation).await;
        match (request.action, self.forbidden) {
            (opencode::Action::Shell { command }, Some(word)) if command.contains(word) => {
                Verdict::Reject("The Owner said no.".into())
            }
            _ => Verdict::Allow,
        }
    }

    /// Picks the last choice, or nothing if the question is headed "Ignored".
    async fn answer(&self, questions: Vec<Question>) -> Option<Vec<Vec<String>>> {
        self.questions.lock().extend(questions.clone());
        let pick = |question: &Question| Some(vec![question.choices.last()?.label.clone()]);
        questions.iter().map(|question| pick(question).filter(|_| question.header != "Ignored")).collect()
    }
}

pub fn category(outcome: &Outcome) -> Category {
    match &outcome.ending {
        Ending::Failed(failure) => failure.category,
        _ => panic!("did not fail: {outcome:?}"),
    }
}

pub async fn until(what: &str, mut condition: impl FnMut() -> bool) {
    let waiting = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_mins(1), waiting).await.unwrap_or_else(|_| panic!("never true: {what}"));
}

/// A zombie has ended, whether or not anybody collects it.
pub fn is_alive(pid: &str) -> bool {
    let state = std::process::Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
    state.trim_ascii().first().is_some_and(|state| *state != b'Z')
}
