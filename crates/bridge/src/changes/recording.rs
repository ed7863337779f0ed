//! The two snapshots around a turn, and the summary on its card.

use std::{path::PathBuf, sync::Arc, time::Duration};

use cards::{Button, Notice, Text, text};
use lark::OpenId;
use serde::Deserialize;
use tokio::sync::oneshot;
use ts_rs::TS;
use workspace::git::{Error, Location, Span};

use super::{
    Changes, Open, commands, explain, overlap,
    records::{Doubt, Record},
    words,
};
use crate::{
    core::Core,
    delivery::ReplyHead,
    host::questions::{Question, typed},
};

/// How long the finished card waits for its summary. A later one comes as a message of its own.
const PATIENCE: Duration = Duration::from_millis(1500);

pub const QUESTIONS: &[Question] = &[Question {
    name: "changes.beforeTool",
    answer: |core, request| typed(request, |call| before_tool(&core, &call)),
}];

#[derive(Deserialize, TS)]
#[ts(export)]
pub struct ToolAboutToRun {
    /// For a subagent, the session that it works for.
    session: String,
    cwd: PathBuf,
}

/// dsh logs a call before it runs it, so the turn's first snapshot is in the lane by now.
fn before_tool(core: &Core, call: &ToolAboutToRun) -> impl Future<Output = ()> + use<> {
    let ticket = core.app().and_then(|app| {
        let place = app.sessions.place_of(&call.session);
        for open in app.changes.open.lock().values_mut().filter(|open| Some(&open.place) != place.as_ref()) {
            open.overlapped |= overlap(&open.directory, &call.cwd);
        }
        Some(app.changes.conversations.enter(place?.key()))
    });
    async {
        if let Some(ticket) = ticket {
            ticket.called().await;
        }
    }
}

#[derive(Default)]
pub struct Summary {
    pub lines: Vec<Text>,
    pub buttons: Vec<Button>,
}

type Opened = Result<Option<Record>, Error>;

/// A turn's end of its record.
pub struct Recording {
    changes: Arc<Changes>,
    head: ReplyHead,
    opened: Option<oneshot::Receiver<Opened>>,
}

impl Recording {
    pub fn new(changes: &Arc<Changes>, head: &ReplyHead) -> Self {
        Self { changes: changes.clone(), head: head.clone(), opened: None }
    }

    /// Takes the first snapshot, unless it has been taken.
    pub fn begin(&mut self) {
        self.open_with(|changes, head| async move { changes.open(&head).await });
    }

    /// Records nothing, unless it has begun.
    pub fn forgo(&mut self) {
        self.open_with(|_, _| async { Ok(None) });
    }

    /// Carries on from the first snapshot that the last run took.
    pub fn resume(&mut self) {
        self.open_with(|changes, head| async move {
            let record = changes.records.find(&head.origin.place, Some(&head.id)).await.ok().flatten();
            Ok(record.map(|it| if it.after.is_some() { it } else { Record { doubt: Some(Doubt::Restarted), ..it } }))
        });
    }

    fn open_with<F>(&mut self, open: impl FnOnce(Arc<Changes>, ReplyHead) -> F)
    where
        F: Future<Output = Opened> + Send + 'static,
    {
        if self.opened.is_some() {
            return;
        }
        let (done, opened) = oneshot::channel();
        self.opened = Some(opened);
        let ticket = self.changes.conversations.enter(self.head.origin.place.key());
        let opening = open(self.changes.clone(), self.head.clone());
        self.changes.tasks.spawn("first snapshot", async move {
            let _lane = ticket.called().await;
            drop(done.send(opening.await));
        });
    }

    /// Takes the closing snapshot, and gives what to add to the card. `None` for a turn that called no tool.
    pub fn end(self, speakers: Vec<OpenId>) -> Option<impl Future<Output = Summary>> {
        let (changes, head, opened) = (self.changes, self.head, self.opened?);
        let (ticket, (to_card, mut summary)) =
            (changes.conversations.enter(head.origin.place.key()), oneshot::channel());
        changes.tasks.clone().spawn("closing snapshot", async move {
            let _lane = ticket.called().await;
            let Ok(opened) = opened.await else { return };
            let summary = match opened {
                Ok(None) | Err(Error::NoGit | Error::NoRepository) => Ok(Summary::default()),
                Ok(Some(record)) => changes.conclude(&head, Record { speakers, ..record }).await,
                Err(error) => Err(error),
            };
            changes.open.lock().remove(&head.id);
            if let Err(Summary { lines, buttons }) = to_card.send(summary.unwrap_or_else(|error| unrecorded(&error)))
                && !lines.is_empty()
            {
                let notice = Notice::from(Text::join(lines, "\n")).buttons(buttons);
                changes.delivery.notify(&format!("changes:{}", head.id), &head.origin.beside(), notice);
            }
        });
        Some(async move {
            let in_time = tokio::time::timeout(PATIENCE, &mut summary).await.ok().and_then(Result::ok);
            summary.close();
            in_time.or_else(|| summary.try_recv().ok()).unwrap_or_default()
        })
    }
}

impl Changes {
    async fn open(&self, head: &ReplyHead) -> Opened {
        let (place, location) = (head.origin.place.clone(), Location::find(&head.workspace)?);
        let _checkout = self.hold(&location.top).await;
        // The turn's tools are still waiting, so this is an earlier turn's.
        let overlapped = self.has_delegation(&location.directory);
        let mut own = Open { place, directory: location.directory.clone(), overlapped };
        {
            let mut open = self.open.lock();
            for other in open.values_mut().filter(|other| overlap(&other.directory, &location.directory)) {
                (other.overlapped, own.overlapped) = (true, true);
            }
            open.insert(head.id.clone(), own);
        }
        let before = self.histories.at(&location).snapshot().await?;
        let record = Record { id: head.id.clone(), location, before, after: None, speakers: Vec::new(), doubt: None };
        self.records.save(&head.origin.place, &record).await;
        Ok(Some(record))
    }

    async fn conclude(&self, head: &ReplyHead, mut record: Record) -> Result<Summary, Error> {
        let (history, place) = (self.histories.at(&record.location), &head.origin.place);
        let after = match record.after.take() {
            Some(after) => after,
            None => history.snapshot().await?,
        };
        let overlapped = self.open.lock().get(&head.id).is_some_and(|open| open.overlapped);
        record.doubt = record.doubt.or(overlapped.then_some(Doubt::Overlapped));
        // Turns of the last run do not know who joined them.
        record.speakers.extend(head.asker.clone().filter(|asker| !record.speakers.contains(asker)));
        let found = history.changes(&Span { before: record.before.clone(), after: after.clone() }).await?;
        if found.files.is_empty() {
            self.records.forget(&record.id);
            return Ok(Summary { lines: words::skipped(&found).into_iter().collect(), buttons: Vec::new() });
        }
        record.after = Some(after);
        self.records.save(place, &record).await;
        Ok(Summary {
            lines: words::summary(&found, record.doubt),
            buttons: commands::buttons(place, &record.id).into(),
        })
    }
}

fn unrecorded(error: &Error) -> Summary {
    tracing::warn!(%error, "no snapshot");
    let line = text!("This turn's changes could not be recorded. {}", "未能记录本轮的改动。{}", explain(error));
    Summary { lines: vec![line], buttons: Vec::new() }
}
