//! Answers in the chat while dsh is down. It is a process of its own, with the plugin's inbox, access and delivery.
//!
//! Two locks of the operating system order the handover. A loaded plugin holds the *claim*, which the guardian only
//! probes. Whoever connects holds the app's lock, and the guardian lets go of that when it sees a claim.

mod chat;
mod claim;
mod duty;
mod launch;
mod profile;
mod restart;
mod safe_mode;
mod safe_task;
pub mod service;

use std::{
    path::{Path, PathBuf},
    sync::OnceLock,
    time::Duration,
};

pub use chat::{BUTTONS, COMMANDS, allow_button, begin, recall, take};
pub use claim::{QUESTIONS, relieve};
pub use duty::run;
use lark::{AppLock, Holder};
pub use launch::Program;
pub use profile::is_profile_name;

use crate::core::Core;

const POLL: Duration = Duration::from_millis(200);

/// A [`Core`]'s side of the handover: a plugin's has a claim, and a guardian's a duty.
#[derive(Default)]
pub struct Guardianship {
    pub claim: claim::Claim,
    duty: OnceLock<duty::Duty>,
}

pub fn is_on_duty(core: &Core) -> bool {
    core.guardian.duty.get().is_some()
}

/// Whether a guardian, in whatever process, stands in for the dsh of this state directory.
pub fn stands_in(state_dir: &Path) -> bool {
    Lock::Duty.holder(state_dir).is_some()
}

fn directory(state_dir: &Path) -> PathBuf {
    state_dir.join("guardian")
}

#[derive(Clone, Copy)]
enum Lock {
    /// A plugin is loaded.
    Claim,
    /// A guardian runs.
    Watch,
    /// The guardian stands in.
    Duty,
}

impl Lock {
    fn name(self) -> &'static str {
        match self {
            Self::Claim => "claim",
            Self::Watch => "watch",
            Self::Duty => "duty",
        }
    }

    fn try_acquire(self, state_dir: &Path) -> std::io::Result<Result<AppLock, Holder>> {
        AppLock::try_acquire(&directory(state_dir), self.name())
    }

    async fn acquire(self, state_dir: &Path) -> std::io::Result<AppLock> {
        loop {
            if let Ok(lock) = self.try_acquire(state_dir)? {
                return Ok(lock);
            }
            tokio::time::sleep(POLL).await;
        }
    }

    fn holder(self, state_dir: &Path) -> Option<Holder> {
        AppLock::holder(&directory(state_dir), self.name())
    }

    async fn until(self, state_dir: &Path, held: bool) {
        while self.holder(state_dir).is_some() != held {
            tokio::time::sleep(POLL).await;
        }
    }
}
