//! Bringing a chat up to date with a session that it has joined.

use std::sync::Arc;

use cards::{Notice, Text, Tone, clip, markdown::to_plain, secrets::Masker, text};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{
    access::Caller,
    app::App,
    compose::own_words,
    core::Core,
    decisions,
    host::{HostEvent, host_call},
    routing::Origin,
};

const RECAP_TURNS: usize = 3;
const PROMPT_CHARS: usize = 160;
const ANSWER_CHARS: usize = 400;
const TYPED_CHARS: usize = 2000;

/// The shim answers with `handoff.caughtUp`, which reaches us in order with the session's events.
#[derive(Serialize, TS)]
#[ts(export)]
struct CatchUp {
    session: String,
    turns: usize,
}
host_call!(CatchUp, "handoff.catchUp" -> ());

/// A finished turn.
#[derive(Deserialize, TS)]
#[ts(export)]
pub struct Exchange {
    /// Empty for a turn that dsh started by itself.
    prompt: String,
    answer: String,
}

#[derive(Deserialize, TS)]
#[ts(export)]
pub struct CaughtUp {
    session: String,
    recap: Vec<Exchange>,
    /// All that the running turn has done. Empty if there is none.
    running: Vec<HostEvent>,
}

impl Exchange {
    /// Masked first, since a secret that is cut short is no longer recognised.
    pub fn add_to(&self, mut notice: Notice, masker: &Masker) -> Notice {
        let prompt = clip(&own_words(&masker.mask(&self.prompt)), PROMPT_CHARS);
        let answer = clip(&masker.mask(&to_plain(&masker.mask(&self.answer))), ANSWER_CHARS);
        if !prompt.is_empty() {
            notice = notice.aside(Text::verbatim(format!("▍{prompt}")));
        }
        notice.line(if answer.is_empty() {
            text!("No written answer.", "没有文字回复。")
        } else {
            Text::verbatim(answer)
        })
    }
}

/// From now on, the conversation also shows what is typed in dsh in its present session.
pub fn join(app: &Arc<App>, caller: &Caller, origin: &Origin) {
    let session = app.sessions.update(origin, |record| {
        record.joined_by = Some(caller.id.clone());
        record.session.clone()
    });
    let Some(session) = session else { return };
    let host = app.core.host.clone();
    app.tasks.spawn("join", async move { drop(host.call(CatchUp { session: session.id, turns: RECAP_TURNS }).await) });
}

pub fn caught_up(core: &Core, CaughtUp { session, recap, running }: CaughtUp) -> Option<()> {
    let app = core.app()?;
    let conversation = app.conversation(&app.sessions.place_of(&session)?);
    let (origin, masker) = (conversation.joined()?, core.secrets.masker());
    let notice = Notice::titled(Tone::Info, text!("Joined with dsh", "已与 dsh 同步"));
    let notice = recap.iter().fold(notice, |notice, exchange| exchange.add_to(notice, &masker)).aside(text!(
        "What is typed here or in dsh now shows in both. /new leaves the session.",
        "从现在起，在这里或 dsh 中输入的内容两边都能看到。发送 /new 可离开此会话。"
    ));
    app.delivery.notify(&format!("recap:{}", uuid::Uuid::new_v4()), &origin.beside(), notice);
    conversation.catch_up(running);
    decisions::show_waiting(&app, &session);
    Some(())
}

/// Shows a message that someone typed in dsh, once in each conversation.
pub fn typed_in_dsh(app: &App, origin: &Origin, message: &str, text: &str) {
    let masker = app.core.secrets.masker();
    let text = masker.mask(text.trim());
    let shown = match text.char_indices().nth(TYPED_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None if text.is_empty() => "…".into(),
        None => text.into_owned(),
    };
    let notice = Notice::default().aside(text!("Typed in dsh", "在 dsh 中输入")).literal(shown);
    app.delivery.notify(&format!("typed:{}:{message}", origin.place.key()), &origin.beside(), notice);
}
