//! What opencode may do for a parent, by the policy, the parent's sandbox and whose turn it is.

use std::path::PathBuf;

use cards::{Text, text};
use opencode::{Access, Action, Policy, Request};
use serde::Deserialize;
use ts_rs::TS;
use workspace::paths::{Standing, Workspace};

use crate::limits::{self, Ruling, Use};

/// What dsh lets the parent write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
#[ts(export)]
pub enum Sandbox {
    WorkspaceWrite,
    DangerFullAccess,
    /// Also any mode that a later dsh adds.
    #[serde(other)]
    ReadOnly,
}

pub fn access(policy: Policy, sandbox: Sandbox, for_member: bool) -> Access {
    match (policy, sandbox) {
        (Policy::Allow, _) | (Policy::Follow, Sandbox::DangerFullAccess) if !for_member => Access::Free,
        (Policy::Reject, _) | (_, Sandbox::ReadOnly) => Access::ReadOnly,
        _ => Access::Guarded,
    }
}

pub struct Bounds {
    /// The parent's, wherever opencode works.
    pub workspace: Workspace,
    /// Where opencode works. Being there gives no right to write.
    pub directory: Workspace,
    pub for_member: bool,
}

impl Bounds {
    /// Why a person must agree first, if they must. Looks at the disk.
    pub fn reason_to_ask(&self, Request { action, paths, .. }: &Request) -> Option<Text> {
        if self.for_member {
            let tool_use = match action {
                Action::Read => Use::Read(paths),
                Action::Search { .. } => Use::Search(paths),
                Action::Edit { .. } => Use::Edit(paths),
                _ => Use::Other,
            };
            return match limits::rule(&self.workspace, tool_use) {
                Ruling::GoAhead => None,
                Ruling::AskAdmin(reason) => Some(reason),
            };
        }
        if !action.only_reads() && !matches!(action, Action::Edit { .. }) {
            return Some(text!(
                "opencode runs this outside dsh's sandbox.",
                "opencode 会在 dsh 的沙箱之外执行此操作。"
            ));
        }
        let standing = |path: &PathBuf| {
            let places = [&self.workspace].into_iter().chain(action.only_reads().then_some(&self.directory));
            let standings = places.filter_map(|place| Some(place.locate(path).ok()?.standing));
            standings.filter(|&standing| standing != Standing::Outside).max().unwrap_or(Standing::Outside)
        };
        let worst = paths.iter().map(standing).max().unwrap_or(Standing::Outside);
        (worst > Standing::Steering).then(|| crate::limits::concern(worst))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_admin_ever_runs_freely() {
        use Access::{Free, Guarded, ReadOnly};
        let sandboxes = [Sandbox::ReadOnly, Sandbox::WorkspaceWrite, Sandbox::DangerFullAccess];
        for (policy, for_member, expected) in [
            (Policy::Follow, false, [ReadOnly, Guarded, Free]),
            (Policy::Allow, false, [Free; 3]),
            (Policy::Reject, false, [ReadOnly; 3]),
            (Policy::Follow, true, [ReadOnly, Guarded, Guarded]),
            (Policy::Allow, true, [ReadOnly, Guarded, Guarded]),
            (Policy::Reject, true, [ReadOnly; 3]),
        ] {
            assert_eq!(sandboxes.map(|sandbox| access(policy, sandbox, for_member)), expected, "{policy:?}");
        }
    }

    #[test]
    fn a_fixed_directory_can_be_read_but_widens_no_right_to_write() {
        let top = tempfile::tempdir().unwrap();
        let place = |name: &str| Workspace::new(&top.path().join(name), &top.path().join("work/dsh"));
        let edit = || Action::Edit { diff: String::new() };
        for (action, paths, asks_admin_and_member) in [
            (Action::Read, "work/a", [false, false]),
            (edit(), "work/a", [false, false]),
            (edit(), "work/AGENTS.md", [false, true]),
            (Action::Read, "work/.env", [true, true]),
            (Action::Read, "work/dsh/a", [true, true]),
            (Action::Read, "fixed/a", [false, true]),
            (Action::Read, "fixed/.env", [true, true]),
            (edit(), "fixed/a", [true, true]),
            (edit(), "work/link elsewhere/a", [true, true]),
            (Action::Search { pattern: "a".into() }, "elsewhere", [true, true]),
            (Action::Shell { command: "ls".into() }, "work", [true, true]),
        ] {
            let paths = paths.split(' ').map(|path| top.path().join(path)).collect();
            let request = Request { tool: String::new(), action, paths };
            let asks = [false, true].map(|for_member| {
                Bounds { workspace: place("work"), directory: place("fixed"), for_member }
                    .reason_to_ask(&request)
                    .is_some()
            });
            assert_eq!(asks, asks_admin_and_member, "{request:?}");
        }
    }
}
