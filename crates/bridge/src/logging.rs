//! The log: a JSON object to a line, masked, in a few files of bounded size. It needs no thread.
//!
//! Only this project's own events get in, because libraries log what they send and receive.

use std::{
    fmt, fs,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{Arc, Once},
    time::SystemTime,
};

use parking_lot::{Mutex, RwLock};
use serde_json::{Map, Value};
use tracing::{Event, Metadata, Subscriber, field::Field, level_filters::LevelFilter, subscriber::Interest};
use tracing_subscriber::{Layer, layer::Context, prelude::*};

use crate::{core::Core, health::report, secrets::Secrets};

const FILE_BYTES: u64 = 2 << 20;
const LONGEST_VALUE: usize = 2000;
const OUR_CRATES: [&str; 5] = ["bridge", "cards", "lark", "opencode", "workspace"];

/// The subscriber outlives a reload of the plugin, so each load puts its own log here.
static LOG: RwLock<Option<Arc<Log>>> = RwLock::new(None);

struct Log {
    files: Mutex<[PathBuf; 3]>,
    level: LevelFilter,
    secrets: Secrets,
}

/// The newest first.
pub fn files(state_dir: &Path) -> [PathBuf; 3] {
    ["lark.log", "lark.1.log", "lark.2.log"].map(|name| state_dir.join("logs").join(name))
}

pub fn start(core: &Core) {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let _ = tracing_subscriber::registry().with(ToFile).try_init();
        let print = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            // A panic's own words may quote a message.
            tracing::error!(at = panic.location().map(tracing::field::display), "panic");
            tracing::debug!(cause = panic.payload_as_str(), "panic");
            print(panic);
        }));
    });
    let level = core.options.environment.get("DSH_LARK_LOG").map_or(Ok(LevelFilter::INFO), str::parse);
    *LOG.write() = Some(Arc::new(Log {
        files: Mutex::new(files(&core.options.state_dir)),
        level: level.clone().unwrap_or(LevelFilter::INFO),
        secrets: core.secrets.clone(),
    }));
    tracing::info!(version = env!("CARGO_PKG_VERSION"), pid = std::process::id(), "loaded");
    if level.is_err() {
        report("DSH_LARK_LOG is ignored. Choose off, error, warn, info or debug.");
    }
}

/// Also lets go of the host, which would keep Node alive.
pub fn stop() {
    tracing::info!(pid = std::process::id(), "unloaded");
    LOG.write().take();
}

struct ToFile;

impl<S: Subscriber> Layer<S> for ToFile {
    fn register_callsite(&self, site: &'static Metadata<'static>) -> Interest {
        let ours = site.target().split("::").next().is_some_and(|name| OUR_CRATES.contains(&name));
        if ours && site.is_event() { Interest::sometimes() } else { Interest::never() }
    }

    fn enabled(&self, site: &Metadata<'_>, _: Context<'_, S>) -> bool {
        LOG.read().as_ref().is_some_and(|log| *site.level() <= log.level)
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let Some(log) = LOG.read().clone() else { return };
        let (masker, mut line) = (log.secrets.masker(), Map::new());
        line.insert("time".into(), humantime::format_rfc3339_millis(SystemTime::now()).to_string().into());
        line.insert("level".into(), event.metadata().level().as_str().to_lowercase().into());
        line.insert("source".into(), event.metadata().target().into());
        event.record(&mut Fields(|name, value: &str| {
            line.entry(name).or_insert_with(|| cards::clip(&masker.mask(value), LONGEST_VALUE).into());
        }));
        // There is nowhere left to tell of a log that cannot be written.
        let _ = append(&log.files.lock()[..], &format!("{}\n", Value::Object(line)));
    }
}

struct Fields<F>(F);

impl<F: FnMut(&'static str, &str)> tracing::field::Visit for Fields<F> {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.0(field.name(), value);
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.0(field.name(), &format!("{value:?}"));
    }
}

/// Opens the file for each line, so that another process may share, rotate or delete it.
fn append(files: &[PathBuf], line: &str) -> io::Result<()> {
    match fs::metadata(&files[0]) {
        Ok(newest) if newest.len() + line.len() as u64 > FILE_BYTES => {
            let _ = fs::rename(&files[1], &files[2]);
            fs::rename(&files[0], &files[1])?;
        }
        Ok(_) => {}
        Err(_) => drop(files[0].parent().map(fs::create_dir_all)),
    }
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.append(true).create(true).open(&files[0])?.write_all(line.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Options, cli::without_dsh};

    #[tokio::test]
    async fn a_panic_is_logged_by_its_place_and_without_its_words() {
        let home = tempfile::tempdir().unwrap();
        let options = serde_json::json!({ "stateDir": home.path().join("lark"), "homeDir": "", "environment": {} });
        let options: Options = serde_json::from_value(options).unwrap();
        let core = Core::new(options.clone(), without_dsh(&options));
        start(&core);
        core.tasks.spawn("doomed", async { panic!("someone's private words") });
        core.tasks.drained().await;
        stop();
        let log = fs::read_to_string(&files(&options.state_dir)[0]).unwrap();
        assert!(log.contains("logging.rs:") && log.contains("doomed") && !log.contains("private words"), "{log}");
    }

    #[test]
    fn the_log_keeps_its_newest_lines_in_three_bounded_files() {
        let dir = tempfile::tempdir().unwrap();
        let files = files(dir.path());
        for digit in "0123456789".chars() {
            append(&files, &digit.to_string().repeat(1 << 20)).unwrap();
        }
        let ends = files.map(|file| fs::read(file).unwrap()).map(|bytes| (bytes.len(), bytes[0], bytes[1 << 20]));
        assert_eq!(ends, [(2 << 20, b'8', b'9'), (2 << 20, b'6', b'7'), (2 << 20, b'4', b'5')]);
        assert_eq!(fs::read_dir(dir.path().join("logs")).unwrap().count(), 3);
    }
}
