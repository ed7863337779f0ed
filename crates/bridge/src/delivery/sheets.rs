//! The messages that one answer is spread over, and how far each has got. Stored, so a restart carries on.

use cards::{
    markdown::{self, Cursor, Page},
    turn::{Layout, TurnView},
};
use lark::{CardId, CardWrite, Client, ErrorKind};
use serde::{Deserialize, Serialize};

use super::{
    digest,
    fallback::{Audit, Fallback},
};

/// Further than any run of writes goes between two saves.
const SEQUENCE_LEAP: u32 = 100_000;

/// A card that can be written after it was sent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LiveCard {
    pub id: CardId,
    pub sent: bool,
    sequence: u32,
}

impl LiveCard {
    pub fn new(id: CardId) -> Self {
        Self { id, sent: false, sequence: 1 }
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
    sheets: Vec<Sheet>,
    pub fallback: Fallback,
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
    pub fn draft(&mut self, view: &TurnView) -> Draft {
        let (index, from) = self.first_open(&view.answer);
        let fit = self.fallback.fit(view.ending.is_some(), &view.images);
        let Page { elements, next, .. } = markdown::page(&view.answer, &from, &fit);
        let source = from.offset()..next.as_ref().map_or(view.answer.len(), Cursor::offset);
        let layout = if next.is_some() { Layout::continued(elements) } else { Layout::last(view, elements) };
        let seal = next.map(|next| Seal { digest: digest(view.answer.get(source.clone())), next });
        Draft { index, layout: self.fallback.audited(layout), source, seal }
    }

    /// A model's retry can take back text that fills earlier sheets; those are opened again.
    fn first_open(&mut self, answer: &str) -> (usize, Cursor) {
        let (mut index, mut from) = (0, Cursor::default());
        while let Some(Sheet { seal: Some(seal), .. }) = self.sheets.get(index)
            && digest(answer.get(from.offset()..seal.next.offset())) == seal.digest
        {
            (index, from) = (index + 1, seal.next.clone());
        }
        self.sheets.resize_with(self.sheets.len().max(index + 1), Sheet::default);
        self.sheets[index..].iter_mut().for_each(|sheet| sheet.seal = None);
        (index, from)
    }

    pub fn card(&mut self, draft: &Draft) -> &mut Option<LiveCard> {
        &mut self.sheets[draft.index].card
    }

    pub fn seal(&mut self, draft: Draft) {
        self.sheets[draft.index].seal = draft.seal;
        self.fallback.audit = Audit::Passed;
    }

    /// Gives up the cards from this sheet on.
    pub fn take_cards(&mut self, from: usize) -> Vec<LiveCard> {
        self.sheets.iter_mut().skip(from).filter_map(|sheet| sheet.card.take()).filter(|card| card.sent).collect()
    }

    /// Sequence numbers are not saved with every write.
    pub fn after_restart(mut self) -> Self {
        self.sheets.iter_mut().filter_map(|sheet| sheet.card.as_mut()).for_each(LiveCard::leap);
        self
    }
}
