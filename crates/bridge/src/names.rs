//! People's names, which Lark's events do not carry.

use std::{collections::HashMap, time::Duration};

use lark::{Client, OpenId};
use parking_lot::Mutex;

/// A name is never worth holding up a turn for long.
pub const DEADLINE: Duration = Duration::from_secs(2);

pub struct Names {
    client: Client,
    known: Mutex<HashMap<OpenId, String>>,
}

impl Names {
    pub fn new(client: Client) -> Self {
        Self { client, known: Mutex::default() }
    }

    /// The open id stands in for a name that Lark will not tell.
    pub async fn of(&self, person: &OpenId) -> String {
        if let Some(name) = self.known.lock().get(person) {
            return name.clone();
        }
        let name = match tokio::time::timeout(DEADLINE, self.client.user_name(person)).await {
            Ok(Ok(Some(name))) => cards::clip(&name, 60),
            Ok(Ok(None) | Err(lark::Error { kind: lark::ErrorKind::ScopeMissing, .. })) => person.to_string(),
            _ => return person.to_string(),
        };
        self.known.lock().insert(person.clone(), name.clone());
        name
    }
}
