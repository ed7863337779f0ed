//! Between dsh's own UI and the phone: joining a session, watching the others, and the tool `lark_notify`.

mod allowance;
mod join;
mod notify;
mod watch;

pub use allowance::Allowance;
pub use join::{join, typed_in_dsh};
pub use watch::{BUTTONS, COMMANDS, continue_button, until_due, whereabouts};

use crate::host::questions::{Question, typed};

pub const QUESTIONS: &[Question] = &[
    Question {
        name: "handoff.caughtUp",
        answer: |core, it| typed(it, |it| std::future::ready(join::caught_up(&core, it))),
    },
    Question { name: "handoff.turnEnded", answer: |core, it| typed(it, |it| watch::turn_ended(&core, it)) },
    Question { name: "handoff.notify", answer: |core, it| typed(it, |it| notify::notify(core, it)) },
    Question { name: "handoff.canNotify", answer: |core, it| typed(it, |()| std::future::ready(core.app().is_some())) },
];
