//! What a member's turn may do without asking, whichever agent does it.

use std::path::PathBuf;

use cards::{Text, text};
use workspace::paths::{Standing, Workspace};

#[derive(Clone, Copy, Debug)]
pub enum Use<'a> {
    Read(&'a [PathBuf]),
    /// Where it starts. The caller withholds what it finds in files that may not be read.
    Search(&'a [PathBuf]),
    Edit(&'a [PathBuf]),
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ruling {
    GoAhead,
    /// With the reason, for the admin's card.
    AskAdmin(Text),
}

pub fn rule(workspace: &Workspace, tool_use: Use) -> Ruling {
    let (paths, free) = match tool_use {
        Use::Read(paths @ [_, ..]) | Use::Search(paths @ [_, ..]) => (paths, Standing::Steering),
        Use::Edit(paths @ [_, ..]) => (paths, Standing::Ordinary),
        _ => return Ruling::AskAdmin(text!("Members need approval for this tool.", "成员使用此工具需要批准。")),
    };
    let standing = |path: &PathBuf| workspace.locate(path).map_or(Standing::Outside, |found| found.standing);
    match paths.iter().map(standing).max().filter(|&standing| standing > free) {
        None => Ruling::GoAhead,
        Some(standing) => Ruling::AskAdmin(concern(standing)),
    }
}

/// Why someone is asked about a path that is not ordinary.
pub fn concern(standing: Standing) -> Text {
    match standing {
        Standing::Outside => text!("This reaches outside the workspace.", "此操作超出了工作区。"),
        Standing::Secret => text!("This file may hold secrets.", "此文件可能含有密钥。"),
        _ => {
            text!("This file steers the agent or runs by itself later.", "此文件会影响智能体的行为，或在之后自动运行。")
        }
    }
}
