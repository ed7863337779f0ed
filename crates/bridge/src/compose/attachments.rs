//! A prompt's attachments: all are saved for the agent, and pictures are also shown to a model that takes them.

use base64::{Engine, engine::general_purpose::STANDARD};
use cards::{Text, text};
use lark::{Attachment, AttachmentKind, Body, MessageId};
use serde_json::Value;

use super::markup;
use crate::{
    app::App,
    files::{self, Download, PictureLimits},
    host::{
        HostError,
        agents::{AskVision, SessionSpec, StorePicture, Vision},
    },
};

const MAX_ATTACHMENTS: usize = 30;

pub struct Attachments<'a> {
    app: &'a App,
    session: &'a SessionSpec,
    /// Asked once, at the first picture.
    vision: Option<Result<Vision, HostError>>,
    count: usize,
    pictures: Vec<Value>,
    problems: Vec<Text>,
}

#[derive(Default)]
pub struct Saved {
    /// What the agent is told, a line for each attachment.
    pub remarks: Vec<String>,
    pub any_arrived: bool,
}

impl<'a> Attachments<'a> {
    pub fn new(app: &'a App, session: &'a SessionSpec) -> Self {
        Self { app, session, vision: None, count: 0, pictures: Vec::new(), problems: Vec::new() }
    }

    /// Saves a message's attachments, and points the pictures in its text at their files.
    pub async fn fetch(&mut self, message: &MessageId, body: &mut Body) -> Saved {
        let mut saved = Saved::default();
        for attachment in &body.attachments {
            self.count += 1;
            if self.count > MAX_ATTACHMENTS {
                saved.remarks.push(markup::remark("further attachments were left out"));
                self.report(text!(
                    "Only the first {MAX_ATTACHMENTS} attachments were taken. Send the rest again.",
                    "只接收了前 {MAX_ATTACHMENTS} 个附件，其余的请重新发送。"
                ));
                break;
            }
            let what = describe(attachment);
            let fate = match files::download(self.app, &self.session.cwd, message, attachment).await {
                Ok(download) => {
                    saved.any_arrived = true;
                    let path = download.path.display();
                    body.text = body.text.replace(&format!("]({})", attachment.key), &format!("](<{path}>)"));
                    format!("{what}{}, saved as {path}", self.offer(attachment, &download).await)
                }
                Err(why) => {
                    let name = attachment.name.as_ref().map(|name| Text::verbatim(cards::clip(name, 60)));
                    let name = name.unwrap_or_else(|| text!("An attachment", "附件"));
                    self.report(text!("{} could not be saved: {}", "无法保存 {}：{}", name, why));
                    format!("{what}, which could not be saved")
                }
            };
            saved.remarks.push(markup::remark(&fate));
        }
        saved
    }

    /// The pictures for the model, and what the person should know.
    pub fn finish(self) -> (Vec<Value>, Vec<Text>) {
        (self.pictures, self.problems)
    }

    /// Shows a picture to the model if it can, and says which it was.
    async fn offer(&mut self, attachment: &Attachment, download: &Download) -> &'static str {
        if attachment.kind != AttachmentKind::Image && !download.is_picture {
            return "";
        }
        let Err(why) = self.show(download).await else { return ", shown below" };
        self.report(text!("A picture was saved, but not seen: {}", "图片已保存，但模型没有看到：{}", why));
        ", which you cannot see"
    }

    async fn show(&mut self, download: &Download) -> Result<(), Text> {
        let host = &self.app.core.host;
        let vision = match &self.vision {
            Some(known) => known,
            None => self.vision.insert(host.call(AskVision { session: self.session.clone() }).await),
        };
        let Vision { model, limits } = vision.clone().map_err(|error| Text::verbatim(error.cause))?;
        let limits = limits.ok_or_else(|| {
            text!(
                "{model} takes no pictures. /model chooses another.",
                "{model} 不支持图片输入，可用 /model 更换模型。"
            )
        })?;
        let most = limits.count;
        if self.pictures.len() >= most {
            return Err(text!("dsh takes {most} pictures in a message.", "dsh 每条消息最多接收 {most} 张图片。"));
        }
        let bytes = files::read_up_to(download.own_copy(), files::MAX_DOWNLOAD_BYTES).await?;
        let picture = files::fit(bytes, PictureLimits { bytes: limits.bytes, side: limits.side }).await?;
        let store = StorePicture { data: STANDARD.encode(picture.bytes), media_type: picture.media_type.into() };
        self.pictures.push(host.call(store).await.map_err(|error| Text::verbatim(error.cause))?);
        Ok(())
    }

    fn report(&mut self, problem: Text) {
        if !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }
}

pub fn describe(attachment: &Attachment) -> String {
    let kind = match attachment.kind {
        AttachmentKind::Image => "a picture",
        AttachmentKind::File => "a file",
        AttachmentKind::Audio => "a voice message",
        AttachmentKind::Video => "a video",
    };
    let name = attachment.name.as_ref().map(|name| format!(" named {}", markup::name(name)));
    let length = attachment.duration_ms.map(|ms| cards::duration(std::time::Duration::from_millis(ms)).en);
    let length = length.map(|length| format!(" of {length}"));
    format!("{kind}{}{}", name.unwrap_or_default(), length.unwrap_or_default())
}
