//! The durable lane: gets a finished turn's whole answer to the chat, in the best form that Lark takes.

use std::time::Duration;

use cards::{
    Notice, Text, duration,
    markdown::defuse,
    text,
    turn::{Ending, Layout, Outcome, TurnView},
};
use lark::{CardWrite, CommentThread, Content, Error, ErrorKind};

use super::{
    Backoff, digest,
    fallback::{Audit, Form},
    reply::Writer,
    sending::Parcel,
    sheets::{Draft, LiveCard},
};
use crate::{health::report, lanes::Ticket, routing::Address};

/// Editing a card notifies nobody, and after this long the person has probably looked away.
const RING_AFTER: Duration = Duration::from_secs(30);

impl Writer {
    /// `turn` keeps the conversation's later answers waiting.
    pub(super) async fn conclude(mut self, turn: Ticket) {
        if let Some(thread) = CommentThread::of(&self.head.origin.place.chat) {
            self.answer_comment(&thread).await;
        } else if self.sheets.arrived.is_none() {
            let mut view = self.snapshot();
            crate::files::show_pictures(&self.delivery.client, &self.head, &mut view).await;
            let outcome = self.deliver(&view).await;
            match &outcome {
                Ok(()) => {
                    self.prepare_for_continue(&view);
                    view.ending.iter().for_each(|ending| self.ring(ending));
                }
                Err(error) => self.confess(error),
            }
            self.sheets.arrived = Some(outcome.is_ok());
        }
        drop(turn);
        if !self.sheets.retired.is_empty() {
            drop(self.save());
            self.close_retired().await;
        }
        let id = self.head.id.clone();
        drop(self.delivery.store.insist(move |db| db.execute("DELETE FROM replies WHERE id = ?", [&id])));
    }

    /// Waits through any outage. Fails only when the chat takes nothing at all.
    async fn deliver(&mut self, view: &TurnView) -> Result<(), Error> {
        if !self.inherited {
            // What the audit refused on the way may be gone from the finished card.
            self.sheets.fallback.audit = Audit::Passed;
        }
        loop {
            let draft = self.sheets.draft(view);
            let card = self.sheets.card(&draft).as_ref();
            let (on_card, in_chat) = (card.is_some(), card.is_some_and(|card| card.message.is_some()));
            if !in_chat {
                // All that led to a new message is on disk first, so that a restart repeats this send and no other.
                self.save().await;
            }
            let put = if on_card { self.rewrite(&draft).await } else { self.send(view, &draft).await };
            match put {
                Ok(()) if draft.is_last() || self.sheets.fallback.form == Form::File => {
                    self.sheets.retire(draft.index + 1);
                    return Ok(());
                }
                Ok(()) => self.sheets.seal(draft),
                Err(error) => {
                    tracing::warn!(%error, "an answer was refused");
                    // A refused send is about what the card showed earlier, not about the answer.
                    let unsent = self.sheets.card(&draft).as_ref().is_some_and(|card| card.message.is_none());
                    if unsent || !self.sheets.fallback.mend(error.kind) {
                        // A card that can no longer be written says nothing about a new one.
                        self.sheets.retire(draft.index);
                        if !on_card && !self.sheets.fallback.simplify(error.kind) {
                            return Err(error);
                        }
                    }
                }
            }
            self.inherited = false;
            drop(self.save());
        }
    }

    /// Puts a sheet's final state on the card that has shown its progress.
    async fn rewrite(&mut self, draft: &Draft) -> Result<(), Error> {
        let (whole, address) = (CardWrite::Replace(draft.layout.to_card(false)), self.head.address());
        let (delivery, chat) = (&self.delivery, &self.head.origin.place.chat);
        let Some(card) = self.sheets.card(draft) else { return Ok(()) };
        let (mut backoff, mut refused_before) = (Backoff::default(), false);
        loop {
            let attempt = async {
                delivery.ensure_member(chat)?;
                // An unanswered send may have landed. Repeating it settles that, without a second message.
                card.send(delivery, &address).await?;
                card.write(&delivery.client, &whole).await
            };
            let Err(error) = attempt.await else { return Ok(()) };
            match backoff.delay(&error) {
                Some(delay) if !delivery.is_stuck(&mut backoff).await => tokio::time::sleep(delay).await,
                // Lark can refuse the write that meets the end of streaming, and take the next.
                None if error.kind == ErrorKind::StreamingClosed && !refused_before => refused_before = true,
                _ => return Err(error),
            }
        }
    }

    async fn send(&self, view: &TurnView, draft: &Draft) -> Result<(), Error> {
        let (client, fallback) = (&self.delivery.client, &self.sheets.fallback);
        let words = |source| fallback.audited_text(plain(view, source));
        let text = defuse(&words(draft.source.clone()));
        let (content, plain) = match fallback.form {
            Form::Card => (Content::Card(draft.layout.to_card(false)), Some(text)),
            Form::Post => (Content::Post(text.clone()), Some(text)),
            Form::Text => (Content::Text(text), None),
            Form::File => {
                let rest = words(draft.source.start..view.answer.len());
                let upload = || client.upload_file("answer.md", rest.clone().into_bytes());
                (Content::File(Backoff::persist(upload).await?), None)
            }
        };
        let key = format!("{}/{}/{}", self.head.id, draft.index, digest(fallback));
        let (address, since_ms, inherited) = (&self.head.address(), self.sheets.since_ms, self.inherited);
        self.delivery.send(Parcel { address, key, content, plain, since_ms, inherited }).await.map(drop)
    }

    /// Leaves no card spinning, or showing text that stands elsewhere.
    async fn close_retired(&mut self) {
        let remark = if self.sheets.arrived == Some(true) {
            text!("The answer is in another message.", "回答见另一条消息。")
        } else {
            text!("The answer could not be delivered. It can be read in dsh.", "回答未能送达，可在 dsh 中查看。")
        };
        let closed = CardWrite::Replace(Layout::remark(&remark).to_card(false));
        for card in std::mem::take(&mut self.sheets.retired) {
            if let Err(error) = self.close(card, &closed).await {
                tracing::warn!(%error, "a card could not be closed");
            }
        }
    }

    async fn close(&self, mut card: LiveCard, closed: &CardWrite) -> Result<(), Error> {
        let (client, mut backoff) = (&self.delivery.client, Backoff::default());
        self.delivery.ensure_member(&self.head.origin.place.chat)?;
        while let Err(error) = card.write(client, closed).await {
            if self.delivery.is_stuck(&mut backoff).await || !backoff.sit_out(&error).await {
                let message = card.message.filter(|id| !id.is_empty()).ok_or(error)?;
                return self.delivery.outlast(|| client.recall(&message)).await;
            }
        }
        Ok(())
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

    /// The chat takes nothing, so the reason goes to the asker directly.
    fn confess(&self, error: &Error) {
        let chat = &self.head.origin.place.chat;
        let line = text!(
            "An answer could not be delivered to the chat {chat} ({error}). It can be read in dsh.",
            "有一条回答未能送达会话 {chat}（{error}），可在 dsh 中查看。"
        );
        report(&line.en);
        if let Some(asker) = self.head.asker.as_ref().filter(|_| self.delivery.ensure_member(chat).is_ok()) {
            self.delivery.notify(&format!("undelivered:{}", self.head.id), &Address::person(asker), line.into());
        }
    }
}

/// A part of the answer as it was written. The last part also says how the turn ended.
fn plain(view: &TurnView, source: std::ops::Range<usize>) -> String {
    let ending = view.ending.iter().filter(|_| source.end == view.answer.len());
    let remarks = ending.flat_map(|ending| {
        ending.explanation.iter().chain(&view.notes).cloned().chain([ending.footer()]).map(|remark| remark.both())
    });
    let part = view.answer.get(source.clone()).filter(|part| !part.is_empty()).map(str::to_owned);
    part.into_iter().chain(remarks).collect::<Vec<_>>().join("\n\n")
}
