//! The durable lane: gets a finished turn's whole answer to the chat, in the best form that Lark takes.

use cards::{markdown::defuse, text, turn::TurnView};
use lark::{CardWrite, Content, ErrorKind};

use super::{
    Backoff,
    fallback::{Audit, Form},
    reply::Writer,
    sheets::Draft,
};

impl Writer {
    /// Waits through any outage. Fails only when the chat takes nothing at all.
    pub(super) async fn deliver(&mut self, view: &TurnView) -> Result<(), lark::Error> {
        let mut backoff = Backoff::default();
        loop {
            let draft = self.sheets.draft(view);
            let form = self.sheets.fallback.form;
            match self.put(view, &draft).await {
                Ok(()) if draft.is_last() || form == Form::File => {
                    let remark = text!("The model tried again; its answer is above.", "模型已重试，回答见上方。");
                    self.retire_cards(draft.index + 1, &remark).await;
                    return Ok(());
                }
                Ok(()) => {
                    backoff = Backoff::default();
                    self.sheets.seal(draft);
                }
                Err(error) if backoff.sit_out(&error).await => continue,
                Err(error) => {
                    tracing::warn!(%error, "an answer was refused");
                    // A card that can no longer be written says nothing about a new one.
                    let unwritable =
                        matches!(error.kind, ErrorKind::CardGone | ErrorKind::ScopeMissing | ErrorKind::TargetGone);
                    let replaced = unwritable && self.sheets.card(&draft).take().is_some();
                    if !replaced && !self.sheets.fallback.concede(error.kind) {
                        return Err(error);
                    }
                    if replaced || self.sheets.fallback.form != Form::Card {
                        self.retire_cards(draft.index, &text!("The answer follows below.", "回答见下方。")).await;
                    }
                }
            }
            drop(self.save());
        }
    }

    async fn put(&mut self, view: &TurnView, draft: &Draft) -> Result<(), lark::Error> {
        if let Some(card) = self.sheets.card(draft).clone().filter(|card| !card.sent) {
            // The send may have landed unseen. Repeating it settles that, without a second message.
            match self.send_card(&card).await {
                Ok(_) => self.sheets.card(draft).iter_mut().for_each(|card| card.sent = true),
                Err(error) if Backoff::default().delay(&error).is_some() => return Err(error),
                Err(_) => *self.sheets.card(draft) = None,
            }
        }
        if let Some(card) = self.sheets.card(draft) {
            return card.write(&self.delivery.client, &CardWrite::Replace(draft.layout.to_card(false))).await;
        }
        let fallback = &self.sheets.fallback;
        let words = |source| fallback.audited_text(plain(view, source));
        let content = match fallback.form {
            Form::Card => Content::Card(draft.layout.to_card(false)),
            Form::File if fallback.audit != Audit::Blocked => {
                let rest = words(draft.source.start..view.answer.len());
                Content::File(self.delivery.client.upload_file("answer.md", rest.into_bytes()).await?)
            }
            Form::Post => Content::Post(defuse(&words(draft.source.clone()))),
            Form::Text | Form::File => Content::Text(defuse(&words(draft.source.clone()))),
        };
        let key = format!("{}/{}", self.head.id, draft.index);
        self.delivery.send_once(&self.head.address(), &content, &key).await.map(drop)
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
