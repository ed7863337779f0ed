//! Responses from a chat: buttons, `/allow` and `/reject`, and typed answers. All of them pass [`Shown::respond`].

use std::{sync::Arc, time::Duration};

use cards::{Notice, Text, text};
use futures_util::{FutureExt, future::join_all};
use lark::{ChatId, Form, MessageId, OpenId};

use super::{
    Answer, Matter, Response,
    chat::{Arrived, Posting, not_whole},
    decision::{Decision, Ending, no_longer_open},
    typed,
};
use crate::{
    access::Role,
    app::App,
    audit::{self, Entry},
    buttons::{Action, Press},
    commands::{Command, Invocation, Outcome, keyword},
    conversation::Request,
};

/// A person can be quicker than Lark's word to us that the card was sent.
const ARRIVAL_PATIENCE: Duration = Duration::from_secs(3);

pub const BUTTONS: &[Action] = &[
    Action { name: "allow", needs: Role::Admin, run: |press| clicked(press, |_, _| Some(Response::Allow)).boxed() },
    Action {
        name: "always",
        needs: Role::Admin,
        run: |press| clicked(press, |_, _| Some(Response::AlwaysAllow)).boxed(),
    },
    Action { name: "reject", needs: Role::Admin, run: |press| clicked(press, |_, _| Some(Response::Reject)).boxed() },
    Action { name: "choose", needs: Role::Member, run: |press| clicked(press, choice).boxed() },
    Action {
        name: "answer",
        needs: Role::Member,
        run: |press| clicked(press, |matter, press| typed::from_form(matter, &press.click.form)).boxed(),
    },
];

pub const COMMANDS: &[Command] = &[
    Command {
        names: &["allow"],
        usage: "[always] [number]",
        needs: Role::Admin,
        help: || text!("Allow the request that waits", "批准正在等待的请求"),
        run: |call| commanded(call, Response::Allow).boxed(),
    },
    Command {
        names: &["reject"],
        usage: "[number]",
        needs: Role::Admin,
        help: || text!("Reject the request that waits", "拒绝正在等待的请求"),
        run: |call| commanded(call, Response::Reject).boxed(),
    },
];

/// A decision as one person has it in front of them.
struct Shown {
    decision: Arc<Decision>,
    posting: Arc<Posting>,
    /// It is the copy that was sent to them as an admin.
    is_personal: bool,
    arrived: Option<Arrived>,
}

impl Shown {
    async fn of(decision: Arc<Decision>, person: &OpenId, chat: &ChatId) -> Option<Self> {
        let (posting, is_personal, arrived) = decision.postings().into_iter().find_map(|posting| {
            let is_here = posting.place().chat == *chat;
            let copy = posting.copies.iter().find(|copy| copy.reader.as_ref().map_or(is_here, |it| it == person))?;
            Some((posting.clone(), copy.reader.is_some(), copy.arrived.clone()))
        })?;
        let arrived = tokio::time::timeout(ARRIVAL_PATIENCE, arrived).await.ok().flatten();
        Some(Self { decision, posting, is_personal, arrived })
    }

    /// What the writer of a message can have meant by it: the card that it quotes, or else all in its conversation.
    /// A message that is older than a card, such as one that Lark delivers late, is no response to it.
    async fn before(app: &App, request: &Request, is_wanted: impl Fn(&Decision) -> bool) -> Vec<Self> {
        let (message, place) = (&request.message, &request.origin.place);
        let wanted = app.core.decisions.all().into_iter().filter(|decision| is_wanted(decision));
        let shown = join_all(wanted.map(|decision| Self::of(decision, &message.sender, &message.chat))).await;
        let is_meant = |shown: &Self| {
            let is_here = if shown.is_personal { place.direct } else { shown.posting.place() == place };
            shown.arrived.as_ref().is_some_and(|arrived| arrived.at_ms <= message.created_ms)
                && (shown.is_quoted_by(request) || is_here && quoted(request).is_none())
        };
        shown.into_iter().flatten().filter(is_meant).collect()
    }

    /// A thread that was opened on the card counts too.
    fn is_quoted_by(&self, request: &Request) -> bool {
        let parent = request.message.parent.as_ref();
        self.arrived.as_ref().zip(parent).is_some_and(|(arrived, parent)| arrived.messages.contains(parent))
    }

    /// Rights are looked up now, not when the card was sent. Returns what to tell the person.
    fn respond(&self, app: &App, person: &OpenId, response: Response) -> Result<Text, Text> {
        let (place, matter) = (self.posting.place(), &self.decision.matter);
        let is_just_words = matches!(response, Response::Answers { .. } | Response::Feedback { .. });
        let is_for_owners = is_just_words && !matches!(matter, Matter::Approval(_));
        let role = app.access.role(person, place);
        if !(role >= Role::Admin || role == Role::Member && is_for_owners && self.is_owned_by(person)) {
            audit::record(&app.core, Entry::new(person, "answer").about(matter.summary()).at(place).refused(true));
            return Err(text!("That is for the person who asked, or an admin.", "只有发起人或管理员可以回答。"));
        }
        if response.grants() {
            self.posting.card.obstacle.clone().map_or(Ok(()), Err)?;
            self.arrived.as_ref().filter(|arrived| arrived.whole).ok_or_else(not_whole)?;
        }
        let done = self.posting.card.outcome(&Ending::Decided(response.clone(), person.into()), None);
        self.decision.decide(response, person.into()).map(|()| done)
    }

    fn is_owned_by(&self, person: &OpenId) -> bool {
        self.posting.audience.owners.contains(person)
    }
}

/// In a thread, `parent` is always the root and means no quote.
fn quoted(request: &Request) -> Option<&MessageId> {
    request.message.parent.as_ref().filter(|_| request.origin.place.thread.is_none())
}

async fn clicked(press: Press, read: fn(&Matter, &Press) -> Option<Response>) -> Result<Text, Text> {
    let id = press.argument.split(' ').next().unwrap_or_default();
    let decision = press.app.core.decisions.find(id).ok_or_else(no_longer_open)?;
    let shown = Shown::of(decision, &press.caller.id, &press.click.chat).await.ok_or_else(no_longer_open)?;
    let empty = || text!("Choose or write something first.", "请先选择或填写内容。");
    shown.respond(&press.app, &press.caller.id, read(&shown.decision.matter, &press).ok_or_else(empty)?)
}

fn choice(matter: &Matter, press: &Press) -> Option<Response> {
    let index: usize = press.argument.split_once(' ')?.1.parse().ok()?;
    let label = matter.questions()?.first()?.choices.get(index)?.label.clone();
    Some(Response::Answers { answers: vec![Answer { selected: vec![label], typed: None }] })
}

async fn commanded(call: Invocation, mut response: Response) -> Outcome {
    let mut number = None;
    for word in keyword(&call.arguments).split_whitespace() {
        match word.parse::<u32>() {
            Ok(given) if number.is_none() => number = Some(given),
            _ if response == Response::Allow && matches!(word, "always" | "始终") => {
                response = Response::AlwaysAllow;
            }
            _ => {
                return Err(text!(
                    "Nothing was decided. Type /allow, /allow always or /reject, and at most the request's number.",
                    "未作任何决定。请输入 /allow、/allow always 或 /reject，后面至多跟请求的编号。"
                ));
            }
        }
    }
    let is_wanted = |it: &Decision| it.matter.questions().is_none() && number.is_none_or(|number| number == it.number);
    match &Shown::before(&call.app, &call.request, is_wanted).await[..] {
        [] => Err(text!("No such request is waiting here.", "这里没有这样的请求在等待。")),
        [only] => Ok(only.respond(&call.app, &call.caller.id, response)?.into()),
        several => {
            let numbers = several.iter().map(|shown| shown.decision.number.to_string()).collect::<Vec<_>>().join(", ");
            Err(text!(
                "Several requests are waiting: {numbers}. Add the number from the card that you mean.",
                "有多个请求在等待：{numbers}。请加上相应卡片上的编号。"
            ))
        }
    }
}

/// Takes a message as the typed answer to an open question, or as feedback on a plan, if it is one.
pub async fn take_answer(app: &Arc<App>, request: &Request) -> bool {
    let Request { message, body, origin } = request;
    if body.form != Form::Written || !body.attachments.is_empty() || body.text.trim().is_empty() {
        return false;
    }
    let is_meant = |shown: &&Shown| {
        let audience = &shown.posting.audience;
        let is_theirs = shown.is_owned_by(&message.sender)
            || audience.owners.is_empty() && app.access.role(&message.sender, &origin.place) >= Role::Admin;
        shown.is_quoted_by(request) || audience.takes_next_message() && !shown.is_personal && is_theirs
    };
    let open = Shown::before(app, request, |decision| !matches!(decision.matter, Matter::Approval(_))).await;
    let Some(shown) = open.iter().rfind(is_meant) else { return false };
    let response = typed::from_message(&shown.decision.matter, body.text.trim());
    if let Err(refusal) = shown.respond(app, &message.sender, response) {
        app.delivery.notify(&format!("answer:{}", message.id), &origin.reply(), Notice::from(refusal));
    }
    app.inbox.settle(&message.id);
    true
}
