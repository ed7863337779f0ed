//! The simulated tenant: one app, its people, chats and messages.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Weak},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use bytes::Bytes;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::{
    card::Card,
    comments::Comment,
    config::Config,
    faults::Faults,
    registration::Registration,
    rest::{Call, Rates},
    socket::Sockets,
};

pub const APP_ID: &str = "cli_a000000000000051";
pub const APP_SECRET: &str = "simulated-app-secret-0123456789ab";
pub const BOT: &str = "ou_bot";
pub const OWNER: &str = "ou_owner";
pub const MEMBER: &str = "ou_member";
pub const STRANGER: &str = "ou_stranger";
pub const BOT_NAME: &str = "DSH Agent";
pub const TENANT: &str = "simulated_tenant";

/// Epoch milliseconds.
pub fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64() * 1000.0
}

/// A time as Feishu writes it.
pub fn stamp(at: f64) -> String {
    format!("{:.0}", at.floor())
}

pub fn new_id(prefix: &str) -> String {
    format!("{prefix}{:032x}", fastrand::u128(..))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ChatKind {
    #[default]
    Direct,
    Group,
    Topic,
}

#[derive(Clone, Debug, Serialize)]
pub struct Chat {
    pub id: String,
    pub kind: ChatKind,
    pub name: String,
    /// The person in a direct chat.
    pub user: Option<String>,
    #[serde(skip)]
    pub(crate) has_bot: bool,
    #[serde(skip)]
    pub(crate) messages: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Reaction {
    pub id: String,
    pub emoji: String,
    pub glyph: &'static str,
    pub at: f64,
}

#[derive(Clone, Default)]
pub struct Message {
    pub id: String,
    pub chat: String,
    pub from: String,
    pub from_bot: bool,
    pub kind: String,
    pub content: String,
    pub at: f64,
    pub root: Option<String>,
    pub parent: Option<String>,
    pub thread: Option<String>,
    /// Open ids, in the order of their `@_user_N` placeholders.
    pub mentions: Vec<String>,
    pub card: Option<String>,
    pub bundle: Vec<Message>,
    pub reactions: Vec<Reaction>,
    pub recalled: bool,
    pub version: u64,
}

pub struct Resource {
    pub bytes: Bytes,
    pub name: String,
    /// `image`, or an upload's `file_type`.
    pub kind: String,
    /// Only what the app uploaded may be sent by it.
    pub uploaded: bool,
}

#[derive(Default)]
pub struct World {
    pub hub: Weak<Feishu>,
    pub url: String,
    pub version: u64,
    pub config: Config,
    pub users: BTreeMap<String, String>,
    pub chats: HashMap<String, Chat>,
    pub direct_chats: HashMap<String, String>,
    pub messages: HashMap<String, Message>,
    pub cards: HashMap<String, Card>,
    pub comments: Vec<Comment>,
    pub resources: HashMap<String, Resource>,
    /// Each token with its expiry, the newest last.
    pub tokens: Vec<(String, f64)>,
    pub sent_uuids: HashMap<String, String>,
    pub calls: Vec<Call>,
    pub metered: u64,
    pub rates: Rates,
    pub faults: Faults,
    pub sockets: Sockets,
    pub registrations: Vec<Registration>,
}

impl World {
    pub fn add_chat(&mut self, id: &str, kind: ChatKind, name: &str, user: Option<&str>) {
        if let Some(user) = user {
            self.meet(user);
            self.direct_chats.entry(user.into()).or_insert_with(|| id.into());
        }
        let user = user.map(String::from);
        let chat = Chat { id: id.into(), kind, name: name.into(), user, has_bot: true, messages: Vec::new() };
        self.chats.insert(id.into(), chat);
    }

    /// Makes an open id a person of the tenant.
    pub fn meet(&mut self, user: &str) {
        self.users.entry(user.into()).or_insert_with(|| user.trim_start_matches("ou_").into());
    }

    pub fn name_of<'a>(&'a self, user: &'a str) -> &'a str {
        self.users.get(user).map_or(user, String::as_str)
    }

    pub fn direct_chat(&mut self, user: &str) -> String {
        if !self.direct_chats.contains_key(user) {
            let name = self.name_of(user).to_owned();
            self.add_chat(&new_id("oc_"), ChatKind::Direct, &name, Some(user));
        }
        self.direct_chats[user].clone()
    }

    /// Stores a message. Its `parent` is what it replies to; its place in a chain or thread follows from that.
    pub fn post(&mut self, mut message: Message, in_thread: bool) -> &Message {
        let version = self.version;
        if let Some(parent) = message.parent.as_ref().and_then(|id| self.messages.get_mut(id)) {
            if in_thread && parent.thread.is_none() {
                parent.thread = Some(new_id("omt_"));
                parent.version = version;
                message.root = Some(parent.id.clone());
            } else {
                message.root = parent.root.clone().or_else(|| Some(parent.id.clone()));
            }
            message.thread.clone_from(&parent.thread);
            if message.thread.is_some() {
                message.parent.clone_from(&message.root);
            }
        }
        if let Some(chat) = self.chats.get_mut(&message.chat) {
            if chat.kind == ChatKind::Topic && message.thread.is_none() {
                message.thread = Some(new_id("omt_"));
            }
            chat.messages.push(message.id.clone());
        }
        message.version = version;
        self.messages.entry(message.id.clone()).insert_entry(message).into_mut()
    }

    /// A message about to change, marked so that readers fetch it again.
    pub fn revise(&mut self, id: &str) -> Option<&mut Message> {
        let message = self.messages.get_mut(id)?;
        message.version = self.version;
        Some(message)
    }
}

/// The simulator's controls: what a test, or a person on the page, can do and see.
pub struct Feishu {
    url: String,
    world: Mutex<World>,
    changes: watch::Sender<u64>,
    pub(crate) closed: CancellationToken,
}

impl Feishu {
    pub(crate) fn new(url: String, config: Config) -> Arc<Self> {
        Arc::new_cyclic(|hub| {
            let mut world = World { hub: hub.clone(), url: url.clone(), config, ..World::default() };
            world.users.insert(BOT.into(), BOT_NAME.into());
            for (user, name) in [(OWNER, "Owner"), (MEMBER, "Member"), (STRANGER, "Stranger")] {
                world.users.insert(user.into(), name.into());
                world.add_chat(&user.replace("ou_", "oc_"), ChatKind::Direct, name, Some(user));
            }
            world.add_chat("oc_group", ChatKind::Group, "Team", None);
            world.add_chat("oc_topics", ChatKind::Topic, "Topics", None);
            Self { url, world: Mutex::new(world), changes: watch::Sender::new(0), closed: CancellationToken::new() }
        })
    }

    /// The base URL that serves every Feishu host.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn configure(&self, change: impl FnOnce(&mut Config)) {
        self.change(|world| change(&mut world.config));
    }

    /// Evaluates `look` now and after each change, until it gives a value.
    pub async fn until<T>(&self, mut look: impl FnMut(&Self) -> Option<T>) -> T {
        let mut changes = self.changes.subscribe();
        loop {
            if let Some(found) = look(self) {
                return found;
            }
            changes.changed().await.expect("the sender lives in self");
        }
    }

    pub(crate) fn read<T>(&self, look: impl FnOnce(&World) -> T) -> T {
        look(&self.world.lock())
    }

    pub(crate) fn change<T>(&self, act: impl FnOnce(&mut World) -> T) -> T {
        let mut world = self.world.lock();
        world.version += 1;
        let result = act(&mut world);
        self.changes.send_replace(world.version);
        result
    }

    /// Half of the round trip.
    pub(crate) async fn travel(&self) {
        let one_way = self.read(|world| world.config.one_way());
        if one_way > Duration::ZERO {
            tokio::time::sleep(one_way).await;
        }
    }
}
