//! A turn's cards, from the first sign of life until the whole answer has arrived.
//! The turn changes a view; a task of its own makes the cards follow.

use std::sync::Arc;

use cards::{
    secrets::Masker,
    turn::{Ending, TurnView},
};
use lark::{MessageId, OpenId};
use rusqlite::params;
use serde::{Deserialize, Serialize};
use tokio::sync::{oneshot, watch};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{Delivery, Pace, progress::Progress, sheets::Sheets};
use crate::{
    inbox,
    lanes::Ticket,
    routing::{Address, Origin},
    store::{Json, StoreError, json, readable},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReplyHead {
    pub id: String,
    pub origin: Origin,
    /// The message that started the turn, by its id in dsh's log.
    pub message: String,
    pub asker: Option<OpenId>,
    pub workspace: std::path::PathBuf,
    /// Never part of the workspace, even where it lies inside it.
    pub dsh_home: std::path::PathBuf,
}

impl ReplyHead {
    pub(super) fn address(&self) -> Address {
        if self.asker.is_some() { self.origin.reply() } else { self.origin.beside() }
    }
}

/// The turn's end of a reply.
pub struct Reply {
    delivery: Delivery,
    head: Arc<ReplyHead>,
    view: watch::Sender<TurnView>,
    /// Hands the writer its place among the conversation's finished answers.
    finished: oneshot::Sender<Ticket>,
    /// Ends the progress. Watching the view for its ending would wake the writer for every token.
    _running: DropGuard,
}

impl Reply {
    pub fn head(&self) -> &ReplyHead {
        &self.head
    }

    pub fn view(&self) -> watch::Ref<'_, TurnView> {
        self.view.borrow()
    }

    pub fn update(&self, change: impl FnOnce(&mut TurnView)) {
        self.view.send_modify(change);
    }

    /// Stores the view and, in the same transaction, settles the messages that it answers.
    pub fn checkpoint(&self, answered: Vec<MessageId>) {
        let (app, head, view) = (self.delivery.app.clone(), self.head.clone(), self.view().clone());
        let masker = self.delivery.secrets.masker();
        drop(self.delivery.store.insist(move |db| {
            let both = db.transaction()?;
            let row = params![Json(masked(view.clone(), &masker)), head.id];
            both.execute("UPDATE replies SET view = ? WHERE id = ?", row)?;
            answered.iter().try_for_each(|message| inbox::settle(&both, &app, message).map(drop))?;
            both.commit()
        }));
    }

    pub fn finish(self, ending: Ending, answered: Vec<MessageId>) {
        self.update(|view| view.ending = Some(ending));
        self.checkpoint(answered);
        self.release();
    }

    /// As [`Self::finish`], once `last_touch` says how to change the view. The answer is stored, and takes its place in line, at once.
    pub fn finish_with<F: FnOnce(&mut TurnView)>(
        self,
        ending: Ending,
        answered: Vec<MessageId>,
        last_touch: impl Future<Output = F> + Send + 'static,
    ) {
        self.checkpoint(answered);
        let ticket = self.delivery.answers.enter(self.head.origin.place.key());
        self.delivery.tasks.clone().spawn("finish reply", async move {
            let change = last_touch.await;
            self.update(|view| {
                change(view);
                view.ending = Some(ending);
            });
            self.checkpoint(Vec::new());
            let _ = self.finished.send(ticket);
        });
    }

    fn release(self) {
        let _ = self.finished.send(self.delivery.answers.enter(self.head.origin.place.key()));
    }
}

/// Lark's end of a reply.
pub(super) struct Writer {
    pub delivery: Delivery,
    pub head: Arc<ReplyHead>,
    pub views: watch::Receiver<TurnView>,
    pub sheets: Sheets,
    /// It was begun by the last run, whose last send may have landed.
    pub inherited: bool,
}

impl Delivery {
    pub fn open_reply(&self, head: ReplyHead, view: TurnView, pace: Pace) -> Reply {
        let (app, row) = (self.app.clone(), (Json(head.clone()), Json(view.clone()), Json(Sheets::new())));
        drop(self.store.insist(move |db| {
            db.execute("INSERT INTO replies VALUES (?, ?, ?, ?, ?)", params![row.0.0.id, app, row.0, row.1, row.2])
        }));
        self.start_writer(head, view, Sheets::new(), Some(pace))
    }

    /// Carries on with the stored answers, and returns the replies whose turns never ended.
    pub fn resume_replies(&self) -> impl Future<Output = Result<Vec<Reply>, StoreError>> + use<> {
        let (delivery, app) = (self.clone(), self.app.clone());
        let rows = self.store.run(move |db| {
            db.prepare("SELECT * FROM replies WHERE app = ? ORDER BY rowid")?
                .query_map([app], |row| Ok((json(row, "head")?, json(row, "view")?, json::<Sheets>(row, "sheets")?)))?
                .filter_map(readable)
                .collect::<Result<Vec<_>, _>>()
        });
        async move {
            let resume =
                |(head, view, sheets): (_, _, Sheets)| delivery.start_writer(head, view, sheets.after_restart(), None);
            let (open, ended): (Vec<_>, _) =
                rows.await?.into_iter().map(resume).partition(|reply| reply.view().ending.is_none());
            ended.into_iter().for_each(Reply::release);
            Ok(open)
        }
    }

    fn start_writer(&self, head: ReplyHead, view: TurnView, sheets: Sheets, pace: Option<Pace>) -> Reply {
        let ((view, views), (finished, ticket), head) =
            (watch::channel(view), oneshot::channel::<Ticket>(), Arc::new(head));
        let earlier_answers = self.answers.enter(head.origin.place.key());
        // A turn that answers nothing here follows the notices that say what it is about.
        let introduction = head.asker.is_none().then(|| self.notices.enter(head.origin.place.key()));
        let mut writer =
            Writer { delivery: self.clone(), head: head.clone(), views, sheets, inherited: pace.is_none() };
        let over = CancellationToken::new();
        let running = over.clone().drop_guard();
        self.tasks.spawn("reply", async move {
            if let Some(introduction) = introduction {
                drop(introduction.called().await);
            }
            drop(earlier_answers.called().await);
            if let Some(pace) = pace.filter(|_| !writer.head.origin.place.is_comment()) {
                Progress::new(&mut writer, pace).follow(&over).await;
            }
            // A reply that was dropped unfinished stays on disk for the next start.
            let Ok(ticket) = ticket.await else { return };
            writer.conclude(ticket.called().await).await;
        });
        Reply { delivery: self.clone(), head, view, finished, _running: running }
    }
}

impl Writer {
    /// The newest view, fit to leave the machine.
    pub fn snapshot(&mut self) -> TurnView {
        let view = self.views.borrow_and_update().clone();
        masked(view, &self.delivery.secrets.masker())
    }

    pub fn save(&self) -> impl Future<Output = ()> + use<> {
        let (sheets, head) = (Json(self.sheets.clone()), self.head.clone());
        let update = "UPDATE replies SET sheets = ? WHERE id = ?";
        self.delivery.store.insist(move |db| db.execute(update, params![sheets, head.id]))
    }

    /// dsh logs a step's text only at its end, and a crash must not take back what a card has shown.
    pub fn save_progress(&self) {
        let (view, masker, id) = (self.views.borrow().clone(), self.delivery.secrets.masker(), self.head.id.clone());
        if view.ending.is_none() {
            let update = "UPDATE replies SET view = ? WHERE id = ? AND view ->> 'ending' IS NULL";
            self.delivery.store.jot(move |db| db.execute(update, (Json(masked(view, &masker)), id)));
        }
    }
}

/// Neither Lark nor the database is given a secret.
fn masked(mut view: TurnView, masker: &Masker) -> TurnView {
    let answer = if view.ending.is_some() { masker.mask(&view.answer) } else { masker.mask_growing(&view.answer) };
    view.answer = answer.into_owned();
    let progress = view.tools.iter_mut().filter_map(|call| call.progress.as_mut());
    let explanation = view.ending.as_mut().and_then(|ending| ending.explanation.as_mut());
    for text in view.notes.iter_mut().chain(progress).chain(explanation) {
        *text = text.map(|text| masker.mask(text).into_owned());
    }
    view
}
