//! The card of one agent turn.

mod layout;
mod lists;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, time::Duration};

pub use layout::{ANSWER_BYTES, ANSWER_ELEMENTS, Change, Layout, TABLES};
use serde::{Deserialize, Serialize};

use crate::{Button, Text, count, duration, text};

/// Everything that a turn's cards show. It is stored until they have arrived.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TurnView {
    pub activity: Activity,
    pub tools: Vec<ToolCall>,
    pub todos: Vec<Todo>,
    /// The model's Markdown, as written.
    pub answer: String,
    /// Uploaded image keys, by the destination that the answer links.
    pub images: BTreeMap<String, String>,
    /// Remarks of our own, shown under the answer.
    pub notes: Vec<Text>,
    pub buttons: Vec<Button>,
    pub ending: Option<Ending>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Activity {
    #[default]
    Thinking,
    Writing,
    Retrying,
    Stopping,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// The command, path or query, as one short line.
    pub subject: String,
    pub state: ToolState,
    /// What a long call is doing or waiting for right now.
    pub progress: Option<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ToolState {
    Running,
    Done,
    Failed,
    Abandoned,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Todo {
    pub content: String,
    pub state: TodoState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TodoState {
    Pending,
    InProgress,
    Completed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ending {
    pub outcome: Outcome,
    /// Why the turn did not simply finish, and what to do.
    pub explanation: Option<Text>,
    pub model: Option<String>,
    pub elapsed: Option<Duration>,
    pub tokens_in: u64,
    pub tokens_out: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    Done,
    Stopped,
    Interrupted,
    /// It will run later, on a card of its own.
    Postponed,
    Failed,
}

impl Outcome {
    pub fn label(self) -> Text {
        match self {
            Self::Done => text!("Done", "已完成"),
            Self::Stopped => text!("Stopped", "已停止"),
            Self::Interrupted => text!("Interrupted", "已中断"),
            Self::Postponed => text!("Postponed", "已推迟"),
            Self::Failed => text!("Failed", "未能完成"),
        }
    }
}

impl Ending {
    /// Outcome, model, time and tokens in one line.
    pub fn footer(&self) -> Text {
        let (input, output) = (count(self.tokens_in), count(self.tokens_out));
        let tokens = text!("{input} in, {output} out tokens", "输入 {input}，输出 {output} tokens");
        let parts = [
            Some(self.outcome.label()),
            self.model.as_ref().map(Text::verbatim),
            self.elapsed.map(duration),
            (self.tokens_in + self.tokens_out > 0).then_some(tokens),
        ];
        Text::join(parts.into_iter().flatten(), " · ")
    }
}

impl TurnView {
    pub fn running_tool(&self) -> Option<&ToolCall> {
        self.tools.iter().rfind(|tool| tool.state == ToolState::Running)
    }

    /// What the turn is doing now, and what one of its calls goes on doing in the background.
    pub fn status(&self) -> Text {
        let mut returned = self.tools.iter().filter(|call| call.state == ToolState::Done);
        let background = returned.rfind(|call| call.progress.is_some()).and_then(|call| call.progress.clone());
        Text::join([self.own_status()].into_iter().chain(background), " · ")
    }

    fn own_status(&self) -> Text {
        match (self.activity, self.running_tool()) {
            (Activity::Stopping, _) => text!("Stopping…", "正在停止…"),
            (_, Some(ToolCall { progress: Some(progress), .. })) => progress.clone(),
            (_, Some(ToolCall { name, subject, .. })) => text!("Running {name} {subject}", "正在运行 {name} {subject}"),
            (Activity::Thinking, None) => text!("Thinking…", "正在思考…"),
            (Activity::Writing, None) => text!("Writing…", "正在回答…"),
            (Activity::Retrying, None) => text!("The model failed to answer. Trying again…", "模型没有响应，正在重试…"),
        }
    }
}
