//! Attachments on disk: inside the workspace, where a member's turn may read too, and hidden from git.

use std::{
    ffi::OsStr,
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use cap_primitives::fs::{open_ambient_dir, open_dir_nofollow};
use cap_std::{ambient_authority, fs::Dir};
use cards::Text;
use lark::{Attachment, AttachmentKind, MessageId, ResourceKind};
use tempfile::TempDir;

use super::{blocking, pictures, reason};
use crate::{
    app::App,
    clock::now_ms,
    delivery::Backoff,
    store::{Json, Store, json, readable},
};

/// Lark's own limit.
pub const MAX_DOWNLOAD_BYTES: u64 = 100 << 20;
const FOLDER: &str = ".lark-files";
const STAGED: &str = "attachment";
const IGNORE_ALL: &str = "*\n";
const KEEP_MS: i64 = 7 * 24 * 60 * 60 * 1000;
const MAX_STEM_BYTES: usize = 150;
const MAX_EXTENSION_BYTES: usize = 16;

pub struct Download {
    pub path: PathBuf,
    pub is_picture: bool,
    staging: TempDir,
}

impl Download {
    /// A copy that lasts as long as this value. The one in the workspace may have been swapped for a link.
    pub fn own_copy(&self) -> PathBuf {
        self.staging.path().join(STAGED)
    }
}

pub async fn download(app: &App, workspace: &Path, message: &MessageId, what: &Attachment) -> Result<Download, Text> {
    let path = workspace.join(FOLDER).join(file_name(message, what));
    let mut download = Download { path, is_picture: false, staging: blocking(tempfile::tempdir).await? };
    let (workspace, staged, store) = (workspace.to_owned(), download.own_copy(), app.core.store.clone());
    let folder = blocking(move || prepare(&workspace)).await?;
    let kind = if what.kind == AttachmentKind::Image { ResourceKind::Image } else { ResourceKind::File };
    let fetched = Backoff::briefly(|| app.client.download(message, &what.key, kind, &staged, MAX_DOWNLOAD_BYTES)).await;
    fetched.map_err(|error| reason(&error))?;
    blocking(move || {
        identify(&mut download, kind)?;
        let staging = Dir::open_ambient_dir(&download.staging, ambient_authority())?;
        put(&folder, download.path.file_name().unwrap_or_default(), |draft| staging.copy(STAGED, &folder, draft))?;
        let row = (Json(download.path.clone()), now_ms());
        store.write(move |db| db.execute("INSERT OR REPLACE INTO downloads VALUES (?, ?)", row));
        Ok(download)
    })
    .await
}

fn prepare(workspace: &Path) -> io::Result<Dir> {
    let made = fs::create_dir(workspace.join(FOLDER));
    made.or_else(|error| if error.kind() == io::ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })?;
    let folder = open_folder(workspace)?;
    put(&folder, ".gitignore".as_ref(), |draft| folder.write(draft, IGNORE_ALL))?;
    Ok(folder)
}

/// The agent can write here at any moment. So the folder is opened without following a link, and used by its handle.
fn open_folder(workspace: &Path) -> io::Result<Dir> {
    let root = open_ambient_dir(workspace, ambient_authority())?;
    if dunce::canonicalize(workspace)? != workspace {
        return Err(io::Error::other(format!("{} has become a link.", workspace.display())));
    }
    let not_real =
        |_| io::Error::other(format!("{} is a link or a file. Remove it.", workspace.join(FOLDER).display()));
    open_dir_nofollow(&root, FOLDER.as_ref()).map(Dir::from_std_file).map_err(not_real)
}

/// By renaming, which replaces a planted link where writing would follow it.
fn put<T>(folder: &Dir, name: &OsStr, write: impl FnOnce(&str) -> io::Result<T>) -> io::Result<()> {
    let draft = format!(".{}", uuid::Uuid::new_v4().simple());
    write(&draft).and_then(|_| folder.rename(&draft, folder, name)).inspect_err(|_| drop(folder.remove_file(&draft)))
}

/// The prefix keeps files of one name apart, and keeps any from being an `AGENTS.md` or a `.gitignore`.
fn file_name(message: &MessageId, attachment: &Attachment) -> String {
    let mut hasher = DefaultHasher::new();
    (message, &attachment.key).hash(&mut hasher);
    let name = attachment.name.as_deref().unwrap_or(match attachment.kind {
        AttachmentKind::Image => "picture",
        AttachmentKind::File => "file",
        AttachmentKind::Audio => "voice.opus",
        AttachmentKind::Video => "video.mp4",
    });
    format!("{:010x}-{}", hasher.finish() >> 24, safe_name(name))
}

/// Safe on every file system, and in a shell without quotes.
fn safe_name(name: &str) -> String {
    let last = name.rsplit(['/', '\\']).next().unwrap_or_default().trim_end_matches(['.', ' ']);
    let clean = last.replace(|letter: char| !letter.is_alphanumeric() && !matches!(letter, '.' | '-'), "_");
    let dot = clean.rfind('.').filter(|dot| clean.len() - dot <= MAX_EXTENSION_BYTES).unwrap_or(clean.len());
    let (stem, extension) = clean.split_at(dot);
    format!("{}{extension}", &stem[..stem.floor_char_boundary(MAX_STEM_BYTES)])
}

/// A picture comes without a name, and tools tell its format by its extension.
fn identify(download: &mut Download, kind: ResourceKind) -> io::Result<()> {
    let mut start = Vec::new();
    fs::File::open(download.own_copy())?.take(32).read_to_end(&mut start)?;
    let format = pictures::format_of(&start);
    download.is_picture = format.is_some();
    if kind == ResourceKind::Image {
        download.path.set_extension(format.map_or("bin", |format| format.extensions_str()[0]));
    }
    Ok(())
}

pub async fn clean_up(app: Arc<App>) {
    loop {
        let limit = now_ms() - KEEP_MS;
        app.files.forget_before(limit);
        remove_before(&app.core.store, limit).await;
        tokio::time::sleep(Duration::from_hours(6)).await;
    }
}

async fn remove_before(store: &Store, time_ms: i64) {
    let old = store.run(move |db| {
        db.prepare("DELETE FROM downloads WHERE saved_ms < ? RETURNING path")?
            .query_map([time_ms], |row| json(row, "path"))?
            .filter_map(readable)
            .collect::<Result<Vec<PathBuf>, _>>()
    });
    for path in old.await.unwrap_or_default() {
        // One that someone has moved or removed since is no longer ours.
        let _ = blocking(move || {
            let workspace = path.ancestors().nth(2).unwrap_or(&path);
            open_folder(workspace)?.remove_file(path.file_name().unwrap_or_default())
        })
        .await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lose_their_paths_and_whatever_a_shell_would_read() {
        for (sent, saved) in [
            ("../../报告 v2.txt", "报告_v2.txt"),
            ("C:\\temp\\a:b.log. ", "a_b.log"),
            ("$(id)\n\u{202e}.sh", "__id___.sh"),
            ("..", ""),
        ] {
            assert_eq!(safe_name(sent), saved);
        }
        assert_eq!(safe_name(&format!("{}.csv", "长".repeat(200))), format!("{}.csv", "长".repeat(50)));
    }

    #[cfg(unix)]
    #[test]
    fn planted_links_are_not_followed() {
        use std::os::unix::fs::symlink;
        let temporary = tempfile::tempdir().unwrap();
        let root = temporary.path().canonicalize().unwrap();
        let [folder, moved, other] = [FOLDER, "moved", "other"].map(|name| root.join(name));
        fs::create_dir(&other).unwrap();
        symlink("other", &folder).unwrap();
        assert!(prepare(&root).unwrap_err().to_string().contains("is a link"));

        fs::remove_file(&folder).unwrap();
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join("kept"), "mine").unwrap();
        symlink("kept", folder.join(".gitignore")).unwrap();
        let opened = prepare(&root).unwrap();
        // Swapped between the check and the write.
        fs::rename(&folder, &moved).unwrap();
        symlink("other", &folder).unwrap();
        put(&opened, "saved".as_ref(), |draft| opened.write(draft, "sent")).unwrap();
        let read = |name| fs::read_to_string(moved.join(name)).unwrap();
        assert_eq!(["kept", ".gitignore", "saved"].map(read), ["mine", "*\n", "sent"]);
        assert_eq!(fs::read_dir(other).unwrap().count(), 0);
    }

    #[tokio::test]
    async fn the_clean_up_removes_old_downloads_only() {
        let temporary = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(temporary.path()).unwrap();
        let (store, root) = (Store::open(root.join("lark.db")), root.join(FOLDER));
        fs::create_dir(&root).unwrap();
        for (name, saved_ms) in [("old", Some(1)), ("new", Some(3)), ("unlisted", None)] {
            fs::write(root.join(name), name).unwrap();
            if let Some(row) = saved_ms.map(|saved_ms| (Json(root.join(name)), saved_ms)) {
                store.write(move |db| db.execute("INSERT INTO downloads VALUES (?, ?)", row));
            }
        }
        remove_before(&store, 2).await;
        assert_eq!(["old", "new", "unlisted"].map(|name| root.join(name).exists()), [false, true, true]);
    }
}
