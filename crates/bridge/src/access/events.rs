//! What happens to the bot itself: it is added to a group or removed, its menu is used, its owner changes.

use std::sync::Arc;

use cards::{Notice, clip, text};
use lark::{ChatId, Content, Event, Message, OpenId};
use serde_json::json;

use super::{
    Access, Role,
    roster::Group,
    service::{LONGEST_NAME, enforce},
    strangers,
};
use crate::{
    app::App,
    audit::{self, Actor, Entry},
    clock::now_ms,
    commands, decisions,
    delivery::Backoff,
    intake, names,
    routing::{Address, Place},
};

/// Anyone can add the bot to a group.
const UNINVITED_GROUPS_KEPT: usize = 200;

pub fn on_event(app: &Arc<App>, event: Event) {
    match event {
        Event::BotAdded { chat, by, name } => added(app, &chat, &by, &name),
        Event::BotRemoved { chat } => removed(app, &chat),
        Event::Menu { event_id, by, key } => app.tasks.spawn("menu", menu(app.clone(), event_id, by, key)),
        _ => {}
    }
}

fn added(app: &App, chat: &ChatId, by: &OpenId, name: &str) {
    let access = &app.access;
    access.note_group(chat, |group| {
        group.left = false;
        group.name = Some(clip(name, LONGEST_NAME)).filter(|name| !name.is_empty());
    });
    if access.personal_role(by) > Role::Stranger || access.refusals.lock().is_news(by, "add bot") {
        audit::record(&app.core, Entry::new(by, "add bot").about(format!("{name} ({chat})")));
    }
}

/// The invitation ends too, since whoever adds the bot again need not be an admin.
fn removed(app: &Arc<App>, chat: &ChatId) {
    if app.access.is_invited(chat) {
        audit::record(&app.core, Entry::new(Actor::Plugin, "remove group").about(&**chat));
    }
    app.access.note_group(chat, |group| (group.left, group.invited) = (true, false));
    decisions::chat_left(app, chat);
    enforce(app);
}

/// Asks Lark for a name that we do not know, and keeps it.
pub(super) async fn group_name(app: &App, chat: &ChatId) -> String {
    let is_known = app.access.groups.read().get(chat).is_some_and(|group| group.name.is_some());
    if !is_known && let Ok(Ok(Some(name))) = tokio::time::timeout(names::DEADLINE, app.client.chat_name(chat)).await {
        app.access.note_group(chat, |group| group.name = Some(clip(&name, LONGEST_NAME)));
    }
    app.access.name_of(chat)
}

impl Access {
    /// Whether the bot has been removed from this chat.
    pub fn has_left(&self, chat: &ChatId) -> bool {
        self.groups.read().get(chat).is_some_and(|group| group.left)
    }

    /// The id stands in for a name that we do not know.
    pub(super) fn name_of(&self, chat: &ChatId) -> String {
        self.groups.read().get(chat).and_then(|group| group.name.clone()).unwrap_or_else(|| chat.to_string())
    }

    /// A new message shows that the bot is back in a chat, should we have missed its return.
    pub fn heard_in(&self, message: &Message) {
        let is_back = |group: &Group| group.left && group.changed_ms < message.created_ms;
        if self.groups.read().get(&message.chat).is_some_and(is_back) {
            self.note_group(&message.chat, |group| group.left = false);
        }
    }

    fn note_group(&self, chat: &ChatId, change: impl FnOnce(&mut Group)) {
        let mut groups = self.groups.write();
        let mut group = Group { changed_ms: now_ms(), ..groups.get(chat).cloned().unwrap_or_default() };
        change(&mut group);
        drop(groups.set(chat, Some(group)));
        let uninvited = || groups.iter().filter(|(_, group)| !group.invited);
        let oldest = uninvited().min_by_key(|(_, group)| group.changed_ms).map(|(id, _)| id.to_owned());
        if let Some(oldest) = oldest.filter(|_| uninvited().count() > UNINVITED_GROUPS_KEPT) {
            drop(groups.set(&oldest, None));
        }
    }
}

/// A menu item's key is a command's name. The event names no chat and no message, so the bot writes the command into
/// the person's direct chat, and takes that message as theirs. A redelivered event gives the same message.
async fn menu(app: Arc<App>, event_id: String, by: OpenId, key: String) {
    let somewhere_direct = Place { chat: ChatId::default(), thread: None, direct: true };
    if app.access.authorize(&by, &somewhere_direct, Role::Member, "menu").is_err() {
        return strangers::meet(&app, &by, &somewhere_direct);
    }
    let (id, address) = (format!("menu:{event_id}"), Address::person(&by));
    let name = if key == "new_session" { "new" } else { key.trim_start_matches('/') };
    if !commands::all().any(|command| command.names.contains(&name)) {
        let key = clip(&key, LONGEST_NAME);
        let unknown = text!(
            "This menu item's key, {key}, is not the name of a command. /help lists them.",
            "此菜单项的事件 ID（{key}）不是命令名。发送 /help 查看全部命令。"
        );
        return app.delivery.notify(&id, &address, Notice::from(unknown));
    }
    let line = format!("/{name}");
    let echo = Content::Text(line.clone());
    match app.delivery.outlast(|| app.delivery.send_once(&address, &echo, &id)).await {
        Ok(sent) if !sent.message_id.is_empty() => {
            let message = Message {
                id: sent.message_id,
                chat: sent.chat_id,
                direct: true,
                sender: by,
                created_ms: now_ms(),
                kind: "text".into(),
                content: json!({ "text": line }).to_string(),
                ..Message::default()
            };
            intake::accept(&app, message).await;
        }
        outcome => tracing::warn!(error = ?outcome.err(), "a menu item did not run"),
    }
}

/// Follows the owner in the settings. When that is cleared, the app's own owner takes over.
pub fn start(app: &Arc<App>) {
    let (following, mut settings) = (app.clone(), app.core.settings.subscribe());
    let mut owner = settings.borrow_and_update().values.owner.clone();
    app.tasks.spawn("follow the owner", async move {
        while let Ok(new) = settings.wait_for(|now| now.values.owner != owner).await.map(|now| now.values.owner.clone())
        {
            owner = new;
            if following.access.owner().is_none() {
                let found = Backoff::persist(|| following.client.app()).await;
                *following.access.apps_owner.write() = found.ok().and_then(|found| found.owner);
            }
            enforce(&following);
        }
    });
}
