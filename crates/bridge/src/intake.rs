//! Lark's events, from the socket to whoever deals with them.

use std::{sync::Arc, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use lark::{Ack, Event, Message};
use tokio::sync::oneshot;

use crate::{
    access::{self, Role},
    app::App,
    buttons, commands,
    conversation::Request,
    decisions, files,
    health::report,
    lanes::{Lanes, Ticket},
    routing::Place,
};

/// How long a command keeps later messages of its chat waiting, so that `/new` holds for the next one.
const COMMAND_HEAD_START: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Intake {
    chats: Lanes,
    /// Held while the last run's work is picked up, which goes ahead of anything new.
    pub recovering: Arc<tokio::sync::RwLock<()>>,
}

pub fn receive(app: &Arc<App>, event: Event) -> BoxFuture<'static, Ack> {
    match event {
        Event::Message(message) if message.from_bot => {}
        Event::Message(message) if !message.direct && !message.mentions(&app.bot.open_id) => {
            files::overhear(app, &message);
        }
        Event::Message(message) => {
            match app.access.authorize(&message.sender, &Place::of(&message), Role::Member, "message") {
                Ok(_) => return accept(app, message).boxed(),
                Err(_) => access::meet_stranger(app, &message),
            }
        }
        Event::Click(click) => return buttons::press(app.clone(), click).map(Ack::Answer).boxed(),
        Event::Recalled { message, chat } => {
            let (recalling, ticket) = (app.clone(), app.intake.chats.enter(chat.to_string()));
            app.tasks.spawn("recall", async move {
                let _turn = ticket.called().await;
                for conversation in recalling.conversations.all(&recalling) {
                    conversation.recall(&message);
                }
            });
        }
        other => access::on_event(app, other),
    }
    std::future::ready(Ack::Taken).boxed()
}

/// The work is a task of its own, so a socket that drops before the ack cannot strand a stored message.
pub fn accept(app: &Arc<App>, message: Message) -> impl Future<Output = Ack> + use<> {
    let (ack, acked) = oneshot::channel();
    let (accepting, ticket) = (app.clone(), app.intake.chats.enter(message.chat.to_string()));
    let stored = app.inbox.take(message.clone());
    app.tasks.spawn("accept", async move {
        let stored = stored.await.inspect_err(|error| report(&format!("a message could not be stored: {error}")));
        let _ = ack.send(if stored.is_ok() { Ack::Taken } else { Ack::Retry });
        if let Ok(true) = stored {
            drop(accepting.intake.recovering.read().await);
            dispatch_in_turn(&accepting, message, ticket).await;
        }
    });
    acked.map(|ack| ack.unwrap_or(Ack::Retry))
}

async fn dispatch_in_turn(app: &Arc<App>, message: Message, ticket: Ticket) {
    let _turn = ticket.called().await;
    dispatch(app, message).await;
}

/// Runs a stored message as a command, or gives it to its conversation.
pub async fn dispatch(app: &Arc<App>, message: Message) {
    let origin = app.routing.origin(&message).await;
    let request = Request { body: message.read(&app.bot.open_id), message, origin };
    if let Some(line) = commands::parse(&request) {
        let (done, finished) = oneshot::channel();
        app.tasks.spawn("command", commands::run(app.clone(), request, line).map(|()| done.send(()).unwrap_or(())));
        let _ = tokio::time::timeout(COMMAND_HEAD_START, finished).await;
    } else if !decisions::take_answer(app, &request).await && !files::hold(app, &request).await {
        app.conversation(&request.origin.place).submit(request);
    }
}
