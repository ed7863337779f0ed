//! What a test may set. A change holds from the next call.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{comments, world::OWNER};

pub const SCOPES: [&str; 14] = [
    "application:application:self_manage",
    "cardkit:card:write",
    "contact:user.basic_profile:readonly",
    comments::CREATE,
    comments::READ,
    "im:chat.members:bot_access",
    "im:chat:read",
    "im:message.group_at_msg:readonly",
    "im:message.group_msg",
    "im:message.p2p_msg:readonly",
    "im:message.reactions:write_only",
    "im:message:readonly",
    "im:message:send_as_bot",
    "im:resource",
];
pub const EVENTS: [&str; 8] = [
    "application.bot.menu_v6",
    comments::EVENT,
    "im.chat.member.bot.added_v1",
    "im.chat.member.bot.deleted_v1",
    "im.message.reaction.created_v1",
    "im.message.reaction.deleted_v1",
    "im.message.recalled_v1",
    "im.message.receive_v1",
];
pub const CARD_CALLBACK: &str = "card.action.trigger";

/// Which reading to take where Feishu's documentation and its users' reports disagree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Limits {
    Harsh,
    Documented,
}

/// What becomes of streamed text after the streaming window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum LateWrites {
    Refuse,
    Discard,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Config {
    pub limits: Limits,
    pub rate_limits: bool,
    pub round_trip_ms: u64,
    pub streaming_window_ms: u32,
    pub late_writes: LateWrites,
    pub card_bytes: usize,
    /// Metered calls allowed in all, those already made included.
    pub quota: Option<u64>,
    pub scopes: Vec<String>,
    pub events: Vec<String>,
    pub callbacks: Vec<String>,
    /// Refuse text that holds an e-mail address or a mobile number.
    pub audit: bool,
    pub owner: Option<String>,
    pub token_seconds: u32,
    pub ping_seconds: u32,
    pub ack_timeout_ms: u64,
    /// The wait before each further attempt at an unacked event.
    pub redelivery_ms: Vec<u64>,
    /// Longer events are split over several frames.
    pub frame_bytes: usize,
    pub registration_poll_seconds: u32,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            limits: Limits::Harsh,
            rate_limits: true,
            round_trip_ms: 0,
            streaming_window_ms: 600_000,
            late_writes: LateWrites::Refuse,
            card_bytes: 30_000,
            quota: Some(10_000),
            scopes: SCOPES.map(String::from).into(),
            events: EVENTS.map(String::from).into(),
            callbacks: vec![CARD_CALLBACK.into()],
            audit: false,
            owner: Some(OWNER.into()),
            token_seconds: 7200,
            ping_seconds: 90,
            ack_timeout_ms: 3000,
            redelivery_ms: vec![500, 2000, 5000, 10_000],
            frame_bytes: 32_768,
            registration_poll_seconds: 1,
        }
    }
}

impl Config {
    pub(crate) fn harsh(&self) -> bool {
        self.limits == Limits::Harsh
    }

    pub(crate) fn one_way(&self) -> Duration {
        Duration::from_millis(self.round_trip_ms) / 2
    }

    pub(crate) fn grants(&self, scope: &str) -> bool {
        self.scopes.iter().any(|granted| granted == scope)
    }
}
