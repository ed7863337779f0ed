//! Metered calls against the monthly budget. Running low slows progress down; it never holds back an answer.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::Relaxed},
};

use cards::{Notice, Text, Tone, text};
use rusqlite::{Connection, params};
use serde::Serialize;
use ts_rs::TS;

use crate::{
    app::App,
    core::Core,
    delivery::Pace,
    routing::Address,
    store::{Store, StoreError},
};

/// Percent of the budget.
const BALANCED_FROM: u64 = 75;
const FRUGAL_FROM: u64 = 90;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, TS)]
#[ts(export)]
pub struct DayCalls {
    /// The local date, as `2027-01-31`.
    pub day: String,
    pub calls: u32,
}

/// This month's metered calls.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, TS)]
#[ts(export)]
pub struct CallUsage {
    pub used: u32,
    pub budget: Option<u32>,
    /// The fastest pace that the rest of the budget allows.
    pub ceiling: Pace,
    /// Oldest first. A day with no call is left out.
    pub days: Vec<DayCalls>,
}

/// Needs no connection, so it also works while another process holds the app.
pub async fn usage(store: &Store, app_id: &str, budget: Option<u32>) -> Result<CallUsage, StoreError> {
    let app = app_id.to_owned();
    let days = store.run(move |db| this_month(db, &app)).await?;
    let used = total(&days);
    Ok(CallUsage { used, budget, ceiling: ceiling(used, budget), days })
}

fn this_month(db: &Connection, app: &str) -> rusqlite::Result<Vec<DayCalls>> {
    db.prepare_cached(
        "SELECT day, calls FROM calls WHERE app = ? AND day >= date('now', 'localtime', 'start of month') ORDER BY day",
    )?
    .query_map([app], |row| Ok(DayCalls { day: row.get(0)?, calls: row.get(1)? }))?
    .collect()
}

fn total(days: &[DayCalls]) -> u32 {
    days.iter().fold(0, |sum, day| sum.saturating_add(day.calls))
}

fn ceiling(used: u32, budget: Option<u32>) -> Pace {
    let reached = |percent| budget.is_some_and(|budget| u64::from(used) * 100 >= u64::from(budget) * percent);
    match (reached(FRUGAL_FROM), reached(BALANCED_FROM)) {
        (true, _) => Pace::Frugal,
        (_, true) => Pace::Balanced,
        _ => Pace::Smooth,
    }
}

impl CallUsage {
    pub fn describe(&self) -> Text {
        count(self.used, self.budget)
    }
}

fn count(used: u32, budget: Option<u32>) -> Text {
    match budget {
        Some(budget) => text!("{used} of {budget} this month", "本月已用 {used} / {budget}"),
        None => text!("{used} this month", "本月已用 {used}"),
    }
}

/// One line for a status: the count, and whatever follows from it.
pub fn describe(app: &App) -> Text {
    let (used, budget) = (app.quota.used.load(Relaxed), app.core.settings.get().monthly_budget);
    let count = count(used, budget);
    match ceiling(used, budget) {
        _ if app.client.quota_exhausted() => text!(
            "{}. Lark's monthly quota is exhausted; answers wait until it is renewed",
            "{}。飞书的月度额度已用完，回答将在额度恢复后送达",
            count
        ),
        Pace::Smooth => count,
        pace => text!("{}, so the pace is at most {pace}", "{}，刷新节奏最高为 {pace}", count),
    }
}

/// The running count of the process that holds the app.
pub struct Quota {
    core: Arc<Core>,
    app: Arc<str>,
    used: AtomicU32,
    unsaved: AtomicU32,
}

impl Quota {
    pub async fn load(core: &Arc<Core>, app_id: &str) -> Result<Arc<Self>, StoreError> {
        let used = usage(&core.store, app_id, None).await?.used.into();
        Ok(Arc::new(Self { core: core.clone(), app: app_id.into(), used, unsaved: AtomicU32::default() }))
    }

    pub fn ceiling(&self) -> Pace {
        ceiling(self.used.load(Relaxed), self.core.settings.get().monthly_budget)
    }

    /// Calls that come while a write is queued share it.
    pub fn count(self: &Arc<Self>) {
        if self.unsaved.fetch_add(1, Relaxed) > 0 {
            return;
        }
        let quota = self.clone();
        self.core.store.jot(move |db| {
            db.execute(
                "INSERT INTO calls VALUES (?, date('now', 'localtime'), ?)
                 ON CONFLICT DO UPDATE SET calls = calls + excluded.calls",
                params![quota.app, quota.unsaved.swap(0, Relaxed)],
            )?;
            let days = this_month(db, &quota.app)?;
            let before = quota.ceiling();
            quota.used.store(total(&days), Relaxed);
            if let Some(first) = days.first().filter(|_| quota.ceiling() < before) {
                quota.tell_owner(&first.day);
            }
            Ok(())
        });
    }

    /// Once a month, since the month's first day of calls names the notice.
    fn tell_owner(&self, first_day: &str) {
        let (Some(app), Some(budget)) = (self.core.app(), self.core.settings.get().monthly_budget) else { return };
        let used = self.used.load(Relaxed);
        let notice = Notice::titled(Tone::Warning, text!("API calls are running low", "API 调用额度即将用完"))
            .line(text!(
                "{used} of this month's {budget} calls are used. To save the rest, the pace is at most balanced from {BALANCED_FROM}%, and frugal from {FRUGAL_FROM}%. Answers and approvals still go out.",
                "本月 {budget} 次调用已用 {used} 次。为节省额度，用到 {BALANCED_FROM}% 后刷新节奏最高为 balanced，{FRUGAL_FROM}% 后为 frugal。回答和审批照常发送。"
            ))
            .aside(text!(
                "If your plan allows more, raise the budget in dsh's settings.",
                "如果你的套餐额度更高，可在 dsh 设置中调高预算。"
            ));
        if let Some(owner) = app.access.admins().first() {
            app.delivery.notify(&format!("budget:{first_day}"), &Address::person(owner), notice);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_this_month_and_this_app_count() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(dir.path().join("lark.db"));
        store.write(|db| {
            db.execute_batch(
                "INSERT INTO calls VALUES ('a', date('now', 'localtime'), 80), ('b', date('now', 'localtime'), 5),
                     ('a', date('now', 'localtime', 'start of month', '-1 day'), 900)",
            )
        });
        let CallUsage { used, ceiling, days, .. } = usage(&store, "a", Some(100)).await.unwrap();
        assert_eq!((used, ceiling, days.len()), (80, Pace::Balanced, 1));
    }

    #[test]
    fn the_pace_steps_down_twice() {
        let paces = [74, 75, 89, 90, u32::MAX].map(|used| ceiling(used, Some(100)));
        assert_eq!(paces, [Pace::Smooth, Pace::Balanced, Pace::Balanced, Pace::Frugal, Pace::Frugal]);
        assert_eq!(ceiling(u32::MAX, None), Pace::Smooth);
    }
}
