//! What the model does with a prompt that has no script: it picks a scene by keyword.
//!
//! The demo keeps no state. The replies that follow the prompt in the history say which step comes next.

mod scenes;

use std::num::{NonZeroU32, NonZeroUsize};

use super::request::Completion;
use super::script::{OrMark, Step};
use scenes::{Cue, SCENES, Scene};

/// How the user messages start that dsh and opencode add by themselves.
const HOST_NOTES: [&str; 3] = ["Current runtime context", "<system-reminder>", "The user switched this session"];

/// Each in English and Chinese.
pub fn suggestions() -> impl Iterator<Item = [&'static str; 2]> {
    SCENES.iter().filter_map(|scene| scene.suggestion)
}

/// The suggestion that began the session, so that the demo's sessions can be told apart.
pub fn title(request: &Completion) -> Option<&'static str> {
    let mut prompts = suggestions().flatten().map(|prompt| prompt.trim_start_matches("/plan "));
    prompts.find(|prompt| request.texts("user").any(|(_, text)| text.contains(prompt)))
}

pub fn step(request: &Completion) -> Step {
    let is_prompt = |(_, text): &(usize, String)| !HOST_NOTES.iter().any(|note| text.starts_with(note));
    let (position, prompt) = request.texts("user").rfind(is_prompt).unwrap_or_default();
    let replies = request.texts("assistant").filter(|(at, _)| *at > position).count();
    let tool_result = request.texts("tool").next_back().map(|(_, text)| text).unwrap_or_default();

    let play = scene_for(&prompt).map_or(scenes::greeting as scenes::Play, |scene| scene.play);
    let cue = Cue { result: &tool_result, chinese: prompt.contains(|letter| ('一'..='鿿').contains(&letter)) };
    let mut step = play(&cue).into_iter().nth(replies).unwrap_or_else(|| Step::saying("That is all."));
    if let Some(name) = missing_tool(&step, request) {
        step = Step::saying(format!("This scene needs the tool `{name}`, which this session does not have."));
    }
    Step {
        first_token_ms: 300,
        piece_chars: step.piece_chars.or(NonZeroUsize::new(4)),
        tokens_per_second: step.tokens_per_second.or(NonZeroU32::new(60)),
        ..step
    }
}

fn scene_for(prompt: &str) -> Option<&'static Scene> {
    let prompt = prompt.to_lowercase();
    SCENES.iter().find(|scene| scene.keywords.iter().any(|keyword| prompt.contains(keyword)))
}

fn missing_tool(step: &Step, request: &Completion) -> Option<String> {
    step.tools.iter().find_map(|item| match item {
        OrMark::Item(call) if !request.tools.contains(&call.name) => Some(call.name.clone()),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_suggestion_selects_its_own_scene() {
        for suggestion in suggestions() {
            assert_eq!(suggestion.map(|prompt| scene_for(prompt).unwrap().suggestion), [Some(suggestion); 2]);
        }
    }
}
