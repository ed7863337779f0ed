//! One turn as the chat sees it: its card, whose messages it took, and how it ends.

mod transcript;

use std::time::Duration;

use cards::{
    ButtonStyle, Text, text,
    turn::{Activity, Ending, Outcome, ToolState, TurnView},
};
use futures_util::FutureExt;
use lark::{MessageId, OpenId};
use tokio::time::Instant;
use transcript::Transcript;

use crate::{
    app::App,
    buttons::button,
    changes::Recording,
    conversation::Request,
    delivery::{Reply, ReplyHead},
    endings,
    host::{EndReason, HostEvent},
    recovery::carry_on,
    routing::Origin,
    secrets::Secrets,
};

pub struct Turn {
    pub origin: Origin,
    /// Everyone whose message it took. Empty when dsh started it.
    pub speakers: Vec<OpenId>,
    /// Messages that would run again after a crash, since the turn has shown nothing for them yet.
    unsettled: Vec<MessageId>,
    reply: Reply,
    transcript: Transcript,
    recording: Recording,
    secrets: Secrets,
    started: Option<Instant>,
    pub last_event: Instant,
    begun: bool,
}

impl Turn {
    pub fn requested(app: &App, request: &Request) -> Self {
        let mut turn = Self::open(app, &request.origin, &request.message.id, Some(&request.message.sender));
        turn.take(request);
        turn
    }

    /// A turn that dsh started by itself, on its own message.
    pub fn unprompted(app: &App, origin: &Origin, message: &str) -> Self {
        let turn = Self::open(app, origin, message, None);
        turn.note(text!("Started by dsh, not by a message.", "本轮由 dsh 自行发起。"));
        turn
    }

    /// A turn that was typed in dsh's own UI.
    pub fn from_the_desk(app: &App, origin: &Origin, message: &str) -> Self {
        Self::open(app, origin, message, None)
    }

    fn open(app: &App, origin: &Origin, message: &str, asker: Option<&OpenId>) -> Self {
        let head = ReplyHead {
            id: uuid::Uuid::new_v4().simple().to_string(),
            origin: origin.clone(),
            message: message.to_owned(),
            asker: asker.cloned(),
            workspace: app.sessions.workspace(&origin.place),
            dsh_home: app.core.options.dsh_home().into(),
        };
        let stop = button(text!("Stop", "停止"), "stop", &origin.place, &head.id).styled(ButtonStyle::Danger);
        let view = TurnView { buttons: vec![stop], ..TurnView::default() };
        let reply = app.delivery.open_reply(head, view, app.sessions.pace(&origin.place));
        Self { started: Some(Instant::now()), ..Self::around(app, reply) }
    }

    /// A turn of the last run, rebuilt from dsh's log where that knows more than we stored.
    pub fn recovered(app: &App, reply: Reply, logged: Vec<HostEvent>) -> Self {
        let mut turn = Self::around(app, reply);
        turn.unsettled.push(turn.reply.head().message.as_str().into());
        let (mut replayed, masker) = (TurnView::default(), app.core.secrets.masker());
        for event in logged {
            turn.transcript.apply(&mut replayed, event, &masker);
        }
        if shows_work(&replayed) {
            turn.reply.update(|view| {
                // A card can be ahead of the log, and what it has shown is not taken back.
                if view.answer.starts_with(&*masker.mask(&replayed.answer)) {
                    replayed.answer = std::mem::take(&mut view.answer);
                }
                *view = replayed;
            });
        }
        turn.begun = shows_work(&turn.reply.view());
        turn.recording.resume();
        turn
    }

    fn around(app: &App, reply: Reply) -> Self {
        Self {
            origin: reply.head().origin.clone(),
            speakers: Vec::new(),
            unsettled: Vec::new(),
            transcript: Transcript::default(),
            recording: Recording::new(&app.changes, reply.head()),
            secrets: app.core.secrets.clone(),
            started: None,
            last_event: Instant::now(),
            begun: false,
            reply,
        }
    }

    pub fn head(&self) -> &ReplyHead {
        self.reply.head()
    }

    pub fn id(&self) -> &str {
        &self.head().id
    }

    /// Whether it has shown text or called a tool, after which it is never run again unasked.
    pub fn has_begun(&self) -> bool {
        self.begun
    }

    pub fn elapsed(&self) -> Option<Duration> {
        self.started.map(|started| started.elapsed())
    }

    pub fn status(&self) -> Text {
        self.reply.view().status()
    }

    pub fn is_in_a_tool(&self) -> bool {
        self.reply.view().running_tool().is_some()
    }

    pub fn is_running(&self, call: &str) -> bool {
        self.reply.view().tools.iter().any(|tool| tool.id == call && tool.state == ToolState::Running)
    }

    /// Counts one more message as part of this turn.
    pub fn take(&mut self, request: &Request) {
        if !self.speakers.contains(&request.message.sender) {
            self.speakers.push(request.message.sender.clone());
        }
        self.unsettled.push(request.message.id.clone());
        if self.begun {
            self.reply.checkpoint(std::mem::take(&mut self.unsettled));
        }
    }

    /// Takes over the messages of a turn that dsh has merged into this one.
    pub fn absorb(&mut self, mut other: Self) {
        self.speakers.append(&mut other.speakers);
        self.unsettled.append(&mut other.unsettled);
        other.close(Outcome::Done, Some(text!("Answered together with another message.", "已与另一条消息一并回答。")));
    }

    pub fn on(&mut self, event: HostEvent) {
        self.last_event = Instant::now();
        if matches!(event, HostEvent::ToolCalled { .. }) {
            self.recording.begin();
        }
        self.reply.update(|view| self.transcript.apply(view, event, &self.secrets.masker()));
        if !self.begun && shows_work(&self.reply.view()) {
            self.begun = true;
            self.reply.checkpoint(std::mem::take(&mut self.unsettled));
        }
    }

    /// For a turn whose tools ran before we saw it: no snapshot holds the state that Undo would promise.
    pub fn forgo_changes(&mut self) {
        self.recording.forgo();
    }

    pub fn note(&self, note: Text) {
        self.reply.update(|view| view.notes.push(note));
    }

    pub fn show_progress(&self, call: &str, progress: Option<Text>) {
        self.reply.update(|view| {
            if let Some(call) = view.tools.iter_mut().rfind(|tool| tool.id == call) {
                call.progress = progress;
            }
        });
    }

    pub fn show_stopping(&self) {
        self.reply.update(|view| view.activity = Activity::Stopping);
    }

    pub fn end(self, reason: &EndReason) {
        let (outcome, mut explanation) = endings::explain(reason, &self.secrets.masker());
        if outcome == Outcome::Done && self.reply.view().answer.trim().is_empty() {
            explanation = Some(text!("The agent finished without a written answer.", "智能体已完成，但没有文字回复。"));
        }
        self.close(outcome, explanation);
    }

    pub fn fail(self, explanation: Text) {
        self.close(Outcome::Failed, Some(explanation));
    }

    /// dsh is going away. A turn that has not begun leaves its messages in the inbox, to run later.
    pub fn suspend(mut self) {
        if self.begun || self.reply.head().asker.is_none() {
            self.end(&EndReason::Interrupted);
        } else {
            self.unsettled.clear();
            self.close(Outcome::Postponed, Some(endings::postponed()));
        }
    }

    fn close(self, outcome: Outcome, explanation: Option<Text>) {
        let (elapsed, Transcript { model, usage, .. }) = (self.elapsed(), self.transcript);
        let carry_on = (outcome == Outcome::Interrupted).then(|| carry_on::button(self.reply.head()));
        let settle = move |view: &mut TurnView| {
            view.buttons = carry_on.into_iter().collect();
            for call in view.tools.iter_mut().filter(|call| call.state == ToolState::Running) {
                call.state = ToolState::Abandoned;
            }
        };
        let ending = Ending { outcome, explanation, model, elapsed, tokens_in: usage.input, tokens_out: usage.output };
        let Some(summary) = self.recording.end(self.speakers) else {
            self.reply.update(settle);
            return self.reply.finish(ending, self.unsettled);
        };
        // One change to the view, so that the wait costs no call to Lark.
        let last_touch = summary.map(move |summary| {
            move |view: &mut TurnView| {
                settle(view);
                view.notes.extend(summary.lines);
                view.buttons.extend(summary.buttons);
            }
        });
        self.reply.finish_with(ending, self.unsettled, last_touch);
    }
}

fn shows_work(view: &TurnView) -> bool {
    !view.answer.is_empty() || !view.tools.is_empty()
}
