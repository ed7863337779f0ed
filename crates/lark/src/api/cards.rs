//! Card entities, which can be written to in parts and streamed into.

use reqwest::Method;
use serde_json::{Value, json};

use super::{body, required};
use crate::{CardId, Client, Error, budget::Key, client::Call};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CardWrite {
    /// The whole text of one element, while the card is streaming.
    Text { element: String, content: String },
    /// A list of `{action, params}`.
    Batch(Vec<Value>),
    /// The whole card.
    Replace(Value),
}

impl Client {
    pub async fn create_card(&self, card: &Value) -> Result<CardId, Error> {
        const STEP: &str = "create a card";
        let reply = self.call(Call::new(STEP, Method::POST, "cardkit/v1/cards", &[]), body(&entity(card))).await?;
        required(STEP, &reply["data"], "card_id")
    }

    /// `sequence` must rise with every attempt on a card, since one that timed out may have landed.
    pub async fn write_card(&self, card: &CardId, sequence: u32, write: &CardWrite) -> Result<(), Error> {
        let mut ids = vec![&**card];
        let (step, method, path, mut fields) = match write {
            CardWrite::Text { element, content } => {
                ids.push(element);
                let path = "cardkit/v1/cards/:/elements/:/content";
                ("stream into a card", Method::PUT, path, json!({ "content": content }))
            }
            CardWrite::Batch(actions) => {
                let path = "cardkit/v1/cards/:/batch_update";
                ("update a card", Method::POST, path, json!({ "actions": json!(actions).to_string() }))
            }
            CardWrite::Replace(whole) => {
                ("replace a card", Method::PUT, "cardkit/v1/cards/:", json!({ "card": entity(whole) }))
            }
        };
        fields["sequence"] = sequence.into();
        let call = Call::new(step, method, path, &ids).limited_by(Key::Card(card.clone()));
        self.call(call, body(&fields)).await.map(drop)
    }
}

fn entity(card: &Value) -> Value {
    json!({ "type": "card_json", "data": card.to_string() })
}
