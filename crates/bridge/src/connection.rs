//! Holds the Lark app and its long connection for as long as the plugin is loaded.

use std::{convert::Infallible, sync::Arc, time::Duration};

use lark::{AppLock, Bot, Client, Credentials, Domain, ErrorKind, LinkState, LinkTiming, OpenId};
use rusqlite::OptionalExtension;
use secrecy::ExposeSecret;
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

use crate::{
    app::{App, Identity},
    clock::now_ms,
    core::Core,
    delivery::Backoff,
    health::{Link, report},
    intake,
    quota::Quota,
    recovery::{self, catch_up, gaps},
    secrets::MODEL_KEY,
    setup,
    store::StoreError,
};

const LOCK_POLL: Duration = Duration::from_millis(250);
/// For trouble that takes a person, who may mend it without telling us. The pause doubles.
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_mins(10);
const BOT_FRESH_MS: i64 = 86_400_000;
const BOT_REFRESH_WITHIN: Duration = Duration::from_secs(2);

pub async fn maintain(core: Arc<Core>) {
    loop {
        tokio::select! {
            () = persevere(&core) => {}
            () = core.reconnect.notified() => {}
        }
    }
}

/// Never ends.
async fn persevere(core: &Arc<Core>) {
    let (mut pause, mut changed_brand) = (FIRST_PAUSE, false);
    loop {
        let credentials = match setup::credentials(&core.settings, &core.secrets).await {
            Ok(credentials) => on_known_brand(core, credentials).await,
            Err(problem) => {
                core.close_app().await;
                core.health.set_link(Link::NotConfigured(problem));
                return std::future::pending().await;
            }
        };
        let Err(trouble) = serve(core, &credentials).await;
        let refused = matches!(trouble, Link::Refused(_));
        if let Link::Refused(lark::Error { kind: ErrorKind::Credentials | ErrorKind::WrongDomain, .. }) = trouble
            && !changed_brand
            && find_on_other_brand(core, credentials).await
        {
            changed_brand = true;
            continue;
        }
        core.health.set_link(trouble);
        sleep(if refused { LONGEST_PAUSE } else { pause }).await;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

/// Returns only for trouble that trying again at once cannot mend.
async fn serve(core: &Arc<Core>, credentials: &Credentials) -> Result<Infallible, Link> {
    // Turns carry on through a reconnect to the same app.
    let app = if let Some(app) = core.app().filter(|app| same(credentials, &app.credentials)) {
        app
    } else {
        core.close_app().await;
        open(core, credentials.clone()).await?
    };
    app.intake.recovered.wait().await;
    let ((up, follower), mut refusal) = (watch::channel(false), None);
    let on_state = |state| {
        let connected = state == LinkState::Connected;
        if connected {
            // Ahead of the first event, which must find the gap before it.
            gaps::open_everywhere(&app);
        }
        up.send_replace(connected);
        core.health.set_link(match state {
            LinkState::Connecting => Link::Connecting,
            LinkState::Connected => while_up(&app),
            LinkState::Retrying(error) => Link::Retrying(error),
            LinkState::Stopped(error) => return refusal = Some(error),
        });
    };
    tokio::select! {
        () = app.client.listen(|event| intake::receive(&app, event), on_state, LinkTiming::default()) => {}
        () = app.client.keep_token_fresh() => {}
        () = follow_quota(&app, up.subscribe()) => {}
        () = catch_up::follow(&app, follower) => {}
    }
    Err(refusal.map_or(Link::Connecting, Link::Refused))
}

fn while_up(app: &App) -> Link {
    if app.client.quota_exhausted() { Link::OutOfQuota } else { Link::Connected { bot: app.bot.name.clone() } }
}

/// Never ends.
async fn follow_quota(app: &App, up: watch::Receiver<bool>) {
    let mut changes = app.client.quota_changes();
    while changes.changed().await.is_ok() {
        if *up.borrow() {
            app.core.health.set_link(while_up(app));
        }
    }
}

/// Remembers the app's brand, if asking the wrong one was the cause of a refusal.
async fn find_on_other_brand(core: &Core, credentials: Credentials) -> bool {
    let Ok(found) = setup::typed::accepted(credentials.clone()).await else { return false };
    let row = [found.app_id, found.domain.to_string()];
    found.domain != credentials.domain
        && core.store.run(move |db| db.execute("INSERT OR REPLACE INTO brands VALUES (?, ?)", row)).await.is_ok()
}

async fn on_known_brand(core: &Core, credentials: Credentials) -> Credentials {
    let (app, select) = ([credentials.app_id.clone()], "SELECT brand FROM brands WHERE app = ?");
    let known = core.store.run(move |db| db.query_row(select, app, |row| row.get::<_, String>(0)).optional()).await;
    match known.ok().flatten().and_then(|brand| brand.parse().ok()) {
        Some(domain) if !matches!(credentials.domain, Domain::Custom(_)) => Credentials { domain, ..credentials },
        _ => credentials,
    }
}

fn same(a: &Credentials, b: &Credentials) -> bool {
    a.app_id == b.app_id && a.domain == b.domain && a.secret.expose_secret() == b.secret.expose_secret()
}

async fn open(core: &Arc<Core>, credentials: Credentials) -> Result<Arc<App>, Link> {
    let lock = hold(core, &credentials.app_id).await?;
    let quota = Quota::load(core, &credentials.app_id).await?;
    let counted = quota.clone();
    let client = Client::new(credentials.clone(), move || counted.count()).map_err(Link::Refused)?;
    let bot = bot(core, &client, &credentials.app_id).await?;
    let owner = owner(core, &client).await;
    // Resolved only so that it is masked from the first answer on.
    core.secrets.resolve(MODEL_KEY).await;
    let app = App::open(core.clone(), Identity { credentials, client, bot, owner, quota, lock }).await?;
    recovery::start(&app);
    Ok(app)
}

/// Lark gives each event to one connection at random, so only one process may connect.
async fn hold(core: &Core, app_id: &str) -> Result<AppLock, Link> {
    loop {
        match AppLock::try_acquire(&core.options.state_dir, app_id) {
            Ok(Ok(lock)) => return Ok(lock),
            Ok(Err(holder)) => core.health.set_link(Link::StandingBy(holder.to_string())),
            Err(cause) => return Err(Link::NoStorage(format!("{}: {cause}", core.options.state_dir.display()))),
        }
        sleep(LOCK_POLL).await;
    }
}

/// Kept on disk, since asking is a metered call. The name can change, so a start asks again after a day.
async fn bot(core: &Core, client: &Client, app_id: &str) -> Result<Bot, Link> {
    let app = app_id.to_owned();
    let stored = core.store.run(move |db| {
        let read = |row: &rusqlite::Row| {
            Ok((Bot { open_id: row.get::<_, String>(0)?.into(), name: row.get(1)? }, row.get::<_, i64>(2)?))
        };
        db.query_row("SELECT open_id, name, checked_ms FROM bots WHERE app = ?", [app], read).optional()
    });
    let bot = match stored.await? {
        Some((bot, checked_ms)) if now_ms() - checked_ms < BOT_FRESH_MS => return Ok(bot),
        Some((old, _)) => match timeout(BOT_REFRESH_WITHIN, client.bot()).await {
            Ok(Ok(bot)) => bot,
            _ => return Ok(old),
        },
        None => until_reachable(core, || client.bot()).await.map_err(Link::Refused)?,
    };
    let row = (app_id.to_owned(), bot.open_id.to_string(), bot.name.clone(), now_ms());
    core.store.run(move |db| db.execute("INSERT OR REPLACE INTO bots VALUES (?, ?, ?, ?)", row)).await?;
    Ok(bot)
}

async fn owner(core: &Core, client: &Client) -> Option<OpenId> {
    if let Some(owner) = &core.settings.get().owner {
        return Some(owner.as_str().into());
    }
    let cause = match until_reachable(core, || client.app()).await {
        Ok(lark::App { owner: Some(owner), .. }) => return Some(owner),
        Ok(_) => "Lark names none".to_owned(),
        // The connection is about to report these itself.
        Err(error) if matches!(error.kind, ErrorKind::Credentials | ErrorKind::WrongDomain) => return None,
        Err(error) => error.to_string(),
    };
    report(&format!(
        "the app's owner is unknown ({cause}), so nobody is served. Set the owner in dsh under Settings > Feishu / Lark, or export DSH_LARK_OWNER with your open id."
    ));
    None
}

async fn until_reachable<T, F>(core: &Core, call: impl Fn() -> F) -> Result<T, lark::Error>
where
    F: Future<Output = Result<T, lark::Error>>,
{
    let mut backoff = Backoff::default();
    loop {
        match call().await {
            Err(error)
                if matches!(
                    error.kind,
                    ErrorKind::Transient | ErrorKind::RateLimited(_) | ErrorKind::QuotaExhausted
                ) =>
            {
                core.health.set_link(Link::Retrying(error.clone()));
                backoff.sit_out(&error).await;
            }
            answer => return answer,
        }
    }
}

impl From<StoreError> for Link {
    fn from(error: StoreError) -> Self {
        Self::NoStorage(error.to_string())
    }
}
