//! Messages that do not stream. The database holds what each should say; a task makes Lark agree.

use cards::{Notice, markdown::defuse, rewrite_texts, secrets::mask_contacts};
use lark::{Content, ErrorKind, MessageId};
use rusqlite::{OptionalExtension, params};
use serde_json::Value;

use super::{
    Backoff, Delivery,
    fallback::{Audit, Fallback, Form},
};
use crate::{
    clock::now_ms,
    routing::Address,
    store::{Json, StoreError, json},
};

#[derive(Clone)]
struct Pending {
    id: String,
    address: Address,
    card: Value,
    plain: String,
    revision: i64,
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
            message: row.get::<_, Option<String>>("message_id")?.map(MessageId::from),
        })
    }
}

impl Delivery {
    /// Sends a notice once for each `id`, however often it is asked to.
    pub fn notify(&self, id: &str, address: &Address, notice: Notice) {
        let (card, plain) = self.render(notice);
        let pending = Pending { id: id.to_owned(), address: address.clone(), card, plain, revision: 1, message: None };
        let (app, row) = (self.app.clone(), pending.clone());
        self.store.write(move |db| {
            db.execute(
                "INSERT INTO notices (app, id, address, card, plain, created_ms) VALUES (?, ?, ?, ?, ?, ?)
                 ON CONFLICT DO NOTHING",
                params![app, row.id, Json(row.address), Json(row.card), row.plain, now_ms()],
            )
        });
        self.pursue(pending);
    }

    /// Changes what an earlier notice says. Nothing happens if there was none with this `id`.
    pub fn revise(&self, id: &str, notice: Notice) {
        let (card, plain) = self.render(notice);
        let (delivery, row) = (self.clone(), (Json(card), plain, self.app.clone(), id.to_owned()));
        let revised = self.store.run(move |db| {
            let update =
                "UPDATE notices SET card = ?, plain = ?, revision = revision + 1 WHERE app = ? AND id = ? RETURNING *";
            db.query_row(update, row, Pending::read).optional()
        });
        self.tasks.spawn("revise notice", async move {
            if let Ok(Some(pending)) = revised.await {
                delivery.pursue(pending);
            }
        });
    }

    pub fn resume_notices(&self) -> impl Future<Output = Result<(), StoreError>> + use<> {
        let (delivery, app) = (self.clone(), self.app.clone());
        let pending = self.store.run(move |db| {
            db.prepare("SELECT * FROM notices WHERE app = ? AND delivered_revision < revision ORDER BY rowid")?
                .query_map([app], Pending::read)?
                .collect::<Result<Vec<_>, _>>()
        });
        async move {
            pending.await?.into_iter().for_each(|pending| delivery.pursue(pending));
            Ok(())
        }
    }

    fn render(&self, notice: Notice) -> (Value, String) {
        let masker = self.secrets.masker();
        let notice = notice.map_texts(|text| masker.mask(text).into_owned());
        (notice.to_card(), notice.to_plain_text())
    }

    fn pursue(&self, asked: Pending) {
        // New messages keep their conversation's order. An edit only follows its own message, so a slow one holds nothing up.
        let own_lane = self.notices.enter(&asked.id);
        let conversation_lane = asked.message.is_none().then(|| self.notices.enter(&asked.address.lane));
        let delivery = self.clone();
        self.tasks.spawn("notice", async move {
            let _own_turn = own_lane.called().await;
            let mut conversation_turn = None;
            if let Some(lane) = conversation_lane {
                conversation_turn.replace(lane.called().await);
            }
            // Without a database the notice still goes out, since it may be the one that says so.
            let Some(pending) = delivery.newest(&asked.id).await.unwrap_or(Some(asked)) else { return };
            conversation_turn.take_if(|_| pending.message.is_some());
            let message =
                delivery.push(&pending).await.inspect_err(|error| tracing::error!(%error, "a notice was refused"));
            let row =
                (pending.revision, message.ok().flatten().map(|id| id.to_string()), delivery.app.clone(), pending.id);
            delivery.store.write(move |db| {
                let update = "UPDATE notices SET delivered_revision = ?, message_id = coalesce(?, message_id)
                              WHERE app = ? AND id = ?";
                db.execute(update, row)
            });
        });
    }

    /// `None` when Lark has the newest revision already.
    async fn newest(&self, id: &str) -> Result<Option<Pending>, StoreError> {
        let key = (self.app.clone(), id.to_owned());
        let select = "SELECT * FROM notices WHERE app = ? AND id = ?";
        let unsent = |row: &rusqlite::Row| {
            let pending = Pending::read(row)?;
            Ok((row.get::<_, i64>("delivered_revision")? < pending.revision).then_some(pending))
        };
        self.store.run(move |db| db.query_row(select, key, unsent)).await
    }

    /// Returns the id of a card that can be edited later.
    async fn push(&self, pending: &Pending) -> Result<Option<MessageId>, lark::Error> {
        let (mut fallback, mut card) = (Fallback::default(), pending.card.clone());
        loop {
            let as_card = fallback.form == Form::Card && fallback.audit != Audit::Blocked;
            let pushed = if let Some(message) = &pending.message {
                Backoff::persist(|| self.client.patch_card(message, &card)).await.map(|()| None)
            } else {
                let text = || Content::Text(defuse(&fallback.audited_text(pending.plain.clone())));
                let content = if as_card { Content::Card(card.clone()) } else { text() };
                let sent = Backoff::persist(|| self.send_once(&pending.address, &content, &pending.id)).await;
                sent.map(|sent| Some(sent.message_id).filter(|id| as_card && !id.is_empty()))
            };
            match pushed {
                Err(error) if error.kind == ErrorKind::Audit && fallback.concede(error.kind) => {
                    rewrite_texts(&mut card, &|text| mask_contacts(text).into_owned());
                }
                Err(error) if as_card && pending.message.is_none() && fallback.concede(error.kind) => {
                    fallback.form = Form::Text;
                }
                outcome => return outcome,
            }
        }
    }
}
