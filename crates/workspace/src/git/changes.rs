//! What differs between two snapshots.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use tokio::io::AsyncBufReadExt;

use super::{
    Error, History, Result, Snapshot,
    history::Remarks,
    program::{fields, path},
};

const LARGEST_PATCH: usize = 25 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub before: Snapshot,
    pub after: Snapshot,
}

/// Paths start at the history's directory.
#[derive(Debug, Default)]
pub struct Changes {
    pub files: Vec<Change>,
    /// Changed, but too large or unreadable.
    pub skipped: Vec<PathBuf>,
    /// Repositories inside the directory, whose files are not seen.
    pub nested: Vec<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: PathBuf,
    pub kind: Kind,
    /// `None` for a binary file.
    pub lines: Option<Lines>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Added,
    Modified,
    Deleted,
    Renamed { from: PathBuf },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lines {
    pub added: u64,
    pub removed: u64,
}

pub struct Patch {
    pub change: Change,
    /// In git's format, with its header.
    pub text: String,
}

impl Change {
    /// Its path, and the one that it had before.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let from = if let Kind::Renamed { from } = &self.kind { Some(from.as_path()) } else { None };
        std::iter::once(self.path.as_path()).chain(from)
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Blob {
    pub mode: String,
    pub id: String,
}

/// One entry of git's raw format. Paths start at the top of the work tree.
pub(super) struct Entry {
    pub old_path: PathBuf,
    pub path: PathBuf,
    pub old: Option<Blob>,
    pub new: Option<Blob>,
    /// A file that became a link, or the reverse, takes two sections of a patch.
    sections: usize,
    lines: Option<Lines>,
}

pub(super) struct Comparison {
    pub entries: Vec<Entry>,
    pub before: Remarks,
    pub after: Remarks,
}

impl Comparison {
    /// A file that is missing from a snapshot may only have been left out of it.
    pub fn is_real(&self, entry: &Entry) -> bool {
        let has_left = entry.old.is_some() && self.after.covers(&entry.old_path);
        let has_come = entry.new.is_some() && self.before.covers(&entry.path);
        has_left || has_come || entry.old.is_some() && entry.new.is_some() && entry.old_path == entry.path
    }
}

impl History {
    pub async fn changes(&self, span: &Span) -> Result<Changes> {
        let comparison = self.compare(span, &["--find-renames", "--numstat"]).await?;
        let Comparison { entries, before, after } = &comparison;
        let skipped = before.skipped.keys().chain(after.skipped.keys());
        let skipped: BTreeSet<_> =
            skipped.filter(|name| before.skipped.get(*name) != after.skipped.get(*name)).collect();
        Ok(Changes {
            files: entries.iter().filter(|entry| comparison.is_real(entry)).map(|entry| self.change(entry)).collect(),
            skipped: skipped.into_iter().map(|name| self.local(name.as_ref())).collect(),
            nested: before.nested.union(&after.nested).map(|name| self.local(name.as_ref())).collect(),
        })
    }

    pub async fn patches(&self, span: &Span, wanted: impl Fn(&Change) -> bool) -> Result<Vec<Patch>> {
        let comparison = self.compare(span, &["--find-renames", "--numstat"]).await?;
        let (mut patches, mut owners) = (Vec::new(), Vec::new());
        for entry in &comparison.entries {
            let change = Some(self.change(entry)).filter(|change| comparison.is_real(entry) && wanted(change));
            owners.extend(std::iter::repeat_n(change.is_some().then_some(patches.len()), entry.sections));
            patches.extend(change.map(|change| Patch { change, text: String::new() }));
        }
        let arguments = ["diff-tree", "-r", "--patch", "--find-renames", &span.before.0, &span.after.0];
        let split = |mut output: tokio::io::BufReader<_>| async move {
            let (mut owners, mut owner, mut line, mut bytes) = (owners.into_iter(), None, Vec::new(), 0);
            while output.read_until(b'\n', &mut line).await? > 0 {
                if line.starts_with(b"diff --git ") {
                    owner = owners.next().flatten();
                }
                if let Some(patch) = owner.and_then(|index| patches.get_mut(index)) {
                    patch.text.push_str(&String::from_utf8_lossy(&line));
                    bytes += line.len();
                }
                if bytes > LARGEST_PATCH {
                    return Err(Error::TooLarge(format!("the diff is larger than {} MB", LARGEST_PATCH >> 20)));
                }
                line.clear();
            }
            Ok(patches)
        };
        Ok(self.git.stream(&arguments, &[], &[0], split).await?.1)
    }

    pub(super) async fn compare(&self, Span { before, after }: &Span, options: &[&str]) -> Result<Comparison> {
        let arguments = [&["diff-tree", "-r", "-z", "--raw"], options, &[&before.0, &after.0]].concat();
        let (output, before, after) =
            tokio::try_join!(self.git.run(&arguments), self.remarks(&before.0), self.remarks(&after.0))?;
        let unreadable = || Error::Failed { command: "diff-tree".into(), cause: "its output is unreadable".into() };
        Ok(Comparison { entries: parse(&output).ok_or_else(unreadable)?, before, after })
    }

    pub(super) fn local(&self, path: &Path) -> PathBuf {
        path.strip_prefix(self.location.prefix()).unwrap_or(path).to_owned()
    }

    fn change(&self, entry: &Entry) -> Change {
        let kind = match (&entry.old, &entry.new) {
            (None, _) => Kind::Added,
            (_, None) => Kind::Deleted,
            _ if entry.old_path == entry.path => Kind::Modified,
            _ => Kind::Renamed { from: self.local(&entry.old_path) },
        };
        Change { path: self.local(&entry.path), kind, lines: entry.lines }
    }
}

/// All raw entries come first, then their line counts in the same order.
fn parse(output: &[u8]) -> Option<Vec<Entry>> {
    let (mut fields, mut entries) = (fields(output).peekable(), Vec::new());
    while let Some(head) = fields.next_if(|field| field.starts_with(b":")) {
        let head: Vec<_> = str::from_utf8(&head[1..]).ok()?.split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, status] = head[..] else { return None };
        let blob = |mode: &str, id: &str| (mode != "000000").then(|| Blob { mode: mode.into(), id: id.into() });
        let old_path = path(fields.next()?);
        entries.push(Entry {
            path: if status.starts_with('R') { path(fields.next()?) } else { old_path.clone() },
            old_path,
            old: blob(old_mode, old_id),
            new: blob(new_mode, new_id),
            sections: if status == "T" { 2 } else { 1 },
            lines: None,
        });
    }
    for entry in &mut entries {
        let Some(counts) = fields.next() else { break };
        let mut numbers = counts.split(|&byte| byte == b'\t').map(|number| str::from_utf8(number).ok()?.parse().ok());
        entry.lines = numbers.next()?.zip(numbers.next()?).map(|(added, removed)| Lines { added, removed });
        if entry.old_path != entry.path {
            fields.nth(1)?;
        }
    }
    Some(entries)
}
