//! Stand-ins for Feishu and the model. `README.md` lists what is enforced and how to drive it.
//!
//! Nothing here is shared with the real client, so the two cannot agree on a mistake by construction.

mod card;
mod comments;
mod config;
mod control;
mod faults;
pub mod model;
mod page;
mod refusal;
mod registration;
mod rest;
mod socket;
mod user;
mod view;
mod world;

use std::sync::Arc;

use axum::{Router, extract::DefaultBodyLimit, serve::ListenerExt};
use tokio::net::TcpListener;

pub use card::{Button, CardView, Edit, Live};
pub use config::{Config, LateWrites, Limits};
pub use faults::{Effect, Fault};
pub use registration::{Scan, Verdict};
pub use rest::Call;
pub use socket::{Attempt, Delivery};
pub use user::{Attachment, Click, Clicked, NewChat, Said, Say};
pub use view::{MessageView, Status};
pub use world::{APP_ID, APP_SECRET, BOT, Chat, ChatKind, Feishu, MEMBER, OWNER, Reaction, STRANGER};

/// A running simulator. Dropping it closes its port and its sockets.
pub struct Sim {
    hub: Arc<Feishu>,
}

impl Sim {
    /// Listens on 127.0.0.1. Port 0 takes a free one.
    pub async fn start(port: u16, config: Config) -> std::io::Result<Self> {
        let listener = TcpListener::bind(("127.0.0.1", port)).await?;
        let hub = Feishu::new(format!("http://{}", listener.local_addr()?), config);
        let app = Router::new()
            .merge(page::router())
            .merge(control::router())
            .merge(socket::router())
            .fallback(rest::serve)
            .with_state(hub.clone())
            .nest("/model", model::router())
            .layer(DefaultBodyLimit::disable());
        // Nagle's algorithm would add its own delay to the simulated round trip.
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let closed = hub.closed.clone().cancelled_owned();
        tokio::spawn(axum::serve(listener, app).with_graceful_shutdown(closed).into_future());
        Ok(Self { hub })
    }
}

impl std::ops::Deref for Sim {
    type Target = Feishu;

    fn deref(&self) -> &Feishu {
        &self.hub
    }
}

impl Drop for Sim {
    fn drop(&mut self) {
        self.hub.closed.cancel();
    }
}
