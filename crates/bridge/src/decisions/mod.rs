//! The one mediator for approvals, questions and plan reviews.
//!
//! A [`Decision`] waits for as long as the future that asked for it lives. It is shown in any number of places: in a
//! chat (`chat`), as a prompt in dsh's own UI, and in the list of what waits (`desk`). The first response ends it
//! everywhere. Nothing here times out, since silence is not an answer.

mod audience;
mod card;
mod chat;
mod controls;
mod decision;
mod desk;
mod desk_to_chat;
mod dsh;
mod replies;
mod request;
mod rules;
mod subject;
#[cfg(test)]
mod tests;
mod typed;

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
};

pub use chat::{chat_left, recover, suspend};
use decision::{Decision, Ending};
pub use desk::WaitingDecision;
pub use desk_to_chat::show_waiting;
pub use dsh::escalation_reason;
pub use replies::{BUTTONS, COMMANDS, take_answer};
pub use request::{Answer, Approval, Asker, Choice, Matter, Question, Response, Subject, Verdict};
use tokio::sync::watch;

use crate::{
    core::Core,
    host::questions::{self, typed},
};

/// A session that asks for more at once has run away, and would flood the admins.
const OPEN_PER_SESSION: usize = 32;

pub const QUESTIONS: &[questions::Question] = &[
    questions::Question { name: "decisions.approval", answer: |core, it| typed(it, |it| dsh::approval(core, it)) },
    questions::Question { name: "decisions.questions", answer: |core, it| typed(it, |it| dsh::questions(core, it)) },
];

/// The decisions that wait, by number.
#[derive(Default)]
pub struct Decisions {
    open: watch::Sender<BTreeMap<u32, Arc<Decision>>>,
    last_number: AtomicU32,
}

impl Decisions {
    /// The oldest first.
    fn all(&self) -> Vec<Arc<Decision>> {
        self.open.borrow().values().cloned().collect()
    }

    fn find(&self, id: &str) -> Option<Arc<Decision>> {
        self.open.borrow().values().find(|decision| decision.id == id).cloned()
    }
}

/// Waits for a person, for as long as it takes. Dropping the future expires the request.
pub async fn approve(core: &Arc<Core>, asker: Asker, approval: Approval) -> Verdict {
    match mediate(core, asker, Matter::Approval(approval), None).await {
        Ok(response) if response.grants() => Verdict::Allowed,
        Ok(Response::Feedback { text }) => Verdict::Rejected(format!("The user rejected this, and said: {text}")),
        Ok(_) => Verdict::Rejected("The user rejected this.".into()),
        Err(why) => Verdict::Rejected(why),
    }
}

/// One answer for each question, or a sentence for the model that says why there are none. Drop it to expire it.
pub async fn ask(core: &Arc<Core>, asker: Asker, questions: Vec<Question>) -> Result<Vec<Answer>, String> {
    mediate(core, asker, Matter::Questions { questions }, None).await.map(Response::into_answers)
}

/// `dsh_prompt` names the prompt that dsh itself has ready, for a request of its own.
async fn mediate(
    core: &Arc<Core>,
    asker: Asker,
    matter: Matter,
    dsh_prompt: Option<String>,
) -> Result<Response, String> {
    if rules::allow(core, &asker, &matter).await {
        return Ok(Response::Allow);
    }
    let is_dshs_own = dsh_prompt.is_some();
    let open = Open::new(core, dsh_prompt, asker, matter)?;
    let decision = &open.0;
    let nobody_can_answer = async {
        let at_the_desk = desk::offer(decision, is_dshs_own);
        tokio::join!(chat::offer(decision), at_the_desk).0
    };
    tokio::select! {
        biased;
        _ = decision.ended() => {}
        never = desk_to_chat::watch(decision) => match never {},
        why = nobody_can_answer => drop(decision.end(Ending::Unanswerable(why))),
    }
    decision.ended().await.for_the_model()
}

/// Keeps a decision open until it is dropped.
struct Open(Arc<Decision>);

impl Open {
    fn new(core: &Arc<Core>, id: Option<String>, asker: Asker, matter: Matter) -> Result<Self, String> {
        let Decisions { open, last_number } = &core.decisions;
        let number = last_number.fetch_add(1, Ordering::Relaxed).wrapping_add(1);
        let id = id.unwrap_or_else(|| uuid::Uuid::new_v4().simple().to_string());
        let decision = Arc::new(Decision::new(core.clone(), id, number, asker, matter));
        let admitted = open.send_if_modified(|open| {
            let siblings = open.values().filter(|other| other.asker.root == decision.asker.root).count();
            siblings < OPEN_PER_SESSION && open.insert(number, decision.clone()).is_none()
        });
        if admitted {
            Ok(Self(decision))
        } else {
            Err(format!("Nobody was asked: {OPEN_PER_SESSION} requests of this session are already waiting."))
        }
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        self.0.end(Ending::Expired);
    }
}
