//! The guardian's life: silent while a plugin holds the claim, and on duty while none does.
//! All that it must not lose is on disk, so it may be killed at any point.

use std::{convert::Infallible, io, time::Duration};

use parking_lot::Mutex;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::{Lock, claim::Run, launch::Launch, restart::Starts, safe_mode::SafeMode};
use crate::{Options, cli, connection, core::Core, doctor::dotenv, health::report, logging, settings, tasks::Tasks};

/// A plugin that is being reloaded, or a second dsh, takes the claim well within this.
const GRACE: Duration = Duration::from_secs(2);
const WIND_UP_WITHIN: Duration = Duration::from_secs(4);
/// Whoever asks whether a guardian runs holds its lock for an instant.
const PROBE: Duration = Duration::from_millis(500);

/// One spell of standing in.
pub struct Duty {
    pub launch: Launch,
    pub since: Instant,
    pub crash: Option<Run>,
    pub starts: Starts,
    pub safe_mode: Mutex<Option<SafeMode>>,
    /// dsh is back.
    pub relieved: CancellationToken,
    /// Work that has a last word to say when dsh is back.
    pub tasks: Tasks,
}

pub async fn run(options: &Options, profile: Option<&str>) -> io::Result<Infallible> {
    let state_dir = &options.state_dir;
    let Ok(watch) = timeout(PROBE, Lock::Watch.acquire(state_dir)).await else {
        let holder = Lock::Watch.holder(state_dir).unwrap_or_default();
        return Err(io::Error::other(format!("a guardian is already running: {holder}")));
    };
    let _watch = watch?;
    loop {
        report("the guardian is watching");
        loop {
            Lock::Claim.until(state_dir, false).await;
            if timeout(GRACE, Lock::Claim.until(state_dir, true)).await.is_err() {
                break;
            }
        }
        let _duty = Lock::Duty.acquire(state_dir).await?;
        stand_in(options, Launch::find(options, profile)).await;
    }
}

/// Settings and credentials are read afresh, since dsh may have changed them.
async fn stand_in(own: &Options, launch: Launch) {
    let options = Options { environment: launch.environment(&own.environment).into(), ..own.clone() };
    let host = cli::without_dsh(&options);
    let core = Core::new(options, host);
    // dsh loads these files, so its errors and a task's answer may quote their secrets.
    let loaded = [&*launch.directory, own.dsh_home()].map(dotenv::variables).concat();
    core.secrets.learn_variables(loaded.iter().map(|(name, value)| (&**name, &**value)));
    let duty = core.guardian.duty.get_or_init(|| Duty {
        launch,
        since: Instant::now(),
        crash: Run::crashed(&own.state_dir),
        starts: Starts::default(),
        safe_mode: Mutex::default(),
        relieved: CancellationToken::new(),
        tasks: Tasks::new(),
    });
    logging::start(&core);
    report("dsh is not running, so the guardian takes over");
    settings::start(&core);
    core.tasks.spawn("connection", connection::maintain(core.clone()));

    Lock::Claim.until(&own.state_dir, true).await;
    core.tasks.close().await;
    duty.relieved.cancel();
    let _ = timeout(WIND_UP_WITHIN, duty.tasks.drained()).await;
    duty.tasks.close().await;
    core.close_app().await;
    core.store.close().await;
    report("dsh is back, so the guardian hands over");
    logging::stop();
}
