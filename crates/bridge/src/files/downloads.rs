//! Attachments on disk: inside the workspace, where a member's turn may read too, and hidden from git.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use cards::Text;
use lark::{Attachment, AttachmentKind, MessageId, ResourceKind};

use super::{blocking, briefly, pictures, reason};
use crate::{
    app::App,
    clock::now_ms,
    store::{Json, Store, json},
};

/// Lark's own limit.
pub const MAX_DOWNLOAD_BYTES: u64 = 100 << 20;
const FOLDER: &str = ".lark-files";
const IGNORE_ALL: &str = "*\n";
const KEEP_MS: i64 = 7 * 24 * 60 * 60 * 1000;
const MAX_STEM_BYTES: usize = 150;
const MAX_EXTENSION_BYTES: usize = 16;

pub struct Download {
    pub path: PathBuf,
    pub is_picture: bool,
}

pub async fn download(app: &App, workspace: &Path, message: &MessageId, what: &Attachment) -> Result<Download, Text> {
    let folder = workspace.join(FOLDER);
    let path = folder.join(file_name(message, what));
    blocking(move || prepare(&folder)).await?;
    let kind = if what.kind == AttachmentKind::Image { ResourceKind::Image } else { ResourceKind::File };
    let fetched = briefly(|| app.client.download(message, &what.key, kind, &path, MAX_DOWNLOAD_BYTES)).await;
    fetched.map_err(|error| reason(&error))?;
    let store = app.core.store.clone();
    blocking(move || {
        let download = identify(path, kind)?;
        let row = (Json(download.path.clone()), now_ms());
        store.write(move |db| db.execute("INSERT OR REPLACE INTO downloads VALUES (?, ?)", row));
        Ok(download)
    })
    .await
}

/// The agent can write here, so a link in the place of the folder or of its `.gitignore` is never followed.
fn prepare(folder: &Path) -> io::Result<()> {
    let unless_there =
        |error: io::Error| if error.kind() == io::ErrorKind::AlreadyExists { Ok(()) } else { Err(error) };
    fs::create_dir(folder).or_else(unless_there)?;
    if !is_real_folder(folder) {
        return Err(io::Error::other(format!("{} is a link or a file. Remove it.", folder.display())));
    }
    let ignore = folder.join(".gitignore");
    let is_plain = ignore.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() == IGNORE_ALL.len() as u64);
    if is_plain && fs::read(&ignore)? == IGNORE_ALL.as_bytes() {
        return Ok(());
    }
    let _ = fs::remove_file(&ignore);
    fs::File::create_new(ignore).and_then(|mut file| file.write_all(IGNORE_ALL.as_bytes())).or_else(unless_there)
}

fn is_real_folder(folder: &Path) -> bool {
    dunce::canonicalize(folder).is_ok_and(|real| real == folder && real.is_dir())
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
fn identify(mut path: PathBuf, kind: ResourceKind) -> io::Result<Download> {
    let mut start = Vec::new();
    fs::File::open(&path)?.take(32).read_to_end(&mut start)?;
    let format = pictures::format_of(&start);
    if kind == ResourceKind::Image {
        let named = path.with_extension(format.map_or("bin", |format| format.extensions_str()[0]));
        fs::rename(&path, &named)?;
        path = named;
    }
    Ok(Download { path, is_picture: format.is_some() })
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
            .collect::<Result<Vec<PathBuf>, _>>()
    });
    for path in old.await.unwrap_or_default() {
        // One that someone has moved or removed since is no longer ours.
        let _ =
            blocking(move || path.parent().filter(|it| is_real_folder(it)).map_or(Ok(()), |_| fs::remove_file(&path)))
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
        let temporary = tempfile::tempdir().unwrap();
        let root = temporary.path().canonicalize().unwrap();
        let (linked, real, outside) = (root.join("linked"), root.join("real"), root.join("outside"));
        fs::create_dir(&real).unwrap();
        std::os::unix::fs::symlink(&real, &linked).unwrap();
        assert!(prepare(&linked).unwrap_err().to_string().contains("is a link"));

        fs::write(&outside, "mine").unwrap();
        std::os::unix::fs::symlink(&outside, real.join(".gitignore")).unwrap();
        prepare(&real).unwrap();
        assert_eq!([outside, real.join(".gitignore")].map(|path| fs::read_to_string(path).unwrap()), ["mine", "*\n"]);
    }

    #[tokio::test]
    async fn the_clean_up_removes_old_downloads_only() {
        let temporary = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(temporary.path()).unwrap();
        let store = Store::open(root.join("lark.db"));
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
