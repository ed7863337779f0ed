//! Which script answers a request, and how far each session has got in it.

use std::collections::HashMap;
use std::iter;
use std::num::NonZeroUsize;

use super::request::Completion;
use super::script::{Script, Step};

#[derive(Default)]
pub struct Playback {
    scripts: Vec<Script>,
    /// Steps are counted here, not read off the history, because a failed attempt leaves no message behind.
    played: HashMap<Performance, usize>,
}

/// One run through a script. Another session, or the same prompt sent again, starts from the first step.
#[derive(PartialEq, Eq, Hash)]
struct Performance {
    script: usize,
    session_id: Option<String>,
    prompt_position: usize,
}

impl Playback {
    pub fn add(&mut self, script: Script) {
        self.scripts.push(script);
    }

    /// The matching script's prompt and its next step, or `None` if no script matches or it has run out.
    pub fn next_step(&mut self, request: &Completion) -> Option<(String, Step)> {
        let (prompt_position, (index, script)) = request.texts("user").rev().find_map(|(position, text)| {
            let matching = self.scripts.iter().enumerate().filter(|(_, script)| text.contains(&script.prompt));
            Some((position, matching.max_by_key(|(_, script)| script.prompt.len())?))
        })?;
        let performance = Performance { script: index, session_id: request.session_id.clone(), prompt_position };
        let played = self.played.entry(performance).or_default();
        let mut steps =
            script.steps.iter().flat_map(|step| iter::repeat_n(step, step.times.map_or(1, NonZeroUsize::get)));
        let step = steps.nth(*played)?.clone();
        *played += 1;
        Some((script.prompt.clone(), step))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::model::request::Purpose;

    fn playback(scripts: Value) -> Playback {
        Playback { scripts: serde_json::from_value(scripts).unwrap(), ..Playback::default() }
    }

    /// Steps are told apart by their finish reason.
    fn ask(playback: &mut Playback, session: &str, prompts: &[&str]) -> Option<String> {
        let request = Completion {
            purpose: Purpose::Turn,
            session_id: Some(session.to_owned()),
            model: String::new(),
            messages: prompts.iter().map(|text| json!({"role": "user", "content": text})).collect(),
            tools: Vec::new(),
        };
        playback.next_step(&request)?.1.finish
    }

    #[test]
    fn steps_advance_for_each_session_and_each_sending_of_the_prompt() {
        let mut model = playback(json!([{"prompt": "go", "steps": [{"finish": "a", "times": 2}, {"finish": "b"}]}]));
        let replies: Vec<_> = (0..4).map(|_| ask(&mut model, "one", &["go", "a note"])).collect();
        assert_eq!(replies, [Some("a".into()), Some("a".into()), Some("b".into()), None]);
        assert_eq!(ask(&mut model, "two", &["go"]).unwrap(), "a");
        assert_eq!(ask(&mut model, "one", &["go", "a note", "go"]).unwrap(), "a");
    }

    #[test]
    fn the_latest_message_wins_and_then_the_longest_prompt() {
        let mut model = playback(json!([
            {"prompt": "task 10", "steps": [{"finish": "ten"}]},
            {"prompt": "task 1", "steps": [{"finish": "one"}]},
        ]));
        assert_eq!(ask(&mut model, "s", &["task 10"]).unwrap(), "ten");
        assert_eq!(ask(&mut model, "s", &["task 10", "task 1"]).unwrap(), "one");
        assert_eq!(ask(&mut model, "s", &["something else"]), None);
    }
}
