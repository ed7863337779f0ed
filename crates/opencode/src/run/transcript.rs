//! What a run's updates add up to. No I/O.

use std::{
    collections::{BTreeSet, HashMap},
    mem,
    time::Duration,
};

use crate::{
    Activity, Category, Failure, Usage,
    acp::{Change, ToolChange, ToolState, Update},
    failure::shorten,
};

const MAX_ANSWER_MIB: usize = 8;
const MAX_SUBJECT_BYTES: usize = 200;
/// opencode's own back-off stays below this; a longer wait is one that the provider demanded.
const LONGEST_RETRY_WAIT: Duration = Duration::from_mins(1);

#[derive(Default)]
pub struct Transcript {
    /// All text since the last tool call. It can span messages: the model goes on in a new one when it was cut off.
    answer: String,
    /// The last text that a tool call followed.
    narration: String,
    open_calls: HashMap<String, Call>,
    pub activity: Activity,
    pub tool_calls: u32,
    pub usage: Usage,
    pub session_cost: Option<f64>,
    /// The silence that opencode has announced.
    pub retry_wait: Duration,
    pub child_sessions: BTreeSet<String>,
    pub ran_commands: bool,
    pub used_background: bool,
}

struct Call {
    name: String,
    running: bool,
}

impl Transcript {
    /// Fails when the run should not go on.
    pub fn apply(&mut self, update: Update) -> Result<(), Failure> {
        let from_root = update.child.is_none();
        self.child_sessions.extend(update.child);
        self.retry_wait = Duration::ZERO;
        match update.change {
            Change::Text(text) if from_root => {
                if self.answer.len() + text.len() > MAX_ANSWER_MIB << 20 {
                    let detail = format!("opencode's answer is longer than {MAX_ANSWER_MIB} MiB.");
                    return Err(Failure::new(Category::OutputLimit, detail));
                }
                self.answer.push_str(&text);
                self.activity = Activity::Writing;
            }
            Change::Text(_) | Change::Thought => self.activity = Activity::Thinking,
            Change::Tool(change) => self.apply_to_call(change, from_root),
            Change::Cost(total) if from_root => self.session_cost = Some(total),
            Change::Retry { wait, cause } if wait > LONGEST_RETRY_WAIT => {
                // opencode caps the wait, so the provider may have asked for more.
                let minutes = (wait.as_secs() + 30) / 60;
                let detail = format!("The provider asks to wait at least {minutes} min: {}", cause.detail);
                return Err(Failure::new(cause.category, detail));
            }
            Change::Retry { wait, cause } => {
                self.retry_wait = wait;
                self.activity = Activity::Retrying { cause: shorten(&cause.detail, MAX_SUBJECT_BYTES) };
            }
            Change::Cost(_) | Change::Other => {}
        }
        Ok(())
    }

    fn apply_to_call(&mut self, change: ToolChange, from_root: bool) {
        self.ran_commands |= change.is_command;
        self.used_background |= change.in_background;
        if change.state == Some(ToolState::Ended) {
            self.open_calls.remove(&change.id);
            if self.open_calls.is_empty() {
                self.activity = Activity::Thinking;
            }
            return;
        }
        if !self.open_calls.contains_key(&change.id) {
            self.tool_calls = self.tool_calls.saturating_add(1);
            if from_root {
                self.set_answer_aside();
            }
        }
        let name = shorten(change.name.as_ref().or(change.title.as_ref()).map_or("", |name| name), MAX_SUBJECT_BYTES);
        let call = self.open_calls.entry(change.id).or_insert(Call { name, running: false });
        call.running |= change.state == Some(ToolState::Running);
        let subject = change.title.filter(|title| *title != call.name).unwrap_or_default();
        self.activity = Activity::Tool { name: call.name.clone(), subject: shorten(&subject, MAX_SUBJECT_BYTES) };
    }

    pub fn begin_turn(&mut self) {
        self.set_answer_aside();
        self.open_calls.clear();
        self.activity = Activity::Thinking;
    }

    fn set_answer_aside(&mut self) {
        if self.has_answer() {
            self.narration = mem::take(&mut self.answer);
        }
    }

    /// A subagent doesn't count: while it is alive, its own updates keep coming.
    pub fn is_running_a_tool(&self) -> bool {
        self.open_calls.values().any(|call| call.running && !matches!(call.name.as_str(), "subagent" | "task"))
    }

    pub fn has_answer(&self) -> bool {
        !self.answer.trim().is_empty()
    }

    pub fn last_words(&self) -> &str {
        if self.has_answer() { &self.answer } else { &self.narration }.trim_start_matches('\n').trim_end()
    }
}
