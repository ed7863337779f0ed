//! A view in, Lark card JSON out. Nothing here does I/O.

mod element;
pub mod markdown;
mod notice;
pub mod secrets;
mod text;
pub mod turn;

pub use element::{Button, ButtonStyle, rewrite_texts};
pub use notice::{Notice, Tone};
pub use text::{Text, clip, count, duration};
