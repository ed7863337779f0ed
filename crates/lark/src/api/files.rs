//! Uploads and downloads.

use std::{io, path::Path, time::Duration};

use bytes::Bytes;
use reqwest::{
    Method, Response,
    multipart::{Form, Part},
};
use serde_json::Value;
use tokio::io::AsyncWriteExt;

use super::required;
use crate::{Client, Error, ErrorKind, MessageId, client::Call, http, json::Lenient};

const MAX_IMAGE_BYTES: usize = 10 << 20;
const MAX_FILE_BYTES: usize = 30 << 20;
const UPLOAD_PATIENCE: Duration = Duration::from_mins(5);
const DOWNLOAD: &str = "download an attachment";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResourceKind {
    Image,
    /// Audio and video too.
    File,
}

impl Client {
    /// Returns the key for [`Content::Image`](crate::Content::Image) or a card.
    pub async fn upload_image(&self, image: Vec<u8>) -> Result<String, Error> {
        const STEP: &str = "upload an image";
        let image = sized(STEP, image, MAX_IMAGE_BYTES)?;
        let form = || Form::new().text("image_type", "message").part("image", part(&image, "image"));
        let call = Call::new(STEP, Method::POST, "im/v1/images", &[]).waiting(UPLOAD_PATIENCE);
        required(STEP, &self.call(call, |request| request.multipart(form())).await?["data"], "image_key")
    }

    /// Returns the key for [`Content::File`](crate::Content::File).
    pub async fn upload_file(&self, name: &str, file: Vec<u8>) -> Result<String, Error> {
        const STEP: &str = "upload a file";
        let file = sized(STEP, file, MAX_FILE_BYTES)?;
        // The name travels as a field, where any character is safe, and not in the part's header.
        let form = || {
            Form::new().text("file_type", "stream").text("file_name", name.to_owned()).part("file", part(&file, "file"))
        };
        let call = Call::new(STEP, Method::POST, "im/v1/files", &[]).waiting(UPLOAD_PATIENCE);
        required(STEP, &self.call(call, |request| request.multipart(form())).await?["data"], "file_key")
    }

    /// Saves an attachment and returns its size. `to` appears whole or not at all, and only its owner can read it.
    pub async fn download(
        &self,
        message: &MessageId,
        key: &str,
        kind: ResourceKind,
        to: &Path,
        max_bytes: u64,
    ) -> Result<u64, Error> {
        let path = match kind {
            ResourceKind::Image => "im/v1/messages/:/resources/:?type=image",
            ResourceKind::File => "im/v1/messages/:/resources/:?type=file",
        };
        let ids = [&**message, key];
        let call = Call::new(DOWNLOAD, Method::GET, path, &ids);
        self.call_reading(call, |request| request, |response| save(response, to, max_bytes)).await
    }
}

fn sized(step: &'static str, bytes: Vec<u8>, max: usize) -> Result<Bytes, Error> {
    match bytes.len() {
        0 => Err(Error::new(ErrorKind::UploadRefused, step, "it is empty")),
        size if size > max => Err(Error::new(ErrorKind::UploadRefused, step, format!("it is over {} MB", max >> 20))),
        _ => Ok(bytes.into()),
    }
}

fn part(bytes: &Bytes, name: &'static str) -> Part {
    Part::stream_with_length(bytes.clone(), bytes.len() as u64).file_name(name)
}

async fn save(mut response: Response, to: &Path, max_bytes: u64) -> Result<u64, Error> {
    const MAX_REFUSAL_BYTES: u64 = 16 << 10;
    if !response.status().is_success() {
        let body = http::json(DOWNLOAD, &mut response).await?;
        return Err(http::refusal(DOWNLOAD, &response, &body));
    }
    let refused = |message| Error::new(ErrorKind::DownloadRefused, DOWNLOAD, message);
    let too_large = || refused(format!("it is over {max_bytes} bytes"));
    let unwritable = |error: io::Error| refused(format!("cannot write {}: {error}", to.display()));
    if response.content_length().is_some_and(|size| size > max_bytes) {
        return Err(too_large());
    }

    // The partial file is removed when dropped, so also when the caller gives up.
    let (file, partial) = tempfile::NamedTempFile::new_in(to.parent().unwrap_or(to)).map_err(unwritable)?.into_parts();
    let mut file = tokio::fs::File::from_std(file);
    let mut size = 0;
    while let Some(bytes) = http::chunk(DOWNLOAD, &mut response).await? {
        size += bytes.len() as u64;
        if size > max_bytes {
            return Err(too_large());
        }
        file.write_all(&bytes).await.map_err(unwritable)?;
    }
    file.flush().await.map_err(unwritable)?;
    drop(file);

    // A refusal can come with status 200. Unlike a JSON file that someone sent, it is not marked as an attachment.
    let is_json = http::header(&response, "content-type").is_some_and(|kind| kind.starts_with("application/json"));
    if is_json && size <= MAX_REFUSAL_BYTES && http::header(&response, "content-disposition").is_none() {
        let bytes = tokio::fs::read(&partial).await.map_err(unwritable)?;
        let body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        if body["code"].integer::<i64>().is_some_and(|code| code != 0) && body["msg"].is_string() {
            return Err(http::refusal(DOWNLOAD, &response, &body));
        }
    }
    partial.persist(to).map_err(|failure| unwritable(failure.error))?;
    Ok(size)
}
