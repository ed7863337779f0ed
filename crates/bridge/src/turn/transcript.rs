//! Folds a turn's host events into its view. No I/O.

use cards::{
    clip,
    secrets::Masker,
    turn::{Activity, Todo, TodoState, ToolCall, ToolState, TurnView},
};
use serde_json::Value;

use crate::host::{HostEvent, TodoItem, TodoStatus, Usage};

/// The argument that says most about a call, by preference.
const SUBJECT_KEYS: [&str; 8] = ["command", "pattern", "file_path", "path", "url", "query", "description", "name"];
const SUBJECT_CHARS: usize = 70;

#[derive(Default)]
pub struct Transcript {
    /// The answer up to here belongs to finished steps. The rest can still be taken back.
    settled: usize,
    pub model: Option<String>,
    pub usage: Usage,
}

impl Transcript {
    pub fn apply(&mut self, view: &mut TurnView, event: HostEvent, masker: &Masker) {
        let doing = |view: &mut TurnView, activity| {
            if view.activity != Activity::Stopping {
                view.activity = activity;
            }
        };
        match event {
            HostEvent::AttemptStarted => {
                view.answer.truncate(self.settled);
                doing(view, Activity::Thinking);
            }
            HostEvent::RetryScheduled => {
                view.answer.truncate(self.settled);
                doing(view, Activity::Retrying);
            }
            HostEvent::Reasoning => doing(view, Activity::Thinking),
            HostEvent::TextDelta { text } => {
                self.append(&mut view.answer, &text);
                doing(view, Activity::Writing);
            }
            HostEvent::StepAnswered { text, model, usage } => {
                view.answer.truncate(self.settled);
                self.append(&mut view.answer, &text);
                self.settled = view.answer.len();
                self.model = model.or(self.model.take());
                self.usage = Usage { input: self.usage.input + usage.input, output: self.usage.output + usage.output };
            }
            HostEvent::ToolCalled { id, name, arguments } => {
                // Masked first: clipping could cut a secret into something that is no longer recognised.
                let subject = clip(&masker.mask(&subject(&arguments)), SUBJECT_CHARS);
                view.tools.push(ToolCall { id, name, subject, state: ToolState::Running, progress: None });
                doing(view, Activity::Thinking);
            }
            HostEvent::ToolReturned { id, failed } => {
                if let Some(call) = view.tools.iter_mut().rfind(|call| call.id == id) {
                    call.state = match (failed, view.activity) {
                        (false, _) => ToolState::Done,
                        (true, Activity::Stopping) => ToolState::Abandoned,
                        (true, _) => ToolState::Failed,
                    };
                }
            }
            HostEvent::Todos { items } => view.todos = items.iter().map(|item| todo(item, masker)).collect(),
            _ => {}
        }
    }

    fn append(&self, answer: &mut String, text: &str) {
        // Each step's text is a paragraph of its own.
        if answer.len() == self.settled && !answer.is_empty() && !text.is_empty() {
            answer.push_str("\n\n");
        }
        answer.push_str(text);
    }
}

fn subject(arguments: &str) -> String {
    let arguments: Value = serde_json::from_str(arguments).unwrap_or_default();
    SUBJECT_KEYS.iter().find_map(|key| arguments[key].as_str()).unwrap_or_default().to_owned()
}

fn todo(item: &TodoItem, masker: &Masker) -> Todo {
    let state = match item.status {
        TodoStatus::Pending => TodoState::Pending,
        TodoStatus::InProgress => TodoState::InProgress,
        TodoStatus::Completed => TodoState::Completed,
    };
    Todo { content: masker.mask(&item.content).into_owned(), state }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer_after(events: impl IntoIterator<Item = HostEvent>) -> String {
        let (mut transcript, mut view) = (Transcript::default(), TurnView::default());
        events.into_iter().for_each(|event| transcript.apply(&mut view, event, &Masker::default()));
        view.answer
    }

    fn delta(text: &str) -> HostEvent {
        HostEvent::TextDelta { text: text.into() }
    }

    fn answered(text: &str) -> HostEvent {
        HostEvent::StepAnswered { text: text.into(), model: None, usage: Usage::default() }
    }

    #[test]
    fn repeated_deltas_are_all_kept() {
        assert_eq!(answer_after(["ha", "ha", "ha", "哈", "哈"].map(delta)), "hahaha哈哈");
    }

    #[test]
    fn a_retry_voids_its_own_step_only() {
        let events = [answered("First."), delta("Lost"), HostEvent::RetryScheduled, delta("Second.")];
        assert_eq!(answer_after(events), "First.\n\nSecond.");
    }

    #[test]
    fn the_whole_text_mends_or_stands_in_for_deltas() {
        assert_eq!(
            answer_after([delta("\u{fffd}"), delta("\u{fffd}"), answered("🎉"), answered(""), answered("ok")]),
            "🎉\n\nok"
        );
    }
}
