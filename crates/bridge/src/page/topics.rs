//! What the page shows live. Of a long list, that is the first page.

use std::{path::PathBuf, sync::Arc};

use cards::Text;
use futures_util::{FutureExt, future::BoxFuture};
use serde::Serialize;
use ts_rs::TS;

use super::{Response, unreadable};
use crate::{
    access::service::{Overview, overview},
    app::App,
    audit,
    core::Core,
    decisions::WaitingDecision,
    delegations::service::{self as delegations, Filter, Running},
    guardian::service as guardian,
    health::LinkView,
    quota::{self, CallUsage},
    sessions::{self, Activity},
    settings::Snapshot,
    setup::scan::Scan,
};

const PAGE_CONVERSATIONS: usize = 20;

pub struct Topic {
    pub name: &'static str,
    /// It asks the disk or dsh, and so is not read at every change elsewhere.
    pub is_costly: bool,
    /// Gives one line of JSON.
    pub read: fn(Arc<Core>) -> BoxFuture<'static, String>,
}

/// Makes the table, and the type from which the page knows each topic's value.
macro_rules! topics {
    ($($name:ident: $value:ty, costly: $costly:literal, |$core:ident| $read:expr;)*) => {
        pub const ALL: &[Topic] = &[$(Topic {
            name: stringify!($name),
            is_costly: $costly,
            read: |$core| async move {
                let value: $value = $read;
                Response::json(200, &value).body
            }.boxed(),
        }),*];

        #[cfg(test)]
        #[derive(TS)]
        #[ts(export)]
        #[expect(dead_code, reason = "only its TypeScript type is used")]
        struct PageTopics { $($name: $value),* }
    };
}

topics! {
    link: Connection, costly: false, |core| connection(&core);
    scan: Scan, costly: false, |core| core.setup.scans.subscribe().borrow().clone();
    settings: Snapshot, costly: false, |core| without_keys(core.settings.snapshot());
    access: Option<Overview>, costly: false, |core| core.app().as_deref().map(overview);
    decisions: Vec<WaitingDecision>, costly: false, |core| core.decisions.waiting();
    running: Vec<Running>, costly: false, |core| delegations::running(&core);
    guardian: guardian::Status, costly: true, |core| guardian::status(&core.options);
    usage: Result<CallUsage, Text>, costly: true, |core| usage(&core).await;
    conversations: Result<Conversations, Text>, costly: true, |core| Ok(conversations(&core, 0).await);
    history: Result<delegations::Page, Text>, costly: true, |core| history(&core, Filter::default()).await;
    audit: Result<audit::Page, Text>, costly: true, |core| audit_log(&core, None).await;
}

#[derive(Serialize, TS)]
#[ts(rename = "PageConnection")]
struct Connection {
    link: LinkView,
    bot: Option<String>,
}

fn connection(core: &Core) -> Connection {
    Connection { link: core.health.link().view(), bot: core.app().map(|app| app.bot.name.clone()) }
}

/// opencode's variables hold providers' keys, so the browser gets only their names.
pub fn without_keys(mut snapshot: Snapshot) -> Snapshot {
    Arc::make_mut(&mut snapshot.values).opencode.env.values_mut().for_each(String::clear);
    snapshot
}

async fn usage(core: &Core) -> Result<CallUsage, Text> {
    let settings = core.settings.get();
    let app_id = settings.app_id.as_deref().unwrap_or_default();
    quota::usage(&core.store, app_id, settings.monthly_budget).await.map_err(|cause| unreadable(&cause))
}

pub async fn history(core: &Core, filter: Filter) -> Result<delegations::Page, Text> {
    delegations::history(core, filter).await.map_err(|cause| unreadable(&cause))
}

pub async fn audit_log(core: &Core, before: Option<i64>) -> Result<audit::Page, Text> {
    audit::page(core, before).await.map_err(|cause| unreadable(&cause))
}

#[derive(Default, Serialize, TS)]
#[ts(rename = "ConversationPage")]
pub struct Conversations {
    rows: Vec<Conversation>,
    pages: usize,
}

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(rename = "ConversationRow")]
struct Conversation {
    key: String,
    /// The person of a direct chat, or else the group.
    with: String,
    is_thread: bool,
    title: Option<Text>,
    directory: PathBuf,
    active_ms: i64,
    busy: bool,
    status: Option<Text>,
    queued: usize,
    jobs: Vec<String>,
}

/// Those that work come first, and then the latest. Pages count from zero.
pub async fn conversations(core: &Core, page: usize) -> Conversations {
    let Some(app) = core.app() else { return Conversations::default() };
    let mut all = sessions::conversations(&app).await;
    all.sort_by_key(|activity| !activity.is_working());
    let pages = all.len().div_ceil(PAGE_CONVERSATIONS);
    let shown = all.into_iter().skip(page.saturating_mul(PAGE_CONVERSATIONS)).take(PAGE_CONVERSATIONS);
    Conversations { rows: shown.map(|activity| row(&app, activity)).collect(), pages }
}

fn row(app: &App, Activity { record, session, overview, jobs }: Activity) -> Conversation {
    let place = &record.origin.place;
    Conversation {
        key: place.key(),
        with: if place.direct { record.origin.sender.to_string() } else { place.chat.to_string() },
        is_thread: place.thread.is_some(),
        title: session.map(|session| session.label(app)),
        directory: app.sessions.workspace(place),
        active_ms: record.active_ms,
        busy: overview.as_ref().is_some_and(|overview| overview.busy),
        queued: overview.as_ref().map_or(0, |overview| overview.waiting),
        status: overview.and_then(|overview| overview.turn).map(|turn| turn.status),
        jobs,
    }
}
