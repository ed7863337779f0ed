//! The chat page's files.

use std::sync::Arc;

use axum::Router;

use crate::world::Feishu;

pub fn router() -> Router<Arc<Feishu>> {
    Router::new()
}
