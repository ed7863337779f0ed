//! What lives as long as the plugin is loaded, with or without a Lark app.

use std::{path::PathBuf, sync::Arc};

use parking_lot::RwLock;
use tokio::sync::Notify;

use crate::{
    Options, app::App, decisions::Decisions, delegations::Delegations, guardian::Guardianship, health::Health,
    host::Host, limits::Limits, page::Replay, secrets::Secrets, settings::SettingsService, setup::Setup, store::Store,
    tasks::Tasks,
};

pub struct Core {
    pub options: Options,
    pub host: Host,
    pub store: Store,
    pub settings: SettingsService,
    pub secrets: Secrets,
    pub health: Health,
    pub decisions: Decisions,
    pub delegations: Delegations,
    pub limits: Limits,
    pub page: Replay,
    pub setup: Setup,
    pub guardian: Guardianship,
    pub tasks: Tasks,
    /// Asks the connection to start over, with the settings as they are then.
    pub reconnect: Notify,
    app: RwLock<Option<Arc<App>>>,
}

impl Core {
    pub fn new(options: Options, host: Host) -> Arc<Self> {
        Arc::new(Self {
            store: Store::open(options.state_dir.join("lark.db")),
            settings: SettingsService::new(&options),
            secrets: Secrets::new(host.clone(), options.environment.clone()),
            health: Health::new(),
            decisions: Decisions::default(),
            delegations: Delegations::new(&options),
            limits: Limits::default(),
            page: Replay::default(),
            setup: Setup::default(),
            guardian: Guardianship::default(),
            tasks: Tasks::new(),
            reconnect: Notify::new(),
            app: RwLock::default(),
            host,
            options,
        })
    }

    /// The Lark half, while this process holds an app.
    pub fn app(&self) -> Option<Arc<App>> {
        self.app.read().clone()
    }

    pub fn set_app(&self, app: Arc<App>) {
        *self.app.write() = Some(app);
    }

    pub async fn close_app(&self) {
        let app = self.app.write().take();
        if let Some(app) = app {
            app.close().await;
        }
    }

    pub fn expand_home(&self, path: PathBuf) -> PathBuf {
        self.options.expand_home(path)
    }
}
