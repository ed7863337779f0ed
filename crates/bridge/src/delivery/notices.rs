//! Messages that do not stream. The database holds what each should say; a task makes Lark agree.

use cards::{Notice, markdown::defuse, rewrite_texts, secrets::mask_contacts};
use futures_util::FutureExt;
use lark::{Content, ErrorKind, MessageId, Sent, Target};
use rusqlite::{OptionalExtension, params};
use serde_json::Value;
use tokio::sync::oneshot;

use super::{
    Backoff, Delivery, digest,
    fallback::{Audit, Fallback, Form},
    sending::Parcel,
};
use crate::{
    clock::now_ms,
    routing::Address,
    store::{Json, StoreError, json, readable},
};

/// How a notice reached the chat.
#[derive(Clone)]
pub struct Arrival {
    pub sent: Sent,
    /// The content audit masked or blocked some of it.
    pub altered: bool,
    editable: bool,
}

#[derive(Clone)]
struct Pending {
    id: String,
    address: Address,
    card: Value,
    plain: String,
    revision: i64,
    delivered_revision: i64,
    created_ms: i64,
    message: Option<MessageId>,
}

impl Pending {
    fn read(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            address: json(row, "address")?,
            card: json(row, "card")?,
            plain: row.get("plain")?,
            revision: row.get("revision")?,
            delivered_revision: row.get("delivered_revision")?,
            created_ms: row.get("created_ms")?,
            message: row.get::<_, Option<String>>("message_id")?.map(MessageId::from),
        })
    }
}

impl Delivery {
    /// Sends a notice once for each `id`, however often it is asked to.
    pub fn notify(&self, id: &str, address: &Address, notice: Notice) {
        drop(self.deliver(id, address, notice));
    }

    /// As [`Self::notify`], awaited or not. Resolves to `None` if it was refused for good, or had been sent before.
    pub fn deliver(
        &self,
        id: &str,
        address: &Address,
        notice: Notice,
    ) -> impl Future<Output = Option<Arrival>> + use<> {
        let ((card, plain), id, address, created_ms) = (self.render(notice), id.to_owned(), address.clone(), now_ms());
        let pending =
            Pending { id, address, card, plain, revision: 1, delivered_revision: 0, created_ms, message: None };
        let (app, row) = (self.app.clone(), pending.clone());
        drop(self.store.insist(move |db| {
            db.execute(
                "INSERT INTO notices (app, id, address, card, plain, created_ms) VALUES (?, ?, ?, ?, ?, ?)
                 ON CONFLICT DO NOTHING",
                params![app, row.id, Json(&row.address), Json(&row.card), row.plain, created_ms],
            )
        }));
        self.pursue(pending, false).map(Result::ok)
    }

    /// Changes what an earlier notice says. Nothing happens if there was none with this `id`.
    pub fn revise(&self, id: &str, notice: Notice) {
        let (card, plain) = self.render(notice);
        let (delivery, app, id) = (self.clone(), self.app.clone(), id.to_owned());
        drop(self.store.insist(move |db| {
            let update =
                "UPDATE notices SET card = ?, plain = ?, revision = revision + 1 WHERE app = ? AND id = ? RETURNING *";
            let revised = db.query_row(update, params![Json(&card), plain, app, id], Pending::read).optional()?;
            Ok(revised.map(|pending| delivery.pursue(pending, false)))
        }));
    }

    pub fn resume_notices(&self) -> impl Future<Output = Result<(), StoreError>> + use<> {
        let (delivery, app) = (self.clone(), self.app.clone());
        let pending = self.store.run(move |db| {
            db.prepare("SELECT * FROM notices WHERE app = ? AND delivered_revision < revision ORDER BY rowid")?
                .query_map([app], Pending::read)?
                .filter_map(readable)
                .collect::<Result<Vec<_>, _>>()
        });
        async move {
            pending.await?.into_iter().for_each(|pending| drop(delivery.pursue(pending, true)));
            Ok(())
        }
    }

    fn render(&self, notice: Notice) -> (Value, String) {
        let masker = self.secrets.masker();
        let notice = notice.map_texts(|text| masker.mask(text).into_owned());
        (notice.to_card(), notice.to_plain_text())
    }

    /// `inherited` is for what the last run may have sent already.
    fn pursue(&self, asked: Pending, inherited: bool) -> oneshot::Receiver<Arrival> {
        // New messages keep their conversation's order. An edit only follows its own message, so a slow one holds nothing up.
        let own_lane = self.notices.enter(&asked.id);
        let conversation_lane = asked.message.is_none().then(|| self.notices.enter(&asked.address.lane));
        let (delivery, (arrive, arrived)) = (self.clone(), oneshot::channel());
        self.tasks.spawn("notice", async move {
            let _own_turn = own_lane.called().await;
            let mut conversation_turn = None;
            if let Some(lane) = conversation_lane {
                conversation_turn.replace(lane.called().await);
            }
            // Without a database the notice still goes out, since it may be the one that says so.
            let Some(pending) = delivery.newest(&asked.id).await.unwrap_or(Some(asked)) else { return };
            conversation_turn.take_if(|_| pending.message.is_some());
            let pushed = delivery.push(&pending, inherited).await;
            let arrival = pushed.inspect_err(|error| tracing::error!(%error, "a notice was refused")).ok().flatten();
            let editable = arrival.as_ref().filter(|arrival| arrival.editable);
            delivery.mark_delivered(pending, editable.map(|arrival| arrival.sent.message_id.to_string()));
            drop(arrival.map(|arrival| arrive.send(arrival)));
        });
        arrived
    }

    /// Only the id is kept, so that the notice is not sent again.
    fn mark_delivered(&self, Pending { id, revision, .. }: Pending, message: Option<String>) {
        let app = self.app.clone();
        drop(self.store.insist(move |db| {
            db.execute(
                "UPDATE notices SET delivered_revision = ?1, message_id = coalesce(?2, message_id),
                     card = iif(revision = ?1, 'null', card), plain = iif(revision = ?1, '', plain)
                 WHERE app = ?3 AND id = ?4",
                params![revision, message, app, id],
            )
        }));
    }

    /// `None` when Lark has the newest revision already.
    async fn newest(&self, id: &str) -> Result<Option<Pending>, StoreError> {
        let key = (self.app.clone(), id.to_owned());
        let select = "SELECT * FROM notices WHERE app = ? AND id = ?";
        let pending = self.store.run(move |db| db.query_row(select, key, Pending::read)).await?;
        Ok((pending.delivered_revision < pending.revision).then_some(pending))
    }

    /// `None` when the earlier message was edited.
    async fn push(&self, pending: &Pending, inherited: bool) -> Result<Option<Arrival>, lark::Error> {
        if let Some(message) = &pending.message {
            match self.edit(pending, message).await {
                Err(error) if !matches!(error.kind, ErrorKind::ChatGone | ErrorKind::TargetGone) => {
                    tracing::warn!(%error, "an edit was refused, so the notice is sent anew");
                }
                edited => return edited.map(|()| None),
            }
        }
        let arrival = self.send_notice(pending, inherited).await?;
        // What the last run sent, and Lark has now taken this for, may have been an earlier revision.
        if inherited && arrival.editable && pending.revision > pending.delivered_revision + 1 {
            self.edit(pending, &arrival.sent.message_id).await?;
        }
        Ok(Some(arrival))
    }

    async fn edit(&self, pending: &Pending, message: &MessageId) -> Result<(), lark::Error> {
        let (mut card, mut masked, mut backoff) = (pending.card.clone(), false, Backoff::default());
        loop {
            if let Some(Target::Chat(chat)) = pending.address.targets.last() {
                self.ensure_member(chat)?;
            }
            match self.client.patch_card(message, &card).await {
                Err(error) if error.kind == ErrorKind::Audit && !masked => {
                    (card, masked) = (without_contacts(card), true);
                }
                Err(error) if !self.is_stuck(&mut backoff).await && backoff.sit_out(&error).await => {}
                edited => return edited,
            }
        }
    }

    /// As a card, else as text, else as a file.
    async fn send_notice(&self, pending: &Pending, inherited: bool) -> Result<Arrival, lark::Error> {
        let mut fallback = Fallback::default();
        loop {
            let text = defuse(&fallback.audited_text(pending.plain.clone()));
            let (content, plain) = match (fallback.form, fallback.audit) {
                (Form::Card, Audit::Passed) => (Content::Card(pending.card.clone()), Some(text)),
                (Form::Card, Audit::MaskContacts) => {
                    (Content::Card(without_contacts(pending.card.clone())), Some(text))
                }
                (Form::File, _) => {
                    let upload = || self.client.upload_file("message.txt", text.clone().into_bytes());
                    (Content::File(Backoff::persist(upload).await?), None)
                }
                _ => (Content::Text(text), None),
            };
            let Pending { id, address, delivered_revision, created_ms: since_ms, .. } = pending;
            let key = format!("{id}/{since_ms}/{delivered_revision}/{}", digest(&fallback));
            match self.send(Parcel { address, key, content, plain, since_ms: *since_ms, inherited }).await {
                Ok((sent, content)) => {
                    let editable = matches!(content, Content::Card(_)) && !sent.message_id.is_empty();
                    return Ok(Arrival { sent, altered: fallback.audit != Audit::Passed, editable });
                }
                Err(error) if error.kind == ErrorKind::Audit && fallback.mend(error.kind) => {}
                // A notice is no Markdown, so it skips the post.
                Err(error) if fallback.simplify(error.kind) => {
                    if fallback.form == Form::Post {
                        fallback.form = Form::Text;
                    }
                }
                Err(error) => return Err(error),
            }
        }
    }
}

fn without_contacts(mut card: Value) -> Value {
    rewrite_texts(&mut card, &|text| mask_contacts(text).into_owned());
    card
}
