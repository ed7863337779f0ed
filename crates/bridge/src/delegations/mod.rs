//! Tasks handed to opencode.

pub const QUESTIONS: &[crate::host::questions::Question] = &[];

#[derive(Default)]
pub struct Delegations {}

impl Delegations {
    pub async fn close(&self) {}
}
