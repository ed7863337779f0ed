//! Lark sends a file, a picture or a forward as a message of its own, so each is kept for the question that follows.
//!
//! One that was sent to the bot stays open in the inbox until a question takes it, or runs alone after a short wait.
//! One that was only overheard in a group never starts a turn.

use std::{sync::Arc, time::Duration};

use cards::{Text, text};
use lark::{AttachmentKind, Body, Form, Message, MessageId};
use parking_lot::Mutex;
use rusqlite::params;

use crate::{
    access::{Caller, Role},
    app::App,
    conversation::Request,
    inbox,
    routing::Place,
    store::{Json, Store, StoreError, json, readable},
};

const WAIT_FOR_QUESTION: Duration = Duration::from_secs(10);
/// How long before a question something still belongs to it.
const JUST_BEFORE_MS: i64 = 5 * 60 * 1000;
/// For each person. One more than a prompt takes, so that they hear of the limit.
const MAX_OVERHEARD: usize = 31;

struct Held {
    message: Message,
    question: Option<MessageId>,
    /// Where it runs alone if no question comes.
    due_in: Option<Place>,
}

impl Held {
    fn belongs_to(&self, question: &Message) -> bool {
        let Self { message, .. } = self;
        // The message that opens a thread does not always name it.
        let same_thread = message.thread == question.thread || question.root.as_ref() == Some(&message.id);
        self.question.is_none()
            && (&message.sender, &message.chat) == (&question.sender, &question.chat)
            && same_thread
            && question.created_ms.saturating_sub(message.created_ms) <= JUST_BEFORE_MS
    }
}

/// Mirrors its table, so that a plain message waits for no read.
pub struct Files {
    store: Store,
    app: Arc<str>,
    held: Mutex<Vec<Held>>,
}

impl Files {
    pub async fn load(store: Store, app: Arc<str>) -> Result<Self, StoreError> {
        let key = app.clone();
        let held = store.run(move |db| {
            let read = |row: &rusqlite::Row| {
                let question = row.get::<_, Option<String>>("question")?.map(MessageId::from);
                Ok(Held { message: json(row, "message")?, question, due_in: None })
            };
            db.prepare("SELECT * FROM held WHERE app = ? ORDER BY rowid")?
                .query_map([key], read)?
                .filter_map(readable)
                .collect()
        });
        Ok(Self { held: Mutex::new(held.await?), store, app })
    }

    /// The other messages that came with a question.
    pub fn taken_by(&self, question: &MessageId) -> Vec<Message> {
        let held = self.held.lock();
        let taken = held.iter().filter(|held| held.question.as_ref() == Some(question) && held.message.id != *question);
        taken.map(|held| held.message.clone()).collect()
    }

    /// Resolves once it is on disk.
    fn keep(
        &self,
        message: &Message,
        due_in: Option<Place>,
    ) -> impl Future<Output = Result<usize, StoreError>> + use<> {
        let mut held = self.held.lock();
        match held.iter_mut().find(|held| held.message.id == message.id) {
            Some(known) => known.due_in = due_in,
            None => held.push(Held { message: message.clone(), question: None, due_in }),
        }
        let row = (self.app.clone(), message.id.to_string(), Json(message.clone()));
        self.store.run(move |db| db.execute("INSERT OR IGNORE INTO held VALUES (?, ?, ?, NULL)", row))
    }

    /// From here on, what was kept for a question runs, or is discarded, with it.
    pub fn attach_to(&self, question: &Message) {
        self.give_to(&mut self.held.lock(), question);
    }

    fn give_to(&self, held: &mut [Held], question: &Message) {
        let take = |held: &mut Held| {
            held.question = Some(question.id.clone());
            held.message.id.clone()
        };
        let taken: Vec<_> = held.iter_mut().filter(|held| held.belongs_to(question)).map(take).collect();
        if taken.is_empty() {
            return;
        }
        let (app, question) = (self.app.clone(), question.id.clone());
        self.store.write(move |db| {
            let all = db.transaction()?;
            for id in taken {
                all.execute("UPDATE held SET question = ? WHERE app = ? AND id = ?", params![&*question, app, &*id])?;
                if id != question {
                    inbox::settle(&all, &app, &id)?;
                }
            }
            all.commit()
        });
    }

    /// Makes a message its own question, unless another has taken it or it was recalled.
    fn stand_alone(&self, message: &Message) -> bool {
        let mut held = self.held.lock();
        let own = held.iter().find(|held| held.message.id == message.id);
        let is_free = own.is_some_and(|own| own.question.as_ref().is_none_or(|question| *question == message.id));
        if is_free {
            self.give_to(&mut held, message);
        }
        is_free
    }

    fn forget(&self, mut is_over: impl FnMut(&Held) -> bool) -> Vec<MessageId> {
        let gone: Vec<_> = self.held.lock().extract_if(.., |held| is_over(held)).map(|held| held.message.id).collect();
        for id in &gone {
            let row = (self.app.clone(), id.to_string());
            self.store.write(move |db| db.execute("DELETE FROM held WHERE app = ? AND id = ?", row));
        }
        gone
    }

    pub(super) fn forget_before(&self, time_ms: i64) {
        self.forget(|held| held.message.created_ms < time_ms);
    }
}

/// Whether a message only shows something. A voice message speaks for itself.
pub fn awaits_question(body: &Body) -> bool {
    match body.form {
        Form::Card | Form::OpaqueCard | Form::Bundle => true,
        Form::Note => false,
        Form::Written => {
            let shows = body.attachments.iter().any(|attachment| attachment.kind != AttachmentKind::Audio);
            let is_picture = |line: &str| line.starts_with("![image](") && line.ends_with(')');
            shows && body.text.split_whitespace().all(is_picture)
        }
    }
}

/// Keeps a message that awaits its question, and returns true.
pub async fn hold(app: &Arc<App>, request: &Request) -> bool {
    let Request { message, body, origin } = request;
    if !awaits_question(body) {
        return false;
    }
    // The inbox has it too, so a failure here loses nothing.
    let _ = app.files.keep(message, Some(origin.place.clone())).await;
    if app.sessions.pace(&origin.place).streams_text() {
        app.delivery.acknowledge(&message.id);
    }
    let (waiting, request) = (app.clone(), request.clone());
    app.tasks.spawn("wait for a question", async move {
        tokio::time::sleep(WAIT_FOR_QUESTION).await;
        if waiting.files.stand_alone(&request.message) {
            waiting.conversation(&request.origin.place).submit(request);
        }
    });
    true
}

/// Sees a group message that does not address the bot. Nothing is downloaded until a question takes it.
pub fn overhear(app: &Arc<App>, message: &Message) {
    if app.access.role(&message.sender, &Place::of(message)) < Role::Member
        || !awaits_question(&message.read(&app.bot.open_id))
    {
        return;
    }
    let is_theirs =
        |held: &Held| held.due_in.is_none() && held.question.is_none() && held.message.sender == message.sender;
    drop(app.files.keep(message, None));
    let count = app.files.held.lock().iter().filter(|held| is_theirs(held)).count();
    let mut oldest = 0..count.saturating_sub(MAX_OVERHEARD);
    app.files.forget(|held| is_theirs(held) && oldest.next().is_some());
}

/// A recalled message goes with no question, and does not run alone.
pub fn recall(app: &App, message: &MessageId) {
    discard(app, |held| held.message.id == *message && held.question.as_ref() != Some(message));
}

/// Discards what would soon run alone in `place`, as far as the caller may, and says so.
pub fn stop_waiting(app: &App, caller: &Caller, place: &Place) -> Option<Text> {
    let is_due = |held: &Held| held.question.is_none() && held.due_in.as_ref() == Some(place);
    let count = discard(app, |held| is_due(held) && caller.controls(std::slice::from_ref(&held.message.sender)));
    (count > 0)
        .then(|| text!("Discarded what was waiting for your question ({count}).", "已丢弃等待提问的 {count} 条消息。"))
}

fn discard(app: &App, is_unwanted: impl Fn(&Held) -> bool) -> usize {
    let gone = app.files.forget(is_unwanted);
    for message in &gone {
        app.inbox.settle(message);
    }
    gone.len()
}
