//! The card of a turn that was cut off loses its Continue button once that has been pressed.

use cards::{
    text,
    turn::{Outcome, TurnView},
};
use lark::{CardId, CardWrite, MessageId};
use rusqlite::{OptionalExtension, params};
use serde_json::Value;

use super::{AFTER_THE_TOAST, Delivery, fallback::Form, reply::Writer};
use crate::{
    clock::now_ms,
    recovery::carry_on,
    store::{Json, json},
};

/// The highest that Lark takes. Nothing is written to the card after this.
const LAST_SEQUENCE: u32 = i32::MAX.unsigned_abs();

impl Writer {
    /// Stores what the card will show then, since Lark does not give a card back. Call it once the answer has arrived.
    pub(super) fn prepare_for_continue(&mut self, view: &TurnView) {
        let is_cut_off = view.ending.as_ref().is_some_and(|ending| ending.outcome == Outcome::Interrupted);
        if !is_cut_off || self.sheets.fallback.form != Form::Card {
            return;
        }
        let (mut view, used) = (view.clone(), carry_on::button(&self.head));
        view.buttons.retain(|button| *button != used);
        if let Some(ending) = &mut view.ending {
            ending.explanation = Some(text!("Continued below.", "已在下方继续。"));
        }
        let draft = self.sheets.draft(&view);
        let entity = self.sheets.card(&draft).as_ref().map(|card| card.id.clone());
        let card = Json(draft.layout.to_card(false));
        let row = (self.delivery.app.clone(), self.head.message.clone(), Json(entity), card, now_ms());
        self.delivery.store.write(move |db| db.execute("REPLACE INTO continued_cards VALUES (?, ?, ?, ?, ?)", row));
    }
}

impl Delivery {
    /// `shown` is the card of the turn that began with `turn_message`.
    pub fn show_continued(&self, turn_message: String, shown: MessageId) {
        let (delivery, app) = (self.clone(), self.app.clone());
        self.tasks.spawn("continued", async move {
            tokio::time::sleep(AFTER_THE_TOAST).await;
            let prepared = delivery.store.run(move |db| {
                let take = "DELETE FROM continued_cards WHERE app = ? AND turn_message = ? RETURNING *";
                let read = |row: &rusqlite::Row| Ok((json(row, "entity")?, json(row, "card")?));
                db.query_row(take, params![app, turn_message], read).optional()
            });
            let Ok(Some((entity, card))) = prepared.await else { return };
            if let Err(error) = delivery.outlast(|| delivery.replace(Option::as_ref(&entity), &shown, &card)).await {
                tracing::warn!(%error, "a used Continue button stays");
            }
        });
    }

    async fn replace(&self, entity: Option<&CardId>, shown: &MessageId, card: &Value) -> Result<(), lark::Error> {
        match entity {
            Some(id) => self.client.write_card(id, LAST_SEQUENCE, &CardWrite::Replace(card.clone())).await,
            None => self.client.patch_card(shown, card).await,
        }
    }
}
