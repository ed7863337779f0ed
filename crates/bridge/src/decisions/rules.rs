//! What Always allow remembers: one exact thing, for one session.

use std::time::Duration;

use rusqlite::params;
use serde_json::json;

use super::{Asker, Matter, Subject};
use crate::{
    audit::{self, Actor, Entry},
    clock::now_ms,
    core::Core,
};

const LIFETIME: Duration = Duration::from_hours(30 * 24);

fn rule_for(matter: &Matter) -> Option<String> {
    let Matter::Approval(approval) = matter else { return None };
    let scope = approval.rule_scope.as_ref()?;
    let target = match &approval.subject {
        Subject::Diff { paths, .. } | Subject::Paths { paths } if !paths.is_empty() => serde_json::to_value(paths),
        exact => serde_json::to_value(exact),
    };
    Some(json!([scope, approval.tool, target.ok()?]).to_string())
}

fn oldest_valid_ms() -> i64 {
    now_ms() - LIFETIME.as_secs().cast_signed() * 1000
}

pub fn remember(core: &Core, asker: &Asker, matter: &Matter) {
    let Some(rule) = rule_for(matter) else { return };
    let session = asker.root.clone();
    core.store.write(move |db| {
        db.execute("DELETE FROM allow_rules WHERE granted_ms < ?", [oldest_valid_ms()])?;
        db.execute("INSERT OR REPLACE INTO allow_rules VALUES (?, ?, ?)", params![session, rule, now_ms()])
    });
}

/// Whether an earlier Always allow covers this.
pub async fn allow(core: &Core, asker: &Asker, matter: &Matter) -> bool {
    let Some(rule) = rule_for(matter) else { return false };
    let row = (asker.root.clone(), rule, oldest_valid_ms());
    let select = "SELECT 1 FROM allow_rules WHERE session = ? AND rule = ? AND granted_ms >= ?";
    let allowed = core.store.run(move |db| db.prepare(select)?.exists(row)).await.unwrap_or(false);
    if allowed {
        audit::record(core, Entry::new(Actor::Plugin, "allowed by rule").about(matter.summary()));
    }
    allowed
}
