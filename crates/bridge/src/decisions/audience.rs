//! Whose decision it is, and so who is asked.

use std::sync::Arc;

use cards::{Text, text};
use lark::{ChatId, MessageId, OpenId};

use super::{Asker, Matter};
use crate::{
    access::Role,
    app::App,
    handoff,
    routing::{Origin, Place},
};

const ADMINS_ASKED: usize = 10;

/// The conversation on whose behalf a decision is asked.
pub struct Audience {
    pub origin: Origin,
    /// Those whose work it is, as far as we know.
    pub owners: Vec<OpenId>,
    /// The tool call that waits on the running turn's card. `None` for work in the background or in a subagent.
    pub call: Option<String>,
    /// It was asked at the desk, where it goes on waiting when the chat is gone.
    pub from_the_desk: bool,
}

impl Audience {
    /// `None` for a session with no chat, and during a turn that stays in dsh's own UI.
    pub fn of(app: &Arc<App>, asker: &Asker) -> Option<Self> {
        let conversation = app.conversation(&app.sessions.place_of(&asker.root)?);
        let call = asker.call.clone().filter(|call| asker.session == asker.root && conversation.is_running(call));
        let overview = conversation.overview();
        let (origin, mut owners) = match overview.turn {
            Some(turn) if call.is_some() => (turn.origin, turn.speakers),
            None if overview.busy => return None,
            _ => (app.sessions.record(&conversation.place)?.origin, Vec::new()),
        };
        if origin.place.direct || origin.place.is_comment() && owners.is_empty() {
            owners = vec![origin.sender.clone()];
        }
        Some(Self { origin, owners, call, from_the_desk: overview.at_the_desk })
    }

    /// The owner, of a decision that belongs to no conversation.
    pub fn watcher(owner: OpenId) -> Self {
        let place = Place { chat: ChatId::default(), thread: None, direct: true };
        let origin = Origin { place, message: MessageId::default(), sender: owner.clone(), thread_root: None };
        Self { origin, owners: vec![owner], call: None, from_the_desk: true }
    }

    pub fn is_watcher(&self) -> bool {
        self.place().chat.is_empty()
    }

    pub fn place(&self) -> &Place {
        &self.origin.place
    }

    /// Where it comes from, for a decision that goes to its deciders' direct chats instead of its conversation.
    pub async fn source(&self, app: &App, asker: &Asker, deciders: &[OpenId]) -> Option<Text> {
        let Origin { place, sender, .. } = &self.origin;
        if self.is_watcher() {
            return Some(text!("Waiting in dsh: {}", "正在 dsh 中等待：{}", handoff::whereabouts(app, &asker.root)));
        }
        if place.is_comment() {
            let name = app.names.of(sender).await;
            return Some(text!("From {name}'s comment on a document", "来自 {name} 的文档评论"));
        }
        if !place.direct || deciders.contains(sender) {
            return None;
        }
        let name = app.names.of(sender).await;
        Some(text!("From {name}'s direct chat", "来自 {name} 的单聊"))
    }

    /// Those who may decide, the closest to the work first.
    pub fn deciders(&self, app: &App, matter: &Matter) -> Vec<OpenId> {
        let needs = if matter.questions().is_some() { Role::Member } else { Role::Admin };
        let able = self.owners.iter().filter(|person| app.access.role(person, &self.origin.place) >= needs);
        let able: Vec<_> = able.cloned().collect();
        if able.is_empty() { app.access.admins().into_iter().take(ADMINS_ASKED).collect() } else { able }
    }

    /// A message would otherwise queue behind the turn that waits for it, and in a thread nothing can be quoted.
    pub fn takes_next_message(&self) -> bool {
        self.call.is_some() || self.origin.place.thread.is_some()
    }
}
