//! The messages that one answer is spread over, and how far each has got. Stored, so a restart carries on.

use cards::{
    markdown::{self, Cursor, Page},
    turn::{Layout, TurnView},
};
use lark::{CardId, CardWrite, Client, Content, ErrorKind, MessageId};
use serde::{Deserialize, Serialize};

use super::{
    Delivery, digest,
    fallback::{Audit, Fallback},
};
use crate::{clock::now_ms, routing::Address};

/// Further than any run of writes goes between two saves.
const SEQUENCE_LEAP: u32 = 100_000;

/// A card that can be written after it was sent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LiveCard {
    pub id: CardId,
    /// `None` until Lark has confirmed the send.
    pub message: Option<MessageId>,
    sequence: u32,
}

impl LiveCard {
    pub fn new(id: CardId) -> Self {
        Self { id, message: None, sequence: 1 }
    }

    /// Does nothing once it is sent.
    pub async fn send(&mut self, delivery: &Delivery, address: &Address) -> Result<(), lark::Error> {
        if self.message.is_none() {
            let sent = delivery.send_once(address, &Content::CardEntity(self.id.clone()), "card").await?;
            self.message = Some(sent.message_id);
        }
        Ok(())
    }

    /// Each attempt takes a new number, since one that timed out may have landed.
    pub async fn write(&mut self, client: &Client, write: &CardWrite) -> Result<(), lark::Error> {
        self.sequence += 1;
        let written = client.write_card(&self.id, self.sequence, write).await;
        if written.as_ref().is_err_and(|error| error.kind == ErrorKind::StaleSequence) {
            self.leap();
        }
        written
    }

    fn leap(&mut self) {
        self.sequence = self.sequence.saturating_add(SEQUENCE_LEAP).min(u32::MAX / 2 - SEQUENCE_LEAP);
    }
}

/// A sheet is full, and showed the text with this digest.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Seal {
    digest: u64,
    next: Cursor,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Sheet {
    card: Option<LiveCard>,
    seal: Option<Seal>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sheets {
    all: Vec<Sheet>,
    pub fallback: Fallback,
    /// The open sheet was not sent before this time.
    pub since_ms: i64,
    /// Cards that were given up, and must still be closed.
    pub retired: Vec<LiveCard>,
    /// Set when nothing but the retired cards is left to do.
    pub arrived: Option<bool>,
}

/// The first sheet that does not show what it should, and what that is.
pub struct Draft {
    pub index: usize,
    pub layout: Layout,
    /// The same part of the answer as it was written, for forms other than a card.
    pub source: std::ops::Range<usize>,
    seal: Option<Seal>,
}

impl Draft {
    pub fn is_last(&self) -> bool {
        self.seal.is_none()
    }
}

impl Sheets {
    pub fn new() -> Self {
        Self { since_ms: now_ms(), ..Self::default() }
    }

    pub fn draft(&mut self, view: &TurnView) -> Draft {
        let (index, from) = self.first_open(view);
        let fit = self.fallback.fit(view.ending.is_some(), &view.images);
        let Page { elements, next, .. } = markdown::page(&view.answer, &from, &fit);
        let source = from.offset()..next.as_ref().map_or(view.answer.len(), Cursor::offset);
        let layout = if next.is_some() { Layout::continued(elements) } else { Layout::last(view, &elements) };
        let seal = next.map(|next| Seal { digest: shown(view, source.clone()), next });
        Draft { index, layout: self.fallback.audited(layout), source, seal }
    }

    /// A model's retry can take back text that fills earlier sheets; those are opened again.
    fn first_open(&mut self, view: &TurnView) -> (usize, Cursor) {
        let (mut index, mut from) = (0, Cursor::default());
        while let Some(Sheet { seal: Some(seal), .. }) = self.all.get(index)
            && shown(view, from.offset()..seal.next.offset()) == seal.digest
        {
            (index, from) = (index + 1, seal.next.clone());
        }
        self.all.resize_with(self.all.len().max(index + 1), Sheet::default);
        self.all[index..].iter_mut().for_each(|sheet| sheet.seal = None);
        (index, from)
    }

    pub fn card(&mut self, draft: &Draft) -> &mut Option<LiveCard> {
        &mut self.all[draft.index].card
    }

    pub fn has_unsent_card(&self) -> bool {
        self.all.iter().filter_map(|sheet| sheet.card.as_ref()).any(|card| card.message.is_none())
    }

    pub fn seal(&mut self, draft: Draft) {
        self.all[draft.index].seal = draft.seal;
        self.fallback.audit = Audit::Passed;
        self.since_ms = now_ms();
    }

    /// Gives up the cards from this sheet on. One whose send was never confirmed may be in the chat too.
    pub fn retire(&mut self, from: usize) {
        self.retired.extend(self.all.iter_mut().skip(from).filter_map(|sheet| sheet.card.take()));
    }

    /// Sequence numbers are not saved with every write.
    pub fn after_restart(mut self) -> Self {
        let cards = self.all.iter_mut().filter_map(|sheet| sheet.card.as_mut());
        cards.chain(&mut self.retired).for_each(LiveCard::leap);
        self
    }
}

/// A digest of a part of the answer, and of its pictures, which are uploaded only when the turn ends.
fn shown(view: &TurnView, part: std::ops::Range<usize>) -> u64 {
    let text = view.answer.get(part);
    let linked = view.images.keys().filter(|link| text.is_some_and(|text| text.contains(*link)));
    digest((text, linked.collect::<Vec<_>>()))
}
