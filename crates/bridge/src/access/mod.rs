//! Who may do what. Messages, commands and clicks all pass through [`Access::authorize`].

mod commands;
mod events;
mod roster;
pub mod service;
mod strangers;

use std::sync::Arc;

use cards::{Text, text};
pub use commands::COMMANDS;
pub use events::{on_event, start};
use lark::{ChatId, OpenId};
use parking_lot::{Mutex, RwLock};
use roster::{Group, Person, Standing, Table};
use strangers::Refusals;
pub use strangers::{BUTTONS, meet_stranger};

use crate::{
    audit::{self, Entry},
    core::Core,
    routing::Place,
    store::StoreError,
};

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
    core: Arc<Core>,
    /// Whom Lark names as the app's owner, if we had to ask.
    apps_owner: RwLock<Option<OpenId>>,
    people: RwLock<Table<Person>>,
    groups: RwLock<Table<Group>>,
    refusals: Mutex<Refusals>,
}

impl Access {
    pub async fn load(core: &Arc<Core>, app: Arc<str>, owner: Option<OpenId>) -> Result<Self, StoreError> {
        // Another process may have held the app until now.
        core.limits.reload().await;
        Ok(Self {
            apps_owner: RwLock::new(owner.filter(|_| core.settings.get().owner.is_none())),
            people: RwLock::new(Table::load(&core.store, "people", app.clone()).await?),
            groups: RwLock::new(Table::load(&core.store, "groups", app).await?),
            refusals: Mutex::default(),
            core: core.clone(),
        })
    }

    pub fn owner(&self) -> Option<OpenId> {
        self.core.settings.get().owner.as_deref().map(OpenId::from).or_else(|| self.apps_owner.read().clone())
    }

    /// The owner first.
    pub fn admins(&self) -> Vec<OpenId> {
        let Some(owner) = self.owner() else { return Vec::new() };
        let people = self.people.read();
        let others = people.iter().filter(|(id, person)| person.standing == Standing::Admin && *id != &*owner);
        std::iter::once(owner.clone()).chain(others.map(|(id, _)| id.into())).collect()
    }

    /// What someone is in their own direct chat. With no known owner nobody is admitted.
    fn personal_role(&self, person: &OpenId) -> Role {
        let Some(owner) = self.owner() else { return Role::Stranger };
        match self.people.read().get(person).map(|known| known.standing) {
            _ if owner == *person => Role::Owner,
            Some(Standing::Admin) => Role::Admin,
            Some(Standing::Member) => Role::Member,
            _ => Role::Stranger,
        }
    }

    pub fn role(&self, person: &OpenId, place: &Place) -> Role {
        match self.personal_role(person) {
            role if place.direct || place.is_comment() || role >= Role::Admin => role,
            _ if self.is_invited(&place.chat) && self.owner().is_some() && !person.is_empty() => Role::Member,
            _ => Role::Stranger,
        }
    }

    fn is_invited(&self, chat: &ChatId) -> bool {
        self.groups.read().get(chat).is_some_and(|group| group.invited)
    }

    pub fn authorize(&self, person: &OpenId, place: &Place, needs: Role, action: &str) -> Result<Caller, Text> {
        let role = self.role(person, place);
        let is_news = match role {
            Role::Stranger => self.refusals.lock().is_news(person, action),
            // A message passes here more than once, and is recorded when it goes to the agent.
            _ => action != "message",
        };
        if is_news {
            audit::record(&self.core, Entry::new(person, action).at(place).refused(role < needs));
        }
        match role {
            _ if role >= needs => Ok(Caller { id: person.clone(), role }),
            Role::Stranger => Err(text!("You don't have access to this.", "你没有执行此操作的权限。")),
            _ if needs == Role::Owner => Err(text!("Only the owner can do this.", "只有所有者可以执行此操作。")),
            _ => Err(only_admins()),
        }
    }
}

fn only_admins() -> Text {
    text!("Only an admin can do this.", "只有管理员可以执行此操作。")
}
