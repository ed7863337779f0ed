//! Sending files: generated ones, those that `/get` asks for, and the pictures that an answer links.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use cards::{Text, markdown::local_images, text, turn::TurnView};
use futures_util::FutureExt;
use image::ImageFormat;
use lark::{Client, Content};
use percent_encoding::percent_decode_str;
use workspace::paths::{Standing, Workspace};

use super::{PictureLimits, blocking, fit, pictures, read_up_to, reason};
use crate::{
    access::Role,
    app::App,
    audit::{self, Entry},
    commands::{Answer, Command, Invocation, Outcome, path_argument},
    delivery::{Backoff, ReplyHead},
    routing::Address,
};

/// Lark's own limits.
const MAX_FILE_BYTES: u64 = 30 << 20;
const PICTURE: PictureLimits = PictureLimits { bytes: 10 << 20, side: 12_000 };
const GIF: PictureLimits = PictureLimits { side: 2000, ..PICTURE };

const SEND_DEADLINE: Duration = Duration::from_mins(10);
const MAX_LINKED_PICTURES: usize = 10;
/// The answer's text waits for its pictures.
const PICTURES_DEADLINE: Duration = Duration::from_secs(30);

pub const COMMANDS: &[Command] = &[Command {
    names: &["get"],
    usage: "<path>",
    needs: Role::Member,
    help: || text!("Send me a file from the workspace", "获取工作区中的文件"),
    run: |call| get(call).boxed(),
}];

/// Sends bytes as a file, unmasked, once for each `id`. An error is the reason, to follow a colon.
pub async fn send_bytes(app: &App, id: &str, address: &Address, name: &str, bytes: Vec<u8>) -> Result<(), Text> {
    if bytes.is_empty() {
        return Err(text!("it is empty, and Lark takes no empty file.", "文件为空，飞书不接收空文件。"));
    }
    let sending = async {
        let file = Content::File(app.delivery.outlast(|| app.client.upload_file(name, bytes.clone())).await?);
        app.delivery.outlast(|| app.delivery.send_once(address, &file, id)).await
    };
    let sent = tokio::time::timeout(SEND_DEADLINE, sending).await;
    let sent = sent.map_err(|_| text!("Lark could not be reached in time.", "长时间无法连接飞书。"))?;
    sent.map(drop).map_err(|error| reason(&error))
}

pub(super) struct WorkspaceFile {
    pub real: PathBuf,
    pub name: String,
    pub bytes: Vec<u8>,
}

/// Where files may be taken from.
#[derive(Clone)]
pub(super) struct Source {
    pub root: PathBuf,
    pub dsh_home: PathBuf,
    /// Only for an admin, in a direct chat.
    pub secrets_too: bool,
}

impl Source {
    pub async fn read(&self, path: PathBuf) -> Result<WorkspaceFile, Text> {
        let Self { root, dsh_home, secrets_too } = self.clone();
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let found = blocking(move || Workspace::new(&root, &dsh_home).locate(&path)).await?;
        match found.standing {
            Standing::Outside => Err(text!("it is outside the workspace.", "它不在工作区内。")),
            Standing::Secret if !secrets_too => Err(text!(
                "it may hold secrets, so it goes only to an admin in a direct chat.",
                "它可能包含密钥，只能在私聊中发给管理员。"
            )),
            _ => Ok(WorkspaceFile {
                bytes: read_up_to(found.real.clone(), MAX_FILE_BYTES).await?,
                real: found.real,
                name,
            }),
        }
    }
}

async fn get(Invocation { app, caller, request, arguments, .. }: Invocation) -> Outcome {
    if arguments.is_empty() {
        return Err(text!("Say which file: /get docs/report.pdf", "请写上文件路径，例如：/get docs/report.pdf"));
    }
    let origin = &request.origin;
    let source = Source {
        root: app.sessions.workspace(&origin.place),
        dsh_home: app.core.options.dsh_home().into(),
        secrets_too: caller.role >= Role::Admin && origin.place.direct,
    };
    let path = path_argument(&arguments, &source.root, &app.core.options.home_dir);
    let entry = Entry::new(&caller.id, "send file").about(path.to_string_lossy()).at(&origin.place);
    let sending = async {
        let file = source.read(path).await?;
        send_bytes(&app, &format!("get:{}", origin.message), &origin.reply(), &file.name, file.bytes).await
    };
    let sent = sending.await;
    audit::record(&app.core, entry.refused(sent.is_err()));
    let typed = cards::clip(&arguments, 200);
    sent.map_err(|why| text!("{typed} was not sent: {}", "未能发送 {typed}：{}", why))?;
    Ok(Answer::Done)
}

/// Uploads the pictures that a finished answer links from its workspace. Any other link stays text.
pub async fn show_pictures(client: &Client, head: &ReplyHead, view: &mut TurnView) {
    let source = Source { root: head.workspace.clone(), dsh_home: head.dsh_home.clone(), secrets_too: false };
    let uploads = async {
        for link in local_images(&view.answer).into_iter().take(MAX_LINKED_PICTURES) {
            match upload(client, &source, &link).await {
                Ok(key) => drop(view.images.insert(link, key)),
                Err(why) => tracing::debug!(why = why.en, "a linked picture is not shown"),
            }
        }
    };
    let _ = tokio::time::timeout(PICTURES_DEADLINE, uploads).await;
}

async fn upload(client: &Client, source: &Source, link: &str) -> Result<String, Text> {
    let file = source.read(Path::new(&*percent_decode_str(link).decode_utf8_lossy()).into()).await?;
    let limits = if pictures::format_of(&file.bytes) == Some(ImageFormat::Gif) { GIF } else { PICTURE };
    let picture = fit(file.bytes, limits).await?;
    Backoff::briefly(|| client.upload_image(picture.bytes.clone())).await.map_err(|error| reason(&error))
}
