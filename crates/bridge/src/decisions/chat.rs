//! Where in Lark a decision is shown, and whether it got there.

use std::{future::pending, sync::Arc};

use cards::{Notice, Text, text};
use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared, join_all},
};
use lark::{ChatId, MessageId, OpenId};
use rusqlite::params;

use super::{
    Matter,
    audience::Audience,
    card::Card,
    decision::{Decision, Ending},
};
use crate::{
    app::App,
    audit::Actor,
    clock::now_ms,
    delivery::AFTER_THE_TOAST,
    handoff,
    routing::{Address, Place},
    store::{Json, json, readable},
};

#[derive(Clone, Default)]
pub struct Arrived {
    pub messages: Vec<MessageId>,
    /// When the last of them was sent, by Lark's clock.
    pub at_ms: i64,
    /// No page was lost, or changed for the content audit.
    pub whole: bool,
}

/// The messages that show a decision in one chat.
pub struct Copy {
    /// The admin to whom it was sent. `None` in the conversation itself.
    pub reader: Option<OpenId>,
    notice: String,
    /// `None` if the last page, which says how to answer, was lost.
    pub arrived: Shared<BoxFuture<'static, Option<Arrived>>>,
}

pub struct Posting {
    app: Arc<App>,
    pub audience: Audience,
    pub card: Card,
    pub copies: Vec<Copy>,
    /// Tells a member that the admins have been asked, when no turn's card can.
    receipt: Option<String>,
}

/// Shows the decision in its session's chat. Returns, with the reason, once it is clear that it cannot be settled there.
pub(super) async fn offer(decision: &Decision) -> Text {
    let no_chat =
        || text!("This session has no chat, and no prompt in dsh.", "此会话没有关联的聊天，dsh 中也无法提示。");
    let Some(app) = decision.core.app() else { return no_chat() };
    let Some(audience) = Audience::of(&app, &decision.asker) else { return no_chat() };
    let Some(posting) = post(&app, decision, audience).await else { return pending().await };
    if let Some(obstacle) = &posting.card.obstacle {
        return obstacle.clone();
    }
    let is_enough = |arrived: Arrived| arrived.whole || decision.matter.questions().is_some();
    if join_all(posting.copies.iter().map(|copy| copy.arrived.clone())).await.into_iter().flatten().any(is_enough) {
        pending::<()>().await;
    }
    not_whole()
}

pub fn not_whole() -> Text {
    text!(
        "Lark did not show the whole request, so it cannot be allowed in the chat.",
        "飞书未能完整显示该请求，因此不能在聊天中批准。"
    )
}

/// `None` if the decision has ended meanwhile.
pub(super) async fn post(app: &Arc<App>, decision: &Decision, audience: Audience) -> Option<Arc<Posting>> {
    let deciders = audience.deciders(app, &decision.matter);
    let source = audience.source(app, &decision.asker, &deciders).await;
    let in_person = source.is_some();
    let card = Card::new(decision, &app.core.secrets.masker(), source);
    let key = uuid::Uuid::new_v4().simple();
    decision.keep_posted(move || {
        let place = &audience.origin.place;
        let copies = if in_person {
            let copy = |admin: &OpenId| {
                let mut pages = card.pages(decision, None, &[], false);
                if let Some(last) = pages.pop_if(|_| audience.is_watcher()) {
                    pages.push(last.buttons([handoff::continue_button(&decision.asker.root)]));
                }
                send(app, &card, format!("decision:{key}:{admin}"), &Address::person(admin), pages, Some(admin.clone()))
            };
            deciders.iter().map(copy).collect()
        } else {
            let mentions = if place.direct { &[] } else { &deciders[..] };
            let pages = card.pages(decision, Some(place), mentions, audience.takes_next_message());
            vec![send(app, &card, format!("decision:{key}"), &audience.origin.beside(), pages, None)]
        };
        let needs_receipt = in_person && place.direct && audience.call.is_none() && !audience.is_watcher();
        let receipt = needs_receipt.then(|| format!("decision:{key}:receipt"));
        let posting = Posting { app: app.clone(), audience, card, copies, receipt };
        posting.say_it_waits(&decision.matter, &deciders);
        posting
    })
}

fn send(app: &App, card: &Card, notice: String, to: &Address, pages: Vec<Notice>, reader: Option<OpenId>) -> Copy {
    keep_for_recovery(app, &notice, card.closed(&Ending::Expired, None));
    let count = pages.len();
    let id = |number| if number == count { notice.clone() } else { format!("{notice}:{number}") };
    let sending = join_all((1..).zip(pages).map(|(number, page)| app.delivery.deliver(&id(number), to, page)));
    let arrived = sending.map(|arrivals| {
        Some(Arrived {
            at_ms: arrivals.last()?.as_ref()?.sent.created_ms.unwrap_or_else(now_ms),
            whole: arrivals.iter().all(|arrival| arrival.as_ref().is_some_and(|arrival| !arrival.altered)),
            messages: arrivals.into_iter().flatten().map(|arrival| arrival.sent.message_id).collect(),
        })
    });
    Copy { reader, notice, arrived: arrived.boxed().shared() }
}

impl Posting {
    pub fn place(&self) -> &Place {
        self.audience.place()
    }

    fn say_it_waits(&self, matter: &Matter, deciders: &[OpenId]) {
        let is_theirs = deciders.iter().any(|it| self.audience.owners.contains(it));
        let waiting = match matter {
            Matter::Questions { .. } => text!("Waiting for an answer…", "等待回答…"),
            _ if is_theirs => {
                text!("Waiting for approval…", "等待批准…")
            }
            _ => text!("Waiting for an admin's approval…", "等待管理员批准…"),
        };
        let origin = &self.audience.origin;
        if let Some(receipt) = &self.receipt {
            keep_for_recovery(&self.app, receipt, self.card.receipt(&Ending::Expired, None));
            self.app.delivery.notify(receipt, &origin.beside(), Notice::default().aside(waiting));
        } else if origin.place.is_comment() && !is_theirs {
            // It cannot be taken back, so it is said once for the whole turn.
            self.app.delivery.notify(&format!("waiting:{}", origin.message), &origin.beside(), waiting.into());
        } else {
            self.show_progress(Some(waiting));
        }
    }

    fn show_progress(&self, progress: Option<Text>) {
        if let Some(call) = &self.audience.call {
            self.app.conversation(self.place()).show_progress(call, progress);
        }
    }

    /// Makes every card say how the decision ended.
    pub fn close(self: Arc<Self>, ending: &Ending) {
        self.show_progress(None);
        let Ending::Decided(_, Actor::Person(person)) = ending else { return self.revise(ending, None) };
        self.closed(ending, None).for_each(|(notice, closed)| keep_for_recovery(&self.app, notice, closed));
        let (this, person, ending) = (self.clone(), person.clone(), ending.clone());
        self.app.tasks.spawn("close decision", async move {
            let (name, ()) = tokio::join!(this.app.names.of(&person), tokio::time::sleep(AFTER_THE_TOAST));
            this.revise(&ending, Some(&name));
        });
    }

    pub fn take_back(&self) {
        let notices = self.copies.iter().map(|copy| &copy.notice).chain(&self.receipt);
        notices.for_each(|notice| finish(&self.app, notice, self.card.taken_back()));
    }

    fn revise(&self, ending: &Ending, name: Option<&str>) {
        self.closed(ending, name).for_each(|(notice, closed)| finish(&self.app, notice, closed));
    }

    fn closed(&self, ending: &Ending, name: Option<&str>) -> impl Iterator<Item = (&str, Notice)> {
        let receipt = self.receipt.as_deref().map(|receipt| (receipt, self.card.receipt(ending, name)));
        let card = self.card.closed(ending, name);
        self.copies.iter().map(move |copy| (copy.notice.as_str(), card.clone())).chain(receipt)
    }
}

fn keep_for_recovery(app: &App, notice: &str, closed: Notice) {
    let masker = app.core.secrets.masker();
    let closed = closed.map_texts(|text| masker.mask(text).into_owned());
    let row = (app.credentials.app_id.clone(), notice.to_owned(), Json(closed));
    app.core.store.write(move |db| db.execute("INSERT OR REPLACE INTO decision_cards VALUES (?, ?, ?)", row));
}

fn finish(app: &App, notice: &str, closed: Notice) {
    app.delivery.revise(notice, closed);
    let (id, notice) = (app.credentials.app_id.clone(), notice.to_owned());
    let delete = "DELETE FROM decision_cards WHERE app = ? AND notice = ?";
    app.core.store.write(move |db| db.execute(delete, params![id, notice]));
}

/// Expires the cards that the last run left open.
pub fn recover(app: &Arc<App>) {
    let (recovering, id) = (app.clone(), app.credentials.app_id.clone());
    let left_open = app.core.store.run(move |db| {
        db.prepare("SELECT * FROM decision_cards WHERE app = ?")?
            .query_map([id], |row| Ok((row.get("notice")?, json(row, "closed")?)))?
            .filter_map(readable)
            .collect::<Result<Vec<(String, Notice)>, _>>()
    });
    app.tasks.spawn("expire decisions", async move {
        for (notice, closed) in left_open.await.unwrap_or_default() {
            finish(&recovering, &notice, closed);
        }
    });
}

/// Expires the open cards of an app that is closing.
pub fn suspend(app: &Arc<App>) {
    expire(app, |_| true);
}

/// Rejects what was waiting in a chat that the bot has left.
pub fn chat_left(app: &Arc<App>, chat: &ChatId) {
    expire(app, |place| place.chat == *chat);
}

fn expire(app: &App, is_gone: impl Fn(&Place) -> bool) {
    for decision in app.core.decisions.all() {
        decision.take_back(|posting| posting.audience.from_the_desk && is_gone(posting.place()));
        if decision.postings().iter().any(|posting| is_gone(posting.place())) {
            decision.end(Ending::Expired);
        }
    }
}
