//! What people do in Feishu. An error here is the test's own: it asked for what no person could do.

mod click;
mod say;

use serde::Deserialize;
use serde_json::json;

pub use click::{Click, Clicked};
pub use say::{Attachment, Said, Say};

use crate::{
    socket::person,
    world::{ChatKind, Feishu, OWNER, TENANT, World, new_id, now, stamp},
};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NewChat {
    pub kind: ChatKind,
    pub name: Option<String>,
    /// The person in a direct chat; the owner if not given.
    pub user: Option<String>,
}

impl World {
    pub fn recall(&mut self, id: &str) -> Option<usize> {
        let message = self.revise(id)?;
        message.recalled = true;
        let event = json!({
            "message_id": id, "chat_id": message.chat, "recall_time": stamp(now()), "recall_type": "message_owner",
        });
        self.publish("im.message.recalled_v1", "im:message:readonly", &event)
    }
}

impl Feishu {
    /// Gives the new person's open id.
    pub fn new_user(&self, name: &str) -> String {
        let id = new_id("ou_");
        self.change(|world| world.users.insert(id.clone(), name.into()));
        id
    }

    /// Gives the new chat's id. Unlike in Feishu, a person may have many direct chats, so tests can run side by side.
    pub fn new_chat(&self, chat: &NewChat) -> String {
        let id = new_id("oc_");
        let user = (chat.kind == ChatKind::Direct).then(|| chat.user.as_deref().unwrap_or(OWNER));
        self.change(|world| {
            let name = chat.name.as_deref().or(user.map(|user| world.name_of(user))).unwrap_or("Group").to_owned();
            world.add_chat(&id, chat.kind, &name, user);
        });
        id
    }

    /// Gives the index of the event's delivery, if the app gets one.
    pub fn recall(&self, message: &str) -> Result<Option<usize>, String> {
        self.change(|world| {
            world.messages.contains_key(message).then(|| world.recall(message)).ok_or(format!("no message {message}"))
        })
    }

    /// Someone adds the bot to a chat, or removes it.
    pub fn set_bot_in_chat(&self, chat: &str, present: bool, by: &str) -> Result<Option<usize>, String> {
        self.change(|world| {
            let chat = world.chats.get_mut(chat).ok_or(format!("no chat {chat}"))?;
            chat.has_bot = present;
            let event = json!({
                "chat_id": chat.id, "name": chat.name, "external": false,
                "operator_id": person(by), "operator_tenant_key": TENANT,
            });
            let kind = if present { "im.chat.member.bot.added_v1" } else { "im.chat.member.bot.deleted_v1" };
            Ok(world.publish(kind, "im:chat.members:bot_access", &event))
        })
    }
}
