//! The settings page's routes: a thin transport from the person at dsh's web UI to the services.
//!
//! The shim shows each request's head to the guard. What passes is either a call, which is a POST of JSON, or the one
//! event stream, which keeps the topics on show up to date.

mod calls;
mod guard;
mod stream;
mod topics;

use std::future::ready;

use cards::Text;
use serde::Serialize;
pub use stream::Replay;
use ts_rs::TS;

use crate::{
    host::questions::{Question, typed},
    settings::Problem,
    store::StoreError,
};

pub const QUESTIONS: &[Question] = &[
    Question { name: "page.admit", answer: |_, head| typed(head, |head| ready(guard::admit(&head))) },
    Question { name: "page.call", answer: |core, call| typed(call, |call| calls::answer(core, call)) },
    Question { name: "page.events", answer: |core, reader| typed(reader, |reader| stream::next(core, reader)) },
];

/// The body is JSON: with status 200 the call's reply, and otherwise a [`Problem`].
#[derive(Debug, PartialEq, Serialize, TS)]
#[ts(export, rename = "PageResponse")]
struct Response {
    status: u16,
    body: String,
}

impl Response {
    fn json(status: u16, body: &impl Serialize) -> Self {
        match serde_json::to_string(body) {
            Ok(body) => Self { status, body },
            Err(cause) => Self::refusal(500, Text::verbatim(cause.to_string())),
        }
    }

    fn refusal(status: u16, why: Text) -> Self {
        Self::json(status, &Problem::from(why))
    }
}

fn unreadable(cause: &StoreError) -> Text {
    cards::text!("The database could not be read: {cause}", "无法读取数据库：{cause}")
}
