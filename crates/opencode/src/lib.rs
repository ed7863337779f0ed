//! Hands tasks to opencode over the Agent Client Protocol.
//!
//! [`Opencode`] keeps at most two warm processes, and each run is a session in one of them. The *free* process is
//! opencode as the user set it up. The *guarded* one ignores the project's own configuration and loads a small plugin
//! that makes every tool call ask first, so that the caller's [`Gate`] sees each of them.
//!
//! Whatever a run started ends with it, background commands included.

mod acp;
mod client;
mod failure;
mod gate;
mod pool;
mod process;
mod run;
mod settings;

pub use client::{Health, Host, Model, Models, Opencode};
pub use failure::{Category, Failure};
pub use gate::{Action, Choice, Gate, Question, Request, Verdict};
pub use process::{Launch, Process};
pub use run::{Access, Activity, Ending, Outcome, Progress, Run, Session, Usage};
pub use settings::{Policy, Settings, SettingsError};
