//! What a member's turn may do with tools.

mod rights;
mod rule;

use std::path::Path;

pub use rights::{Rights, Speaker, Speakers};
pub use rule::{Ruling, Use, rule};
use workspace::paths::Workspace;

use crate::core::Core;

pub const QUESTIONS: &[crate::host::questions::Question] = &[];

#[derive(Default)]
pub struct Limits {}

/// Who is behind what a dsh session is doing now. Work that outlives the turn keeps the answer.
pub async fn speakers(core: &Core, session: &str) -> Speakers {
    let turn = core.app().and_then(|app| app.conversation(&app.sessions.place_of(session)?).overview().turn);
    let speakers = turn.into_iter().flat_map(|turn| {
        turn.speakers.into_iter().map(move |person| Speaker { person, place: turn.origin.place.clone() })
    });
    Speakers(speakers.collect())
}

/// The rights with which a dsh session runs now.
pub async fn rights(core: &Core, session: &str) -> Rights {
    speakers(core, session).await.rights(core)
}

pub fn workspace(core: &Core, root: &Path) -> Workspace {
    Workspace::new(root, dsh_home(core))
}

pub fn dsh_home(core: &Core) -> &Path {
    core.options.state_dir.parent().unwrap_or(&core.options.state_dir)
}
