//! A view in, Lark card JSON out. Nothing here does I/O.

mod element;
mod form;
pub mod markdown;
mod notice;
mod pages;
pub mod secrets;
mod text;
pub mod turn;

pub use element::{Button, ButtonStyle, rewrite_texts};
pub use form::{Field, Form, Submit};
pub use notice::{Notice, Tone};
pub use pages::Pages;
pub use text::{Text, clip, count, duration};
