//! A turn's cards, from the first sign of life until the whole answer has arrived.
//! The turn changes a view; a task of its own makes the cards follow.

use std::{sync::Arc, time::Duration};

use cards::{
    Notice, Text, duration, text,
    turn::{Ending, Outcome, TurnView},
};
use lark::{CardWrite, Content, MessageId, OpenId};
use rusqlite::params;
use serde::{Deserialize, Serialize};
use tokio::sync::{oneshot, watch};

use super::{
    Delivery, Pace,
    progress::Progress,
    sheets::{LiveCard, Sheets},
};
use crate::{
    inbox,
    lanes::Ticket,
    routing::{Address, Origin},
    store::{Json, StoreError, json},
};

/// Editing a card notifies nobody, and after this long the person has probably looked away.
const RING_AFTER: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReplyHead {
    pub id: String,
    pub origin: Origin,
    /// The message that started the turn, by its id in dsh's log.
    pub message: String,
    pub asker: Option<OpenId>,
    pub workspace: std::path::PathBuf,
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
        self.delivery.store.write(move |db| {
            let both = db.transaction()?;
            both.execute("UPDATE replies SET view = ? WHERE id = ?", params![Json(view), head.id])?;
            answered.iter().try_for_each(|message| inbox::settle(&both, &app, message).map(drop))?;
            both.commit()
        });
    }

    pub fn finish(self, ending: Ending, answered: Vec<MessageId>) {
        self.update(|view| view.ending = Some(ending));
        self.checkpoint(answered);
        self.release();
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
}

impl Delivery {
    pub fn open_reply(&self, head: ReplyHead, view: TurnView, pace: Pace) -> Reply {
        let (app, row) = (self.app.clone(), (Json(head.clone()), Json(view.clone()), Json(Sheets::default())));
        self.store.write(move |db| {
            db.execute("INSERT INTO replies VALUES (?, ?, ?, ?, ?)", params![row.0.0.id, app, row.0, row.1, row.2])
        });
        self.start_writer(head, view, Sheets::default(), Some(pace.min(self.quota.ceiling())))
    }

    /// Carries on with the stored answers, and returns the replies whose turns never ended.
    pub fn resume_replies(&self) -> impl Future<Output = Result<Vec<Reply>, StoreError>> + use<> {
        let (delivery, app) = (self.clone(), self.app.clone());
        let rows = self.store.run(move |db| {
            db.prepare("SELECT * FROM replies WHERE app = ? ORDER BY rowid")?
                .query_map([app], |row| Ok((json(row, "head")?, json(row, "view")?, json::<Sheets>(row, "sheets")?)))?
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
        let mut writer = Writer { delivery: self.clone(), head: head.clone(), views, sheets };
        self.tasks.spawn("reply", async move {
            drop(earlier_answers.called().await);
            if let Some(pace) = pace {
                Progress::new(&mut writer, pace).follow().await;
            }
            // A reply that was dropped unfinished stays on disk for the next start.
            let Ok(ticket) = ticket.await else { return };
            let _turn = ticket.called().await;
            writer.conclude().await;
        });
        Reply { delivery: self.clone(), head, view, finished }
    }
}

impl Writer {
    /// The newest view, fit to leave the machine.
    pub fn snapshot(&mut self) -> TurnView {
        let mut view = self.views.borrow_and_update().clone();
        let masker = self.delivery.secrets.masker();
        let answer = if view.ending.is_some() { masker.mask(&view.answer) } else { masker.mask_growing(&view.answer) };
        view.answer = answer.into_owned();
        let progress = view.tools.iter_mut().filter_map(|call| call.progress.as_mut());
        let explanation = view.ending.as_mut().and_then(|ending| ending.explanation.as_mut());
        for text in view.notes.iter_mut().chain(progress).chain(explanation) {
            *text = text.map(|text| masker.mask(text).into_owned());
        }
        view
    }

    pub fn save(&self) -> impl Future<Output = Result<usize, StoreError>> + use<> {
        let row = (Json(self.sheets.clone()), self.head.id.clone());
        self.delivery.store.run(move |db| db.execute("UPDATE replies SET sheets = ? WHERE id = ?", row))
    }

    pub fn send_card(&self, card: &LiveCard) -> impl Future<Output = Result<lark::Sent, lark::Error>> + use<> {
        let (delivery, head, content) =
            (self.delivery.clone(), self.head.clone(), Content::CardEntity(card.id.clone()));
        async move { delivery.send_once(&head.address(), &content, &head.id).await }
    }

    /// Leaves none of the cards from this sheet on spinning, or showing text that stands elsewhere.
    pub async fn retire_cards(&mut self, from: usize, remark: &Text) {
        let closed = CardWrite::Replace(cards::turn::Layout::remark(remark).to_card(false));
        for mut card in self.sheets.take_cards(from) {
            let mut backoff = super::Backoff::default();
            while let Err(error) = card.write(&self.delivery.client, &closed).await
                && backoff.sit_out(&error).await
            {}
        }
    }

    async fn conclude(mut self) {
        let mut view = self.snapshot();
        crate::files::show_pictures(&self.delivery.client, &self.head, &mut view).await;
        match self.deliver(&view).await {
            Ok(()) => view.ending.iter().for_each(|ending| self.ring(ending)),
            Err(error) => crate::health::report(&format!(
                "an answer could not be delivered to {} ({error}). It can be read in dsh.",
                self.head.origin.place.chat
            )),
        }
        let id = self.head.id.clone();
        self.delivery.store.write(move |db| db.execute("DELETE FROM replies WHERE id = ?", [id]));
    }

    fn ring(&self, ending: &Ending) {
        let unexpected = !matches!(ending.outcome, Outcome::Stopped | Outcome::Postponed);
        if !unexpected || ending.elapsed.is_some_and(|elapsed| elapsed <= RING_AFTER) {
            return;
        }
        let outcome = Text::join(std::iter::once(ending.outcome.label()).chain(ending.elapsed.map(duration)), " · ");
        let mut notice = Notice::from(text!("{}. See the card above.", "{}，详见上方卡片。", outcome));
        if let Some(asker) = self.head.asker.as_ref().filter(|_| !self.head.origin.place.direct) {
            notice = notice.mention(asker);
        }
        self.delivery.notify(&format!("ring:{}", self.head.id), &self.head.address(), notice);
    }
}
