//! Commands that choose the session, its directory and its model.

pub const COMMANDS: &[crate::commands::Command] = &[];
pub const BUTTONS: &[crate::buttons::Action] = &[];
