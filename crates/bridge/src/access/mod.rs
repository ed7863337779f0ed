//! Who may do what. Messages, commands and clicks all pass through [`Access::authorize`].

use cards::{Text, text};
use lark::OpenId;

use std::sync::Arc;

use crate::{app::App, core::Core, routing::Place, store::StoreError};

pub const COMMANDS: &[crate::commands::Command] = &[];
pub const BUTTONS: &[crate::buttons::Action] = &[];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Stranger,
    Member,
    Admin,
    Owner,
}

/// Someone whose rights have been looked up for one action in one place.
#[derive(Clone, Debug)]
pub struct Caller {
    pub id: OpenId,
    pub role: Role,
}

impl Caller {
    /// Admins may stop or steer any work, members only their own.
    pub fn controls(&self, speakers: &[OpenId]) -> bool {
        self.role >= Role::Admin || speakers.contains(&self.id)
    }
}

pub struct Access {
    owner: Option<OpenId>,
}

impl Access {
    pub async fn load(_core: &Arc<Core>, _app: Arc<str>, owner: Option<OpenId>) -> Result<Self, StoreError> {
        Ok(Self { owner })
    }

    /// The owner first.
    pub fn admins(&self) -> Vec<OpenId> {
        self.owner.iter().cloned().collect()
    }

    pub fn role(&self, person: &OpenId, _place: &Place) -> Role {
        if self.owner.as_ref() == Some(person) { Role::Owner } else { Role::Stranger }
    }

    pub fn authorize(&self, person: &OpenId, place: &Place, needs: Role, action: &str) -> Result<Caller, Text> {
        let role = self.role(person, place);
        if role >= needs {
            return Ok(Caller { id: person.clone(), role });
        }
        tracing::info!(%person, action, "refused");
        Err(text!("You don't have access to this.", "你没有执行此操作的权限。"))
    }
}

/// Someone without access has addressed the bot.
pub fn meet_stranger(_app: &Arc<App>, _message: &lark::Message) {}

/// Events about the bot itself: added to or removed from a chat, or its menu used.
pub fn on_event(_app: &Arc<App>, _event: lark::Event) {}
