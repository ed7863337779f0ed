//! How changes, and git's refusals, are put to people.

use std::path::{Path, PathBuf};

use cards::{Text, clip, text};
use workspace::git::{Change, Changes, Error, Kind, LARGEST_FILE, Lines};

use super::records::Doubt;

const FILES_ON_CARD: usize = 5;
const FILES_LISTED: usize = 20;
const PATH_CHARS: usize = 80;

/// A long path keeps its end, which says the most.
fn name(path: &Path) -> Text {
    let whole = clip(&path.to_string_lossy(), usize::MAX);
    let cut = whole.char_indices().rev().nth(PATH_CHARS).map(|(at, _)| format!("…{}", &whole[at..]));
    Text::verbatim(cut.unwrap_or(whole))
}

fn some_of(lines: impl ExactSizeIterator<Item = Text>, most: usize, separator: &str) -> Text {
    let more = lines.len().saturating_sub(most);
    Text::join(lines.take(most).chain((more > 0).then(|| text!("and {more} more", "另有 {more} 个"))), separator)
}

/// One on each line.
pub fn listed(paths: &[PathBuf]) -> Text {
    some_of(paths.iter().map(|path| name(path)), FILES_LISTED, "\n")
}

pub fn in_a_row(paths: &[PathBuf]) -> Text {
    some_of(paths.iter().map(|path| name(path)), FILES_ON_CARD, ", ")
}

fn counts(Lines { added, removed }: Lines) -> Option<Text> {
    let parts = [(added > 0).then(|| format!("+{added}")), (removed > 0).then(|| format!("−{removed}"))];
    (added + removed > 0).then(|| Text::verbatim(parts.into_iter().flatten().collect::<Vec<_>>().join(" ")))
}

pub fn total(files: &[Change]) -> Text {
    let lines = || files.iter().filter_map(|file| file.lines);
    let sum = Lines { added: lines().map(|it| it.added).sum(), removed: lines().map(|it| it.removed).sum() };
    let changed = match files.len() {
        1 => text!("1 file changed", "改动了 1 个文件"),
        count => text!("{count} files changed", "改动了 {count} 个文件"),
    };
    Text::join([changed].into_iter().chain(counts(sum)), " · ")
}

pub fn file(change: &Change) -> Text {
    let kind = match &change.kind {
        Kind::Added => Some(text!("new", "新增")),
        Kind::Modified => None,
        Kind::Deleted => Some(text!("deleted", "已删除")),
        Kind::Renamed { from } => Some(text!("was {}", "原为 {}", name(from))),
    };
    let size = change.lines.map_or_else(|| Some(text!("binary", "二进制")), counts);
    Text::join([Some(name(&change.path)), kind, size].into_iter().flatten(), " · ")
}

pub fn files(changes: &[Change]) -> Text {
    some_of(changes.iter().map(file), FILES_LISTED, "\n")
}

pub fn summary(changes: &Changes, doubt: Option<Doubt>) -> Vec<Text> {
    let files = some_of(changes.files.iter().map(file), FILES_ON_CARD, "\n");
    [total(&changes.files), files].into_iter().chain(skipped(changes)).chain(doubt.map(doubted)).collect()
}

pub fn skipped(changes: &Changes) -> Option<Text> {
    let (megabytes, names) = (LARGEST_FILE >> 20, in_a_row(&changes.skipped));
    (!changes.skipped.is_empty()).then(|| {
        text!(
            "Changed but skipped (over {megabytes} MB, or unreadable): {}",
            "有改动但已跳过（超过 {megabytes} MB 或无法读取）：{}",
            names
        )
    })
}

pub fn doubted(doubt: Doubt) -> Text {
    match doubt {
        Doubt::Overlapped => text!(
            "Another turn overlapped this one in the same directory, so some of these changes may be its work.",
            "另一个任务曾同时在此目录中进行，其中部分改动可能来自该任务。"
        ),
        Doubt::Restarted => {
            text!("This includes any changes made while dsh was down.", "其中包含 dsh 停止期间发生的改动（如有）。")
        }
    }
}

pub fn out_of_reach(directory: &Path) -> Text {
    text!(
        "Those changes were made in {}, which no longer exists. They can't be shown or undone.",
        "这些改动所在的目录 {} 已不存在，无法查看或撤销。",
        name(directory)
    )
}

pub fn explain(error: &Error) -> Text {
    match error {
        Error::NoGit => text!("This needs git, which is not installed.", "此功能需要 git，但尚未安装。"),
        Error::NoRepository => {
            text!(
                "This needs git, and the workspace is not in a git repository.",
                "此功能需要 git，但工作区不在 git 仓库中。"
            )
        }
        Error::Gone(path) => text!("The directory {} no longer exists.", "目录 {} 已不存在。", name(path)),
        Error::TooLarge(what) => text!("It is too much: {what}.", "超出上限：{what}。"),
        Error::NoCommit => {
            text!("The repository has no commit yet. Make one first.", "仓库中还没有提交，请先提交一次。")
        }
        Error::BadName => text!(
            "A name is up to 40 letters, digits, - and _, and starts with a letter or a digit.",
            "名称最多 40 个字符，可包含文字、数字、- 和 _，且须以文字或数字开头。"
        ),
        Error::NameTaken => text!("That name is taken. Choose another.", "该名称已被占用，请换一个。"),
        Error::OffBranch(top) => text!(
            "{} is not on its branch, or is in the middle of a merge or rebase. Settle that first.",
            "{} 不在其分支上，或有未完成的合并、变基。请先处理。",
            name(top)
        ),
        Error::Redirected(path) => text!(
            "{} leads somewhere else, so nothing is written through it.",
            "{} 指向了其他位置，因此不会经由它写入任何内容。",
            name(path)
        ),
        Error::Filtered(path) => text!(
            "{} needs a git filter, such as Git LFS, and the bot runs none. Use git yourself for this repository.",
            "{} 需要 git 过滤器（如 Git LFS），而机器人不会运行过滤器。此仓库请手动使用 git 操作。",
            name(path)
        ),
        Error::Nested(path) => text!(
            "{} is a repository of its own, whose work can't be merged from here. Move it away, or use git yourself.",
            "{} 是独立的仓库，无法在此合并其中的内容。请将它移走，或手动使用 git 操作。",
            name(path)
        ),
        Error::Dirty(files) => text!(
            "Nothing was merged: the checkout has uncommitted files. Commit them or move them away first.\n{}",
            "未合并：主目录中有未提交的文件，请先提交或移走。\n{}",
            listed(files)
        ),
        Error::Conflict(files) => text!(
            "Nothing was merged: these files conflict. The work is committed on its branch, \
             and the checkout is as it was.\n{}",
            "未合并：以下文件存在冲突。改动已提交到其分支，主目录保持原样。\n{}",
            listed(files)
        ),
        Error::Failed { .. } | Error::Io(_) => {
            let cause = clip(&error.to_string(), 300);
            text!("It failed: {cause}", "操作失败：{cause}")
        }
    }
}
