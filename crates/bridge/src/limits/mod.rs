//! What a member's turn may do with tools.

pub const QUESTIONS: &[crate::host::questions::Question] = &[];

#[derive(Default)]
pub struct Limits {}
