//! Card buttons: one table gives dispatch and rights, and every click gets a toast.

use std::{sync::Arc, time::Duration};

use cards::{Button, ButtonStyle, Submit, Text, text};
use futures_util::{FutureExt, future::BoxFuture};
use lark::{Ack, Click, Message, MessageId};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::{
    access::{self, Caller, Role},
    app::App,
    changes,
    clock::now_ms,
    commands,
    conversation::{self, Conversation},
    decisions, guardian, handoff, intake, recovery,
    routing::{Origin, Place},
};

/// Lark shows an error when a click is not answered within three seconds.
const TOAST_DEADLINE: Duration = Duration::from_secs(2);

const TABLES: &[&[Action]] = &[
    conversation::BUTTONS,
    access::BUTTONS,
    commands::sessions::BUTTONS,
    decisions::BUTTONS,
    changes::BUTTONS,
    guardian::BUTTONS,
    handoff::BUTTONS,
    recovery::BUTTONS,
];

/// The toast to show: as a success, or as a refusal.
pub type Pressed = BoxFuture<'static, Result<Text, Text>>;

pub struct Action {
    pub name: &'static str,
    pub needs: Role,
    pub run: fn(Press) -> Pressed,
}

pub struct Press {
    pub app: Arc<App>,
    pub caller: Caller,
    pub place: Place,
    pub argument: String,
    pub click: Click,
}

impl Press {
    pub fn conversation(&self) -> Conversation {
        self.app.conversation(&self.place)
    }

    /// As if the person had sent `message`.
    pub fn origin(&self, message: MessageId) -> Origin {
        let thread_root = self.app.sessions.record(&self.place).and_then(|record| record.origin.thread_root);
        Origin { place: self.place.clone(), message, sender: self.caller.id.clone(), thread_root }
    }

    /// The press becomes a message with the card's own id, so it runs once, survives a crash and is answered in place.
    pub async fn say(self, text: String) -> Result<Text, Text> {
        let message = Message {
            id: self.click.message,
            chat: self.place.chat,
            direct: self.place.direct,
            thread: self.place.thread,
            sender: self.caller.id,
            created_ms: now_ms(),
            kind: "text".into(),
            content: json!({ "text": text }).to_string(),
            ..Message::default()
        };
        match intake::accept(&self.app, message).await {
            Ack::Taken => Ok(text!("Continued below.", "已在下方继续。")),
            _ => Err(text!("That could not be stored. Try again.", "未能保存，请重试。")),
        }
    }

    /// For an action with nothing to wait for.
    pub fn now(self, action: impl FnOnce(&Self) -> Result<Text, Text>) -> Pressed {
        std::future::ready(action(&self)).boxed()
    }
}

/// A click names neither its thread nor its kind of chat, so the button carries its place.
#[derive(Serialize, Deserialize)]
struct Payload {
    action: String,
    place: Option<Place>,
    argument: String,
}

/// `place` is `None` on a card that is sent to a person, whose direct chat we may not know.
pub fn button<'a>(label: Text, action: &str, place: impl Into<Option<&'a Place>>, argument: &str) -> Button {
    let payload = Payload { action: action.to_owned(), place: place.into().cloned(), argument: argument.to_owned() };
    Button { label, style: ButtonStyle::Default, value: json!(payload) }
}

/// Lark may leave out the value of a form's button, so its name says the same in short. `action` has no underscore.
pub fn submit(label: Text, action: &str, place: Option<&Place>, argument: &str) -> Submit {
    let kind = if place.is_none_or(|place| place.direct) { "direct" } else { "group" };
    Submit { name: format!("{action}_{kind}_{argument}"), button: button(label, action, place, argument) }
}

impl Payload {
    fn of(click: &Click) -> Option<Self> {
        Self::deserialize(&click.value).ok().or_else(|| {
            let mut parts = click.name.as_deref()?.splitn(3, '_');
            let (action, kind, argument) = (parts.next()?, parts.next()?, parts.next()?);
            let place = Place { chat: click.chat.clone(), thread: None, direct: kind == "direct" };
            Some(Self { action: action.to_owned(), place: Some(place), argument: argument.to_owned() })
        })
    }
}

/// Resolves to the click's answer. A slow action goes on after its toast.
pub async fn press(app: Arc<App>, click: Click) -> Value {
    let (answer, answered) = oneshot::channel();
    app.tasks.spawn("button", run(app.clone(), click, answer));
    let (kind, toast) = match tokio::time::timeout(TOAST_DEADLINE, answered).await {
        Ok(Ok(Ok(done))) => ("success", done),
        Ok(Ok(Err(refusal))) => ("error", refusal),
        Ok(Err(_)) => ("error", text!("That didn't work. Try again.", "操作未成功，请重试。")),
        Err(_) => ("info", text!("Working on it…", "正在处理…")),
    };
    let masker = app.core.secrets.masker();
    let Text { en, zh } = toast.map(|toast| masker.mask(toast).into_owned());
    json!({ "toast": { "type": kind, "content": en, "i18n": { "en_us": en, "zh_cn": zh } } })
}

async fn run(app: Arc<App>, click: Click, toast: oneshot::Sender<Result<Text, Text>>) {
    let (action, press) = match admit(app.clone(), click) {
        Ok(admitted) => admitted,
        Err(refusal) => return drop(toast.send(Err(refusal))),
    };
    let below_the_card = press.origin(press.click.message.clone()).reply();
    if let Err(Err(too_late_for_the_toast)) = toast.send((action.run)(press).await) {
        let id = format!("refused:{}", uuid::Uuid::new_v4().simple());
        app.delivery.notify(&id, &below_the_card, too_late_for_the_toast.into());
    }
}

fn admit(app: Arc<App>, click: Click) -> Result<(&'static Action, Press), Text> {
    let unknown = || text!("This button does nothing here.", "此按钮在这里不起作用。");
    let Payload { action, place, argument } = Payload::of(&click).ok_or_else(unknown)?;
    let action = TABLES.iter().copied().flatten().find(|known| known.name == action).ok_or_else(unknown)?;
    let place = place.unwrap_or_else(|| Place { chat: click.chat.clone(), thread: None, direct: true });
    // A forwarded card keeps its buttons.
    if place.chat != click.chat {
        return Err(unknown());
    }
    let caller = app.access.authorize(&click.operator, &place, action.needs, action.name)?;
    guardian::allow_button(&app, action.name)?;
    Ok((action, Press { app, caller, place, argument, click }))
}
