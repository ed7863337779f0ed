//! Getting a Lark app: by a scan, or by its id and secret.

#[derive(Default)]
pub struct Setup {}

/// Offers a code in the terminal, if there is one and no app.
pub fn start(_core: &std::sync::Arc<crate::core::Core>) {}
