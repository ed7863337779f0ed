//! How long stored rows are kept. An answer or a notice that has not arrived is kept for as long as it takes.

use std::time::Duration;

use crate::{clock::now_ms, store::Store};

const DAY_MS: i64 = 86_400_000;
/// Well within the life of the inbox's ids.
pub const LOOK_BACK_MS: i64 = 7 * DAY_MS;

/// Days, and the statement that removes what is older than `?`.
const RULES: &[(i64, &str)] = &[
    // A card takes clicks for 14 days, and Continue and Run rely on these rows.
    (15, "DELETE FROM inbox WHERE received_ms < ? AND (message IS NULL OR late)"),
    (15, "DELETE FROM continued_cards WHERE created_ms < ?"),
    // Some notices are sent once a month.
    (40, "DELETE FROM notices WHERE created_ms < ? AND delivered_revision = revision"),
    (90, "DELETE FROM places WHERE active_ms < ?"),
    (365, "DELETE FROM conversations WHERE record ->> 'active_ms' < ?"),
    (365, "DELETE FROM audit WHERE at_ms < ?"),
    (365, "DELETE FROM delegations WHERE record ->> 'startedMs' < ?"),
    (365, "DELETE FROM calls WHERE day < date(? / 1000, 'unixepoch')"),
];

pub async fn prune_daily(store: Store) {
    loop {
        for (days, delete) in RULES {
            store.write(move |db| db.execute(delete, [now_ms() - days * DAY_MS]));
        }
        tokio::time::sleep(Duration::from_hours(24)).await;
    }
}
