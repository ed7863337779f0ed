//! Whose work something is, and so which rights it has.

use lark::OpenId;
use serde::{Deserialize, Serialize};

use crate::{access::Role, core::Core, routing::Place};

/// Someone whose message led to the work.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Speaker {
    pub person: OpenId,
    pub place: Place,
}

/// Everyone behind a piece of work. Empty for what was started at the desk.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Speakers(Vec<Speaker>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rights {
    /// As the session's permission preset allows.
    Full,
    /// Every tool call goes through [`super::rule`], because of this person.
    Member(Speaker),
    /// One of the speakers has lost access, so no tool may run.
    Withdrawn,
}

impl From<Speaker> for Speakers {
    fn from(speaker: Speaker) -> Self {
        Self(vec![speaker])
    }
}

impl Speakers {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn people(&self) -> Vec<OpenId> {
        self.0.iter().map(|speaker| speaker.person.clone()).collect()
    }

    pub(super) fn includes(&self, person: &OpenId) -> bool {
        self.0.iter().any(|speaker| speaker.person == *person)
    }

    pub(super) fn and(mut self, others: &Self) -> Self {
        for other in &others.0 {
            if !self.0.contains(other) {
                self.0.push(other.clone());
            }
        }
        self
    }

    /// The lowest rights among them, at this moment. Ask again for each tool call.
    /// While no Lark app is open nobody can be shown to be an admin.
    pub fn rights(&self, core: &Core) -> Rights {
        let app = core.app();
        let role = |speaker: &Speaker| {
            let role = app.as_ref().map_or(Role::Member, |app| app.access.role(&speaker.person, &speaker.place));
            // Anyone may have written a document, and anyone may read the reply.
            if speaker.place.is_comment() { role.min(Role::Member) } else { role }
        };
        match self.0.iter().map(|speaker| (role(speaker), speaker)).min_by_key(|(role, _)| *role) {
            Some((Role::Stranger, _)) => Rights::Withdrawn,
            Some((Role::Member, speaker)) => Rights::Member(speaker.clone()),
            _ => Rights::Full,
        }
    }
}
