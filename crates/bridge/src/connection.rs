//! Holds the Lark app and its long connection for as long as the plugin is loaded.

use std::{sync::Arc, time::Duration};

use cards::{Text, text};
use lark::{AppLock, Bot, Client, Credentials, Domain, ErrorKind, LinkState, LinkTiming, OpenId};
use rusqlite::OptionalExtension;
use secrecy::ExposeSecret;

use crate::{
    app::{App, Identity},
    core::Core,
    delivery::Backoff,
    health::{Link, report},
    intake,
    quota::Quota,
    recovery,
    secrets::{APP_SECRET, MODEL_KEY},
    store::StoreError,
};

const LOCK_POLL: Duration = Duration::from_millis(250);

pub async fn maintain(core: Arc<Core>) {
    loop {
        let served = async {
            let Err(trouble) = serve(&core).await;
            core.health.set_link(trouble);
            std::future::pending::<()>().await;
        };
        tokio::select! {
            () = served => {}
            () = core.reconnect.notified() => {}
        }
    }
}

/// Returns only for trouble that trying again cannot mend.
async fn serve(core: &Arc<Core>) -> Result<std::convert::Infallible, Link> {
    let credentials = credentials(core).await;
    // Turns carry on through a reconnect to the same app.
    let running = core.app().filter(|app| credentials.as_ref().is_ok_and(|new| same(new, &app.credentials)));
    let app = if let Some(app) = running {
        app
    } else {
        core.close_app().await;
        open(core, credentials.map_err(Link::NotConfigured)?).await?
    };
    let on_state = |state| {
        core.health.set_link(match state {
            LinkState::Connecting => Link::Connecting,
            LinkState::Connected => Link::Connected { bot: app.bot.name.clone() },
            LinkState::Retrying(error) => Link::Retrying(error),
            LinkState::Stopped(error) => Link::Refused(error),
        });
    };
    tokio::select! {
        () = app.client.listen(|event| intake::receive(&app, event), on_state, LinkTiming::default()) => {}
        () = app.client.keep_token_fresh() => {}
    }
    Err(core.health.link())
}

async fn credentials(core: &Core) -> Result<Credentials, Text> {
    let settings = core.settings.get();
    let (Some(app_id), Some(secret)) = (settings.app_id.clone(), core.secrets.resolve(APP_SECRET).await) else {
        return Err(text!(
            "no Lark app is set up. Export DSH_LARK_APP_ID and DSH_LARK_APP_SECRET, then restart dsh.",
            "尚未配置飞书应用。请导出 DSH_LARK_APP_ID 和 DSH_LARK_APP_SECRET，然后重启 dsh。"
        ));
    };
    let domain = settings.domain.as_deref().map_or(Ok(Domain::Feishu), str::parse);
    let domain = domain.map_err(|cause| text!("DSH_LARK_DOMAIN is wrong: {cause}", "DSH_LARK_DOMAIN 有误：{cause}"))?;
    Ok(Credentials { app_id, secret, domain })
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
    core.set_app(app.clone());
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
        tokio::time::sleep(LOCK_POLL).await;
    }
}

/// Kept on disk, since asking is a metered call.
async fn bot(core: &Core, client: &Client, app_id: &str) -> Result<Bot, Link> {
    let app = app_id.to_owned();
    let stored = core.store.run(move |db| {
        let bot = |row: &rusqlite::Row| Ok(Bot { open_id: row.get::<_, String>(0)?.into(), name: row.get(1)? });
        db.query_row("SELECT open_id, name FROM bots WHERE app = ?", [app], bot).optional()
    });
    if let Some(bot) = stored.await? {
        return Ok(bot);
    }
    let bot = until_reachable(core, || client.bot()).await.map_err(Link::Refused)?;
    let row = [app_id.to_owned(), bot.open_id.to_string(), bot.name.clone()];
    core.store.run(move |db| db.execute("INSERT OR REPLACE INTO bots VALUES (?, ?, ?)", row)).await?;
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
        "the app's owner is unknown ({cause}), so nobody is served. Export DSH_LARK_OWNER with your open id."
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
