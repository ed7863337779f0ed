//! What a member's turn may do with tools.
//!
//! The [`ledger`] follows whose messages led to each turn, subagent, job, goal and schedule. It keeps people, not
//! roles, so a change of access holds from the next tool call. The [`gate`] applies the [`rule`] to dsh's [`tools`].

mod gate;
mod ledger;
mod rights;
mod rule;
mod tools;

use std::path::Path;

pub use gate::take_allowed_escalation;
pub use ledger::Limits;
use ledger::Work;
pub use rights::{Rights, Speaker, Speakers};
pub use rule::{Ruling, Use, concern, rule};
use workspace::paths::Workspace;

use crate::{
    app::App,
    audit::{self, Entry},
    core::Core,
    host::questions::{Question, typed},
};

/// In a prompt, this has dsh copy another session into the present one.
const SESSION_LINK: &str = "dsh-session:";

pub const QUESTIONS: &[Question] = &[
    Question { name: "limits.claimed", answer: |core, request| typed(request, |it| ledger::claimed(core, it)) },
    Question { name: "limits.briefed", answer: |core, request| typed(request, |it| ledger::briefed(&core, it)) },
    Question { name: "limits.started", answer: |core, request| typed(request, |it| ledger::started(&core, it)) },
    Question { name: "limits.disposed", answer: |core, request| typed(request, |it| ledger::disposed(&core, it)) },
    Question { name: "limits.admit", answer: |core, request| typed(request, |it| gate::admit(core, it)) },
    Question { name: "limits.withheld", answer: |core, request| typed(request, |it| gate::withheld(core, it)) },
];

/// Call it before dsh is given a message: the turn that takes it will have at most its speaker's rights.
pub async fn entrust(app: &App, message: &str, speaker: Speaker, prompt: &mut String) {
    audit::record(&app.core, Entry::new(&speaker.person, "message").about(message).at(&speaker.place));
    let (speakers, message) = (Speakers::from(speaker), message.to_owned());
    let noted = ledger::with(&app.core, move |ledger| {
        let speakers = ledger.get(&Work::Turn(message.clone())).into_iter().fold(speakers, Speakers::and);
        (speakers.rights(&app.core) != Rights::Full, ledger.set(&Work::Message(message), Some(speakers)))
    });
    let (is_limited, stored) = noted.await;
    if is_limited {
        *prompt = prompt.replace(SESSION_LINK, "dsh-session :");
        // dsh may keep the message through a crash. A failure is logged, and memory serves until then.
        let _ = stored.await;
    }
}

/// Stores who is behind a session's turn, which began with `message`, in case it is cut off and continued.
pub fn remember_turn(core: &Core, session: String, message: String, asker: Option<Speaker>) {
    let noted = ledger::with(core, move |ledger| {
        let speakers = ledger.behind(&session);
        if !speakers.is_empty() && Some(&speakers) != asker.map(Speakers::from).as_ref() {
            ledger.add(&Work::Turn(message), &speakers);
        }
    });
    core.tasks.spawn("remember a turn", noted);
}

/// The turn of the message `next` will have at most the rights of the one that began with `earlier`.
pub async fn carry_over(core: &Core, earlier: String, next: String) -> Rights {
    ledger::with(core, move |ledger| {
        let speakers = ledger.get(&Work::Turn(earlier)).cloned().unwrap_or_default();
        if !speakers.is_empty() {
            ledger.add(&Work::Turn(next), &speakers);
        }
        speakers.rights(core)
    })
    .await
}

/// Who is behind what a dsh session is doing now. Work that outlives the turn keeps the answer.
pub async fn speakers(core: &Core, session: &str) -> Speakers {
    let session = session.to_owned();
    ledger::with(core, move |ledger| ledger.behind(&session)).await
}

/// The rights with which a dsh session runs now.
pub async fn rights(core: &Core, session: &str) -> Rights {
    speakers(core, session).await.rights(core)
}

pub fn workspace(core: &Core, root: &Path) -> Workspace {
    Workspace::new(root, core.options.dsh_home())
}
