//! The disposable lane: keeps a running turn's card close to its newest state, with few calls.

use std::time::Duration;

use cards::turn::{Change, Layout};
use lark::{CardWrite, ErrorKind};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::{
    Backoff, Pace,
    fallback::Audit,
    reply::Writer,
    sheets::{Draft, LiveCard},
};

/// Lark ends streaming after ten minutes, at worst silently. Element updates go on working, so we change to those.
const STREAMING_WINDOW: Duration = Duration::from_mins(9);
/// How long the answer waits for a progress call in flight. Its higher sequence number wins in any case.
const STRAGGLER: Duration = Duration::from_secs(1);
/// Changes that a card does not show, such as text at the frugal pace, are looked at no more often.
const IDLE_PAUSE: Duration = Duration::from_millis(250);
const REPLACEMENT_CARDS: usize = 2;

/// What we know of the card that is being written.
struct Open {
    index: usize,
    /// `None` after a write that may or may not have landed.
    shown: Option<Layout>,
    streams_until: Option<Instant>,
}

enum Step {
    Idle,
    Wrote,
    Sent,
    Sealed,
}

pub struct Progress<'a> {
    writer: &'a mut Writer,
    pace: Pace,
    open: Option<Open>,
    writes: u32,
    showed_text: bool,
    wrote_in_part: bool,
}

impl<'a> Progress<'a> {
    pub fn new(writer: &'a mut Writer, pace: Pace) -> Self {
        Self { writer, pace, open: None, writes: 0, showed_text: false, wrote_in_part: false }
    }

    /// Returns when the turn is `over`, or Lark takes no more progress.
    pub async fn follow(mut self, over: &CancellationToken) {
        let (mut backoff, mut due, mut failing) = (Backoff::default(), Instant::now(), false);
        self.writer.views.mark_changed();
        while over.run_until_cancelled(self.wait(due, failing)).await.is_some() && !over.is_cancelled() {
            // A long turn can itself run the budget down.
            self.pace = self.pace.min(self.writer.delivery.quota.ceiling());
            let began = Instant::now();
            let overtaken = async {
                over.cancelled().await;
                tokio::time::sleep(STRAGGLER).await;
            };
            let step = tokio::select! {
                step = self.step() => step,
                () = overtaken => return,
            };
            failing = step.is_err();
            if !matches!(step, Ok(Step::Idle | Step::Wrote)) {
                self.writer.views.mark_changed();
            }
            match step {
                Ok(Step::Sealed) => {}
                Ok(Step::Idle) => due = began + IDLE_PAUSE.min(self.pace.interval(0)),
                Ok(Step::Sent) => due = Instant::now() + self.pace.interval(0),
                Ok(Step::Wrote) => {
                    (backoff, due) = (Backoff::default(), began + self.pace.interval(self.writes));
                    self.writes += 1;
                }
                Err(error) => match backoff.delay(&error) {
                    Some(delay) => due = Instant::now() + delay,
                    None if self.adapt(&error) => {}
                    None => return,
                },
            }
        }
    }

    /// Waits for a change, for its time, and for this chat's share of the rate budget.
    async fn wait(&mut self, due: Instant, failing: bool) {
        let Writer { views, delivery, .. } = &mut *self.writer;
        if views.changed().await.is_err() {
            return std::future::pending().await;
        }
        if !self.showed_text && self.pace.streams_text() && !failing {
            let _ = tokio::time::timeout_at(due, views.wait_for(|view| !view.answer.is_empty())).await;
        } else {
            tokio::time::sleep_until(due).await;
        }
        if self.open.is_some() {
            delivery.client.progress_turn().await;
        }
    }

    async fn step(&mut self) -> Result<Step, lark::Error> {
        self.wrote_in_part = false;
        self.writer.delivery.ensure_member(&self.writer.head.origin.place.chat)?;
        let mut view = self.writer.snapshot();
        if view.ending.is_some() {
            return Ok(Step::Idle);
        }
        if !self.pace.streams_text() && !self.showed_text {
            view.answer.clear();
        }
        let draft = self.writer.sheets.draft(&view);
        let shows_text = draft.layout.shows_answer();
        let step = match self.writer.sheets.card(&draft) {
            None => self.create(&draft).await?,
            Some(LiveCard { message: None, .. }) => return self.send(&draft).await,
            Some(_) if draft.is_last() => self.update(&draft).await?,
            Some(_) => self.seal(draft).await?,
        };
        self.showed_text |= shows_text;
        Ok(step)
    }

    async fn create(&mut self, draft: &Draft) -> Result<Step, lark::Error> {
        let streaming = self.pace.streams_text() && draft.is_last();
        let id = self.writer.delivery.client.create_card(&draft.layout.to_card(streaming)).await?;
        *self.writer.sheets.card(draft) = Some(LiveCard::new(id));
        // On disk before anyone sees it, or a crash would leave it spinning for ever.
        self.writer.save().await;
        let streams_until = streaming.then(|| Instant::now() + STREAMING_WINDOW);
        self.open = Some(Open { index: draft.index, shown: Some(draft.layout.clone()), streams_until });
        self.send(draft).await
    }

    async fn send(&mut self, draft: &Draft) -> Result<Step, lark::Error> {
        let Writer { sheets, delivery, head, .. } = &mut *self.writer;
        if let Some(card) = sheets.card(draft) {
            card.send(delivery, &head.address()).await?;
        }
        drop(self.writer.save());
        Ok(Step::Sent)
    }

    async fn update(&mut self, draft: &Draft) -> Result<Step, lark::Error> {
        let open = self.open.take().filter(|open| open.index == draft.index);
        let open = self.open.insert(open.unwrap_or(Open { index: draft.index, shown: None, streams_until: None }));
        let streaming = open.streams_until.is_some_and(|end| Instant::now() < end);
        let (write, shown) = match open.shown.take() {
            None => (CardWrite::Replace(draft.layout.to_card(streaming)), draft.layout.clone()),
            Some(mut shown) => match shown.advance(&draft.layout, streaming) {
                Some(Change::Text { element, content }) => (CardWrite::Text { element, content }, shown),
                Some(Change::Batch(actions)) => (CardWrite::Batch(actions), shown),
                None => {
                    open.shown = Some(shown);
                    return Ok(Step::Idle);
                }
            },
        };
        self.write(draft, &write).await?;
        if shown != draft.layout {
            self.writer.views.mark_changed();
        }
        self.open.iter_mut().for_each(|open| open.shown = Some(shown.clone()));
        Ok(Step::Wrote)
    }

    async fn seal(&mut self, draft: Draft) -> Result<Step, lark::Error> {
        self.open = None;
        self.write(&draft, &CardWrite::Replace(draft.layout.to_card(false))).await?;
        self.writer.sheets.seal(draft);
        drop(self.writer.save());
        Ok(Step::Sealed)
    }

    async fn write(&mut self, draft: &Draft, write: &CardWrite) -> Result<(), lark::Error> {
        self.wrote_in_part = !matches!(write, CardWrite::Replace(_));
        self.writer.save_progress();
        let Writer { sheets, delivery, .. } = &mut *self.writer;
        let Some(card) = sheets.card(draft) else { return Ok(()) };
        let written = card.write(&delivery.client, write).await;
        if written.as_ref().is_err_and(|error| error.kind == ErrorKind::CardGone) {
            sheets.retire(draft.index);
        }
        written
    }

    /// Reacts to a refusal. Returns false to leave the rest to the finished answer, which has more ways to arrive.
    /// Every true uses something up, so refusals cannot loop.
    fn adapt(&mut self, error: &lark::Error) -> bool {
        tracing::warn!(%error, "progress was refused");
        let sheets = &mut self.writer.sheets;
        match error.kind {
            _ if sheets.has_unsent_card() => false,
            ErrorKind::StreamingClosed => self.open.as_mut().and_then(|open| open.streams_until.take()).is_some(),
            ErrorKind::CardGone => self.wrote_in_part && sheets.retired.len() <= REPLACEMENT_CARDS,
            ErrorKind::Audit if sheets.fallback.audit != Audit::Passed => false,
            // A refused part says little. The whole card, written next, shows whether anything is really wrong.
            kind => sheets.fallback.mend(kind) || self.wrote_in_part,
        }
    }
}
