//! What the model is given for a chat message: who speaks, what they quote, what they attach, and their words.

mod attachments;
mod comment;
mod markup;
mod quoted;

use attachments::Attachments;
use cards::{Text, text};
use lark::{Body, Form, Message};
pub use markup::own_words;

use crate::{
    access::Role,
    app::App,
    conversation::Request,
    host::agents::{PromptContent, SessionSpec},
};

pub struct Composed {
    pub content: PromptContent,
    /// Shown on the turn's card, such as that a picture was not seen.
    pub notes: Vec<Text>,
}

/// A prompt in the making.
struct Draft<'a> {
    app: &'a App,
    attachments: Attachments<'a>,
    blocks: Vec<String>,
    notes: Vec<Text>,
    /// Whether anything that the person meant to say or show has come through.
    has_substance: bool,
}

/// An error is the reason why the message cannot run.
pub async fn compose(app: &App, request: &Request, session: &SessionSpec) -> Result<Composed, Text> {
    let Request { message, body, .. } = request;
    let attachments = Attachments::new(app, session);
    let mut draft = Draft { app, attachments, blocks: Vec::new(), notes: Vec::new(), has_substance: false };
    let taken = app.files.taken_by(&message.id);
    let speaker = introduce(app, request);
    let gathered = async {
        draft.add_context(request, session, &taken).await;
        let taken = taken.iter().map(|held| (held, held.read(&app.bot.open_id)));
        let mut parts: Vec<_> = taken.chain([(message, body.clone())]).collect();
        parts.sort_by_key(|(message, _)| message.created_ms);
        for (message, body) in parts {
            draft.add(message, body).await;
        }
    };
    let (speaker, ()) = tokio::join!(speaker, gathered);

    let Draft { attachments, mut blocks, mut notes, has_substance, .. } = draft;
    let (pictures, problems) = attachments.finish();
    notes.extend(problems);
    if !has_substance {
        if notes.is_empty() {
            notes.push(text!(
                "There is no text in this message. Say what you need.",
                "这条消息没有文字，请说明你的需求。"
            ));
        }
        return Err(Text::join(notes, "\n"));
    }
    if crate::files::awaits_question(body) {
        blocks.push(markup::remark("no words came with this. Unless you expected it, say briefly what it is and wait"));
    }
    let news = app.changes.news.take(&session.id).into_iter().map(|news| markup::remark(&news));
    let text = news.chain(speaker).chain(blocks).collect::<Vec<_>>().join("\n\n");
    Ok(Composed { content: PromptContent { text, pictures }, notes })
}

/// The owner's direct chat needs no introduction, and so no call to Lark.
async fn introduce(app: &App, Request { message, origin, .. }: &Request) -> Option<String> {
    let role = match app.access.role(&message.sender, &origin.place) {
        Role::Owner if origin.place.direct => return None,
        Role::Owner => "the owner",
        Role::Admin => "an admin",
        Role::Member | Role::Stranger => "a member",
    };
    let name = markup::name(&app.names.of(&message.sender).await);
    Some(markup::remark(&format!("{name}, {role}, writes")))
}

impl Draft<'_> {
    /// Adds one of the speaker's own messages.
    async fn add(&mut self, message: &Message, mut body: Body) {
        if body.form != Form::Written {
            return self.add_forwarded(message, &body).await;
        }
        let saved = self.attachments.fetch(&message.id, &mut body).await;
        if !body.text.trim().is_empty() {
            let is_owner = self.app.access.role(&message.sender, &crate::routing::Place::of(message)) == Role::Owner;
            self.blocks.push(if is_owner { body.text } else { markup::disarm(&body.text) });
            self.has_substance = true;
        }
        self.has_substance |= saved.any_arrived;
        self.blocks.extend(saved.remarks);
    }
}
