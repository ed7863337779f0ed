//! Diagnostic logging, switched on by `DSH_LARK_LOG`.

use crate::settings::Environment;

/// Safe to call again when the plugin is reloaded: the first subscriber stays.
pub fn start(environment: &Environment) {
    if let Some(level) = environment.get("DSH_LARK_LOG").and_then(|level| level.parse::<tracing::Level>().ok()) {
        let _ = tracing_subscriber::fmt().with_max_level(level).with_writer(std::io::stderr).try_init();
    }
}
