//! Conversations between Lark and dsh.
//!
//! ```text
//! Lark ─▶ intake ─▶ inbox ─▶ routing ─▶ conversation ─▶ host ─▶ dsh
//! Lark ◀─ delivery ◀─ turn ◀─────────── conversation ◀─ HostEvent
//! ```

mod access;
mod alarms;
mod app;
mod audit;
mod buttons;
mod changes;
mod chat_label;
pub mod cli;
mod clock;
mod commands;
mod comments;
mod compose;
mod connection;
mod conversation;
mod core;
mod decisions;
mod delegations;
mod delivery;
mod doctor;
mod endings;
mod files;
mod guardian;
mod handoff;
mod health;
pub mod host;
mod inbox;
mod intake;
mod lanes;
mod limits;
mod logging;
mod names;
mod page;
mod plugin;
mod private_file;
mod quota;
mod recovery;
mod routing;
mod secrets;
mod sessions;
mod settings;
mod setup;
mod store;
mod tasks;
mod turn;
mod worktrees;

pub use plugin::{Options, Plugin};
