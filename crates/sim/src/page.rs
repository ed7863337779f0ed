//! The files of the chat page, and of the page that plays the phone.

use std::sync::Arc;

use axum::{Router, http::header::CONTENT_TYPE, routing::get};

use crate::world::Feishu;

const HTML: &str = "text/html; charset=utf-8";
const CSS: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

const FILES: [(&str, &str, &str); 11] = [
    ("/", HTML, include_str!("../page/index.html")),
    ("/phone", HTML, include_str!("../page/phone.html")),
    ("/page/chat.css", CSS, include_str!("../page/chat.css")),
    ("/page/card.css", CSS, include_str!("../page/card.css")),
    ("/page/card.js", SCRIPT, include_str!("../page/card.js")),
    ("/page/chat.js", SCRIPT, include_str!("../page/chat.js")),
    ("/page/control.js", SCRIPT, include_str!("../page/control.js")),
    ("/page/dom.js", SCRIPT, include_str!("../page/dom.js")),
    ("/page/message.js", SCRIPT, include_str!("../page/message.js")),
    ("/page/phone.js", SCRIPT, include_str!("../page/phone.js")),
    ("/page/texts.js", SCRIPT, include_str!("../page/texts.js")),
];

pub fn router() -> Router<Arc<Feishu>> {
    FILES.into_iter().fold(Router::new(), |router, (path, media_type, body)| {
        router.route(path, get(([(CONTENT_TYPE, media_type)], body)))
    })
}
