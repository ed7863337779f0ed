//! Taking back the changes between two snapshots, and none that came later.

use std::{collections::HashMap, io, path::PathBuf, sync::Arc};

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

use super::{
    History, Result, Span, blocking,
    changes::Entry,
    disk::{Disk, Form},
    history::{Remarks, key},
};

/// Paths start at the history's directory.
#[derive(Debug, Default)]
pub struct Undone {
    pub restored: Vec<PathBuf>,
    /// Changed again since, so left as they are.
    pub kept: Vec<PathBuf>,
    pub failed: Vec<(PathBuf, io::Error)>,
}

impl Undone {
    fn record(&mut self, path: PathBuf, outcome: io::Result<()>) {
        match outcome {
            Ok(()) => self.restored.push(path),
            Err(error) => self.failed.push((path, error)),
        }
    }
}

impl History {
    /// Also returns the span of the undo itself, by which it can be undone in turn.
    pub async fn undo(&self, span: &Span) -> Result<(Undone, Span)> {
        let disk = Arc::new(Disk::open(&self.location.directory)?);
        let now = self.snapshot().await?;
        let since = Span { before: span.after.clone(), after: now.clone() };
        let (turn, later) = tokio::try_join!(self.compare(span, &[]), self.compare(&since, &[]))?;
        let changed_later: HashMap<_, _> = later.entries.iter().map(|entry| (&entry.path, &entry.new)).collect();
        let (mut undone, mut removals, mut writes) = (Undone::default(), Vec::new(), Vec::new());
        for entry in turn.entries.iter().filter(|entry| turn.is_real(entry)) {
            let current = changed_later.get(&entry.path).copied().unwrap_or(&entry.new);
            let is_known = current.is_some() || later.after.covers(&entry.path);
            match &entry.old {
                old if is_known && current == old => {}
                _ if !is_known || *current != entry.new => undone.kept.push(self.local(&entry.path)),
                None => removals.push(self.local(&entry.path)),
                Some(_) => writes.push(entry),
            }
        }
        // These go first: a new file or link may stand where a directory was.
        let remover = disk.clone();
        let mut undone = blocking(move || {
            for path in removals {
                let outcome = remover.remove(&path);
                undone.record(path, outcome);
            }
            Ok(undone)
        })
        .await?;
        self.write_back(&disk, &writes, &turn.before, &mut undone).await?;
        undone.restored.sort();
        Ok((undone, Span { before: now, after: self.snapshot().await? }))
    }

    async fn write_back(
        &self,
        disk: &Arc<Disk>,
        entries: &[&Entry],
        then: &Remarks,
        undone: &mut Undone,
    ) -> Result<()> {
        let blobs = || entries.iter().filter_map(|entry| Some((entry, entry.old.as_ref()?)));
        let ids = blobs().flat_map(|(_, blob)| [&blob.id, "\n"]).collect::<String>();
        let blobs: Vec<_> = blobs().collect();
        let write = |mut output| async move {
            for (entry, blob) in blobs {
                let content = next_blob(&mut output).await?;
                let form = match blob.mode.as_str() {
                    "120000" => Form::Link,
                    mode => {
                        Form::File { executable: mode == "100755", private: then.private.contains(&key(&entry.path)) }
                    }
                };
                let put = if entry.new.is_some() { Disk::replace } else { Disk::create };
                let (disk, path) = (disk.clone(), self.local(&entry.path));
                let outcome = blocking(move || Ok(put(&disk, &path, &form, &content))).await?;
                undone.record(self.local(&entry.path), outcome);
            }
            Ok(())
        };
        self.git.stream(&["cat-file", "--batch=%(objectsize)"], ids.as_bytes(), &[0], write).await.map(drop)
    }
}

async fn next_blob(output: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Vec<u8>> {
    let mut head = String::new();
    output.read_line(&mut head).await?;
    let size = head.trim_end().parse().map_err(|_| io::Error::other(format!("the snapshot is damaged: {head}")))?;
    let mut content = vec![0; size];
    output.read_exact(&mut content).await?;
    output.read_u8().await?;
    Ok(content)
}
