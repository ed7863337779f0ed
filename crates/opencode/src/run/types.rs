//! What goes into a run, and what comes out.

use std::{path::PathBuf, sync::Arc};

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;
use ts_rs::TS;

use crate::{Failure, Gate};

pub struct Run {
    pub task: String,
    /// For a follow-up, the directory in which the session began.
    pub directory: PathBuf,
    /// The session to continue, from its latest [`Outcome`].
    pub session: Option<Session>,
    pub access: Access,
    pub gate: Arc<dyn Gate>,
    /// Called when something changes, not for each token. It must not block.
    pub on_progress: Box<dyn Fn(Progress) + Send + Sync>,
    pub cancel: CancellationToken,
}

/// Questions go to the gate at every level.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Access {
    /// Reads and searches go to the gate, and all else is rejected.
    ReadOnly,
    /// Every tool call goes to the gate.
    Guarded,
    /// Nothing asks, and the project's own opencode configuration applies.
    Free,
}

/// What a follow-up needs, also after a restart.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Session {
    /// opencode's id. A run that left work in the background ends with a new one.
    pub id: String,
    /// The cost of all its runs: opencode reports only this total.
    pub spent: f64,
}

#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct Progress {
    pub activity: Activity,
    pub tool_calls: u32,
    pub session_id: Option<String>,
    pub model: Option<String>,
}

#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub enum Activity {
    #[default]
    Starting,
    Thinking,
    Writing,
    /// `subject` is the command, path, pattern or URL, shortened; empty while the model is still writing it.
    Tool {
        name: String,
        subject: String,
    },
    /// The provider failed, and opencode is about to try again.
    Retrying {
        cause: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    pub ending: Ending,
    /// The final message. If the run did not complete, the last thing that opencode said.
    pub text: String,
    /// `None` when there is nothing to continue.
    pub session: Option<Session>,
    pub model: Option<String>,
    pub tool_calls: u32,
    pub usage: Usage,
    /// Of this run alone, in US dollars.
    pub cost: Option<f64>,
}

impl Outcome {
    /// For a run that did not get as far as a prompt.
    pub fn new(ending: Ending, session: Option<Session>) -> Self {
        Self { ending, text: String::new(), session, model: None, tool_calls: 0, usage: Usage::default(), cost: None }
    }
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub enum Ending {
    Completed,
    Cancelled,
    Failed(Failure),
}

/// opencode leaves out its own subagents, and any turn that ended in an error.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export, rename = "OpencodeUsage")]
pub struct Usage {
    /// Without those read from the cache.
    pub input_tokens: u64,
    pub cached_tokens: u64,
    /// With reasoning.
    pub output_tokens: u64,
}

impl Usage {
    pub(crate) fn add(&mut self, more: Self) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(more.cached_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
    }
}
