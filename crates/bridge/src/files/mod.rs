//! Files and pictures, in and out.

mod downloads;
mod held;
mod outgoing;
mod pictures;
mod tool;

use std::{
    fs,
    io::{self, Read},
    path::PathBuf,
    sync::Arc,
};

use cards::{Text, text};
pub use downloads::{Download, MAX_DOWNLOAD_BYTES, download};
pub use held::{Files, awaits_question, hold, overhear, recall, stop_waiting};
use lark::ErrorKind;
pub use outgoing::{COMMANDS, send_bytes, show_pictures};
pub use pictures::{PictureLimits, fit};
pub use tool::QUESTIONS;

use crate::app::App;

/// Starts the clean-up of old downloads.
pub fn start(app: &Arc<App>) {
    app.tasks.spawn("clean up downloads", downloads::clean_up(app.clone()));
}

/// Why Lark would not give or take something, to follow a colon.
pub fn reason(error: &lark::Error) -> Text {
    let detail = cards::clip(&error.message, 200);
    match error.kind {
        ErrorKind::ScopeMissing => text!("the app lacks a permission ({detail}).", "应用缺少权限（{detail}）。"),
        _ => Text::verbatim(detail),
    }
}

/// Reads a regular file. A pipe or a device would never end.
pub async fn read_up_to(path: PathBuf, limit: u64) -> Result<Vec<u8>, Text> {
    let megabytes = limit >> 20;
    let too_large = || text!("it is over {megabytes} MB.", "文件超过 {megabytes} MB。");
    let file = tokio::fs::metadata(&path).await.map_err(|error| disk_trouble(&error))?;
    if !file.is_file() {
        return Err(text!("it is not a file. Pack a folder into an archive first.", "它不是文件。文件夹请先打包。"));
    }
    if file.len() > limit {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    let bytes = blocking(move || fs::File::open(path)?.take(limit + 1).read_to_end(&mut bytes).map(|_| bytes)).await?;
    if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
}

/// Runs slow work off the async workers.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> Result<T, Text> {
    let outcome = tokio::task::spawn_blocking(work).await.unwrap_or_else(|panic| Err(panic.into()));
    outcome.map_err(|error| disk_trouble(&error))
}

fn disk_trouble(error: &io::Error) -> Text {
    match error.kind() {
        io::ErrorKind::NotFound => text!("there is no such file.", "文件不存在。"),
        _ => Text::verbatim(error.to_string()),
    }
}
