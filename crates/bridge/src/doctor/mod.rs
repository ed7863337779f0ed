//! One doctor for the chat, the page and the command line.

pub const COMMANDS: &[crate::commands::Command] = &[];
