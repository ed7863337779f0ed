//! The REST calls, a file for each family.

mod cards;
mod comments;
mod directory;
mod files;
mod history;
mod messages;

pub use cards::CardWrite;
pub use comments::{Comment, CommentPart, CommentReply, fit_comment};
pub use directory::{App, Bot};
pub use files::ResourceKind;
pub use history::Item;
pub use messages::{Content, Sent, Target};
use reqwest::{RequestBuilder, header::CONTENT_TYPE};
use serde_json::Value;

use crate::{Error, json::Lenient};

/// Fills a request with a JSON body, under the exact content type that Lark documents.
fn body(json: &Value) -> impl Fn(RequestBuilder) -> RequestBuilder + use<> {
    let bytes = bytes::Bytes::from(json.to_string());
    move |request| request.header(CONTENT_TYPE, "application/json; charset=utf-8").body(bytes.clone())
}

/// The one field without which a successful reply is of no use.
fn required<'a, T: From<&'a str>>(step: &'static str, object: &'a Value, field: &str) -> Result<T, Error> {
    object[field].filled().ok_or_else(|| Error::transient(step, format!("the reply has no {field}")))
}
