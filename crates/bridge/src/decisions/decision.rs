//! One request to a person, which ends exactly once.

use std::sync::Arc;

use cards::{Text, text};
use parking_lot::Mutex;
use tokio::sync::SetOnce;

use super::{Asker, Matter, Response, chat::Posting, desk, rules};
use crate::{
    audit::{self, Actor, Entry},
    clock::now_ms,
    core::Core,
};

#[derive(Clone, Debug)]
pub enum Ending {
    Decided(Response, Actor),
    /// Closed in dsh's own UI without an answer.
    Dismissed,
    Expired,
    Unanswerable(Text),
}

impl Ending {
    pub fn for_the_model(&self) -> Result<Response, String> {
        match self {
            Self::Decided(response, _) => Ok(response.clone()),
            Self::Dismissed => Err("The user dismissed the request without answering.".into()),
            Self::Expired => Err("The request expired before anyone answered.".into()),
            Self::Unanswerable(why) => Err(format!("Nobody could be asked. {}", why.en)),
        }
    }
}

pub struct Decision {
    pub core: Arc<Core>,
    /// Never repeats, so a button of an earlier run cannot reach a later request.
    pub id: String,
    /// Short enough to type.
    pub number: u32,
    pub asker: Asker,
    pub matter: Matter,
    pub asked_ms: i64,
    postings: Mutex<Vec<Arc<Posting>>>,
    ending: SetOnce<Ending>,
}

pub fn no_longer_open() -> Text {
    text!("That request is no longer open.", "该请求已结束。")
}

impl Decision {
    pub fn new(core: Arc<Core>, id: String, number: u32, asker: Asker, matter: Matter) -> Self {
        Self { core, id, number, asker, matter, asked_ms: now_ms(), postings: Mutex::default(), ending: SetOnce::new() }
    }

    pub async fn ended(&self) -> &Ending {
        self.ending.wait().await
    }

    pub fn postings(&self) -> Vec<Arc<Posting>> {
        self.postings.lock().clone()
    }

    /// Runs `post` unless the decision has ended, and closes what it posted when it does.
    pub fn keep_posted(&self, post: impl FnOnce() -> Posting) -> Option<Arc<Posting>> {
        let mut postings = self.postings.lock();
        let posting = (!self.ending.initialized()).then(|| Arc::new(post()))?;
        postings.push(posting.clone());
        Some(posting)
    }

    /// Closes some of its cards, and leaves it open.
    pub fn take_back(&self, is_meant: impl Fn(&Posting) -> bool) {
        self.postings.lock().extract_if(.., |posting| is_meant(posting)).for_each(|posting| posting.take_back());
    }

    /// The caller has checked that `by` may.
    pub fn decide(&self, response: Response, by: Actor) -> Result<(), Text> {
        if !self.matter.takes(&response) {
            return Err(match response {
                Response::AlwaysAllow => text!("This request can only be allowed once.", "该请求只能允许一次。"),
                _ => text!("That is no answer to this request.", "这不是对该请求的有效回答。"),
            });
        }
        if self.end(Ending::Decided(response, by)) { Ok(()) } else { Err(no_longer_open()) }
    }

    /// Returns false if it had ended before.
    pub fn end(&self, ending: Ending) -> bool {
        // Whoever waits for the ending also waits for this lock, in `Open::drop`, and so finds the rule stored.
        let mut postings = self.postings.lock();
        let Some(ending) = self.ending.set(ending).ok().and_then(|()| self.ending.get()) else { return false };
        if let Ending::Decided(Response::AlwaysAllow, _) = ending {
            rules::remember(&self.core, &self.asker, &self.matter);
        }
        self.core.decisions.open.send_modify(|open| drop(open.remove(&self.number)));
        audit::record(&self.core, self.entry(ending).at(postings.first().map(|posting| posting.place())));
        postings.drain(..).for_each(|posting| posting.close(ending));
        desk::withdraw(self);
        true
    }

    fn entry(&self, ending: &Ending) -> Entry {
        let is_plan = matches!(self.matter, Matter::Plan { .. });
        let entry = match ending {
            Ending::Decided(Response::Allow, by) if is_plan => Entry::new(by.clone(), "approved plan"),
            Ending::Decided(_, by) if is_plan => Entry::new(by.clone(), "sent plan back"),
            Ending::Decided(Response::Allow, by) => Entry::new(by.clone(), "allowed once"),
            Ending::Decided(Response::AlwaysAllow, by) => Entry::new(by.clone(), "allowed always"),
            Ending::Decided(Response::Answers { .. }, by) => Entry::new(by.clone(), "answered"),
            Ending::Decided(_, by) => Entry::new(by.clone(), "rejected"),
            Ending::Dismissed => Entry::new(Actor::Desk, "dismissed"),
            Ending::Expired => Entry::new(Actor::Plugin, "expired"),
            Ending::Unanswerable(_) => Entry::new(Actor::Plugin, "unanswerable"),
        };
        entry.about(self.matter.summary())
    }
}
