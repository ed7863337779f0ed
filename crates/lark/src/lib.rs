//! Wire client for Feishu and Lark.
//!
//! A [`Client`] makes REST calls and holds the long connection. It keeps the token and paces calls under the
//! documented limits, but retries nothing except a refused token: the [`ErrorKind`] tells the caller what to do.

mod api;
mod budget;
mod client;
mod comment;
mod content;
mod domain;
mod error;
mod event;
mod http;
mod ids;
mod json;
mod link;
mod lock;
mod quota;
mod registration;
mod token;

pub use api::{
    App, Bot, CardWrite, Comment, CommentPart, CommentReply, Content, Item, ResourceKind, Sent, Target, fit_comment,
};
pub use client::Client;
pub use comment::CommentThread;
pub use content::{Attachment, AttachmentKind, Body, Form};
pub use domain::{Credentials, Domain, InvalidDomain};
pub use error::{Error, ErrorKind};
pub use event::{Ack, Click, Event, Mention, Message};
pub use ids::{CardId, ChatId, MessageId, OpenId, ThreadId};
pub use link::{LinkState, LinkTiming};
pub use lock::{AppLock, Holder};
pub use registration::{Registered, Registration, RegistrationError, Request};
pub use secrecy::{ExposeSecret, SecretString};
