//! Uploads and downloads.

use axum::{http::header::CONTENT_TYPE, response::IntoResponse};
use bytes::Bytes;
use imagesize::ImageType;
use serde_json::json;

use super::{Reply, Request};
use crate::{
    refusal::{Outcome, Refusal, ensure},
    world::{Resource, World, new_id},
};

const MB: usize = 1024 * 1024;
const INVALID: &str = "Invalid request param.";

fn upload(request: &Request, field: &str, limit: usize) -> Outcome<Bytes> {
    let file = request.file.as_ref().filter(|(name, _)| name == field);
    let (_, bytes) = file.ok_or_else(|| Refusal::new(234_001, INVALID))?;
    ensure(!bytes.is_empty(), 234_010, "File's size can't be 0.")?;
    ensure(bytes.len() <= limit, 234_006, "The file size exceed the max value.")?;
    Ok(bytes.clone())
}

pub fn upload_image(world: &mut World, request: &Request) -> Outcome<Reply> {
    ensure(request.optional("image_type") == "message", 234_001, INVALID)?;
    let bytes = upload(request, "image", 10 * MB)?;
    let size = imagesize::blob_size(&bytes).map_err(|_| Refusal::new(234_011, "Can't recognize the image format."))?;
    let limit = if matches!(imagesize::image_type(&bytes), Ok(ImageType::Gif)) { 2000 } else { 12_000 };
    ensure(size.width.max(size.height) <= limit, 234_039, "The image resolution exceeds the limit.")?;
    let key = new_id("img_v3_");
    world.resources.insert(key.clone(), Resource { bytes, name: String::new(), kind: "image".into(), uploaded: true });
    Ok(Reply::Data(json!({ "image_key": key })))
}

pub fn upload_file(world: &mut World, request: &Request) -> Outcome<Reply> {
    let (kind, name) = (request.optional("file_type"), request.optional("file_name"));
    let known = ["opus", "mp4", "pdf", "doc", "xls", "ppt", "stream"].contains(&kind);
    ensure(known && !name.is_empty(), 234_001, INVALID)?;
    let bytes = upload(request, "file", 30 * MB)?;
    let key = new_id("file_v3_");
    world.resources.insert(key.clone(), Resource { bytes, name: name.into(), kind: kind.into(), uploaded: true });
    Ok(Reply::Data(json!({ "file_key": key })))
}

pub fn download(world: &mut World, request: &Request) -> Outcome<Reply> {
    let key = &request.ids[1];
    let message = world.messages.get(&request.ids[0]).filter(|message| !message.recalled);
    let message = message.ok_or_else(|| Refusal::new(234_001, INVALID))?;
    let supported = !["sticker", "folder", "merge_forward", "interactive"].contains(&message.kind.as_str());
    ensure(supported, 234_043, "Unsupported message type.")?;
    let resource = world.resources.get(key).filter(|_| message.content.contains(key));
    let resource = resource.ok_or_else(|| Refusal::new(234_003, "File not in message."))?;
    ensure(request.query("type") == if resource.kind == "image" { "image" } else { "file" }, 234_001, INVALID)?;
    ensure(resource.bytes.len() <= 100 * MB, 234_037, "Downloaded file size exceeds limit.")?;
    Ok(Reply::Raw(resource.response()))
}

impl Resource {
    pub fn response(&self) -> axum::response::Response {
        let media_type = match imagesize::image_type(&self.bytes) {
            Ok(ImageType::Png) => "image/png",
            Ok(ImageType::Jpeg) => "image/jpeg",
            Ok(ImageType::Gif) => "image/gif",
            Ok(ImageType::Webp) => "image/webp",
            _ => "application/octet-stream",
        };
        ([(CONTENT_TYPE, media_type)], self.bytes.clone()).into_response()
    }
}
