//! Lark's events, from the socket to whoever deals with them.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use cards::{Text, text};
use futures_util::{FutureExt, future::BoxFuture};
use lark::{Ack, ChatId, Event, Message, MessageId, OpenId};
use parking_lot::Mutex;
use tokio::sync::{SetOnce, oneshot};

use crate::{
    access::{self, Role},
    app::App,
    buttons, commands, comments,
    conversation::Request,
    decisions, files, guardian,
    inbox::Entry,
    lanes::{Lanes, Ticket},
    recovery::{catch_up, gaps, late},
    routing::Place,
    store::StoreError,
};

/// How long a command keeps later messages of its chat waiting, so that `/new` holds for the next one.
const COMMAND_HEAD_START: Duration = Duration::from_millis(500);
/// Lark's clients send at most 150 KB.
const MESSAGE_KB: usize = 256;
const MESSAGES_A_MINUTE: u32 = 120;
const MINUTE_MS: i64 = 60_000;

/// One sender's messages in one chat, in the minute from the first of them.
struct Burst {
    began_ms: i64,
    messages: u32,
}

#[derive(Default)]
pub struct Intake {
    chats: Lanes,
    /// Set once the last run's work has its place in each chat, ahead of anything new.
    pub recovered: SetOnce<()>,
    bursts: Mutex<HashMap<(ChatId, OpenId), Burst>>,
    /// The chats that know that their messages cannot be stored.
    warned: Mutex<HashSet<ChatId>>,
}

impl Intake {
    /// A chat's messages are dealt with one at a time.
    pub fn queue_for(&self, chat: &ChatId) -> Ticket {
        self.chats.enter(chat.to_string())
    }

    /// By the time of writing, so that what arrives together after a gap is no flood. Gives the start of one that is.
    fn flood(&self, message: &Message) -> Option<i64> {
        let mut bursts = self.bursts.lock();
        let is_current = |burst: &Burst| message.created_ms.abs_diff(burst.began_ms) < MINUTE_MS.unsigned_abs();
        let key = (message.chat.clone(), message.sender.clone());
        if !bursts.get(&key).is_some_and(is_current) {
            bursts.retain(|other, burst| *other != key && burst.began_ms > message.created_ms - MINUTE_MS);
        }
        let burst = bursts.entry(key).or_insert(Burst { began_ms: message.created_ms, messages: 0 });
        burst.messages += 1;
        (burst.messages > MESSAGES_A_MINUTE).then_some(burst.began_ms)
    }
}

pub fn receive(app: &Arc<App>, event: Event) -> BoxFuture<'static, Ack> {
    match event {
        Event::Message(message) => {
            app.access.heard_in(&message);
            if screen(app, &message) {
                return accept(app, message).boxed();
            }
        }
        Event::Click(click) => return buttons::press(app.clone(), click).map(Ack::Answer).boxed(),
        Event::Recalled { message, chat } => {
            app.tasks.spawn("recall", recall(app.clone(), message, app.intake.queue_for(&chat)));
        }
        other => access::on_event(app, other),
    }
    std::future::ready(Ack::Taken).boxed()
}

/// Whether a message is for the bot, from someone with access. Any other is dealt with here.
pub fn screen(app: &Arc<App>, message: &Message) -> bool {
    if message.from_bot || message.sender == app.bot.open_id {
        return false;
    }
    if !message.direct && !message.mentions(&app.bot.open_id) {
        files::overhear(app, message);
        return false;
    }
    let admitted = app.access.authorize(&message.sender, &Place::of(message), Role::Member, "message").is_ok();
    if !admitted {
        app.inbox.pass_over(&message.id);
        access::meet_stranger(app, message);
    }
    admitted
}

async fn recall(app: Arc<App>, message: MessageId, ticket: Ticket) {
    let _turn = ticket.called().await;
    files::recall(&app, &message);
    for conversation in app.conversations.all(&app) {
        conversation.recall(&message);
    }
    late::recall(&app, &message).await;
    guardian::recall(&app, &message);
}

/// The work is a task of its own, so a socket that drops before the ack cannot strand a stored message.
pub fn accept(app: &Arc<App>, message: Message) -> impl Future<Output = Ack> + use<> {
    let (ack, acked) = oneshot::channel();
    let (accepting, ticket) = (app.clone(), app.intake.queue_for(&message.chat));
    let stored = app.inbox.take(message.clone());
    app.tasks.spawn("accept", async move {
        let (app, stored) = (&accepting, stored.await);
        let _ = ack.send(if stored.is_ok() { Ack::Taken } else { Ack::Retry });
        let behind = match stored {
            Ok(behind) => behind,
            Err(error) => return not_stored(app, &message, &error).await,
        };
        app.intake.warned.lock().remove(&message.chat);
        let _turn = ticket.called().await;
        if behind {
            for place in gaps::places_of(&message) {
                catch_up::look(app, &place).await;
            }
        }
        if let Some(entry) = app.inbox.claim(&message.id) {
            admit(app, entry).await;
        }
    });
    acked.map(|ack| ack.unwrap_or(Ack::Retry))
}

async fn not_stored(app: &App, message: &Message, error: &StoreError) {
    error.raise();
    gaps::note_missed(app, message);
    if app.intake.warned.lock().insert(message.chat.clone()) {
        let warning = text!(
            "dsh cannot store messages now: its disk is full or its database is damaged. Yours will be fetched again once that is mended.",
            "dsh 暂时无法保存消息：磁盘已满或数据库已损坏。修复后会重新获取你的消息。"
        );
        answer(app, &format!("not-stored:{}", message.id), message, warning).await;
    }
}

async fn answer(app: &App, id: &str, message: &Message, line: Text) {
    app.delivery.notify(id, &app.routing.origin(message).await.reply(), line.into());
}

/// Holds a stored message to the limits, and runs it if it is within them. Call it in the chat's turn.
pub async fn admit(app: &Arc<App>, Entry { message, late }: Entry) {
    if message.content.len() > MESSAGE_KB * 1024 {
        let refusal = text!(
            "Not run: this message is over {MESSAGE_KB} KB. Send it as a file.",
            "未执行：这条消息超过了 {MESSAGE_KB} KB。请改用文件发送。"
        );
        answer(app, &format!("too-long:{}", message.id), &message, refusal).await;
    } else if let Some(began_ms) = app.intake.flood(&message) {
        // Said once for the whole burst, since an answer to each message would spend the quota.
        let refusal = text!(
            "Not run: you have sent over {MESSAGES_A_MINUTE} messages here in one minute. This one and the rest of that minute's are dropped.",
            "未执行：你在一分钟内发送了超过 {MESSAGES_A_MINUTE} 条消息。这一条及该分钟内的后续消息都不会执行。"
        );
        answer(app, &format!("flood:{}:{}:{began_ms}", message.chat, message.sender), &message, refusal).await;
    } else if late {
        return late::offer(app, &message).await;
    } else {
        return dispatch(app, message).await;
    }
    app.inbox.settle(&message.id);
}

/// Runs a stored message as a command, or gives it to its conversation.
pub async fn dispatch(app: &Arc<App>, message: Message) {
    let Some(message) = comments::complete(app, message).await else { return };
    let origin = app.routing.origin(&message).await;
    let request = Request { body: message.read(&app.bot.open_id), message, origin };
    if guardian::take(app, &request).await {
        return;
    }
    if let Some(line) = commands::parse(&request) {
        let (done, finished) = oneshot::channel();
        app.tasks.spawn("command", commands::run(app.clone(), request, line).map(|()| done.send(()).unwrap_or(())));
        let _ = tokio::time::timeout(COMMAND_HEAD_START, finished).await;
    } else if !decisions::take_answer(app, &request).await && !files::hold(app, &request).await {
        app.conversation(&request.origin.place).submit(request);
    }
}
