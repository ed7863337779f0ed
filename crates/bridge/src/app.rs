//! The services of one Lark app, side by side.

use std::{sync::Arc, time::Duration};

use lark::{AppLock, Bot, Client, Credentials, OpenId};
use parking_lot::Mutex;

use crate::{
    access::{self, Access},
    changes::Changes,
    commands::SessionLists,
    conversation::{self, Conversation, Conversations},
    core::Core,
    decisions,
    delivery::Delivery,
    files::{self, Files},
    handoff::Allowance,
    inbox::Inbox,
    intake::Intake,
    names::Names,
    quota::Quota,
    routing::{Place, Routing},
    sessions::{self, Sessions},
    store::StoreError,
    tasks::Tasks,
    worktrees::Worktrees,
};

/// dsh allows its plugins five seconds to shut down.
const LAST_WORDS: Duration = Duration::from_secs(2);

pub struct Identity {
    pub credentials: Credentials,
    pub client: Client,
    pub bot: Bot,
    pub owner: Option<OpenId>,
    pub quota: Arc<Quota>,
    pub lock: AppLock,
}

pub struct App {
    pub core: Arc<Core>,
    pub credentials: Credentials,
    pub client: Client,
    pub bot: Bot,
    pub access: Access,
    pub names: Names,
    pub files: Files,
    pub inbox: Inbox,
    pub intake: Intake,
    pub routing: Routing,
    pub sessions: Sessions,
    pub session_lists: SessionLists,
    pub conversations: Conversations,
    pub delivery: Delivery,
    pub changes: Arc<Changes>,
    pub worktrees: Worktrees,
    pub quota: Arc<Quota>,
    pub notify_allowance: Allowance,
    pub tasks: Tasks,
    lock: Mutex<Option<AppLock>>,
}

impl App {
    pub async fn open(core: Arc<Core>, identity: Identity) -> Result<Arc<Self>, StoreError> {
        let Identity { credentials, client, bot, owner, quota, lock } = identity;
        let id: Arc<str> = credentials.app_id.as_str().into();
        let delivery = Delivery::new(core.clone(), client.clone(), quota.clone(), id.clone());
        let app = Arc::new(Self {
            access: Access::load(&core, id.clone(), owner).await?,
            names: Names::new(client.clone()),
            files: Files::load(core.store.clone(), id.clone()).await?,
            inbox: Inbox::new(core.store.clone(), id.clone()),
            intake: Intake::default(),
            routing: Routing::new(client.clone()),
            sessions: Sessions::load(core.clone(), id.clone()).await?,
            session_lists: SessionLists::default(),
            conversations: Conversations::default(),
            changes: Changes::load(core.clone(), id.clone(), delivery.clone()).await?,
            worktrees: Worktrees::load(core.clone(), id).await?,
            delivery,
            notify_allowance: Allowance::default(),
            tasks: Tasks::new(),
            lock: Mutex::new(Some(lock)),
            core,
            credentials,
            client,
            bot,
            quota,
        });
        app.tasks.spawn("release idle conversations", conversation::release_idle(app.clone()));
        app.tasks.spawn("survey sessions", sessions::survey(app.clone()));
        access::start(&app);
        files::start(&app);
        decisions::recover(&app);
        Ok(app)
    }

    pub fn conversation(self: &Arc<Self>, place: &Place) -> Conversation {
        self.conversations.get(self, place)
    }

    /// Ends every open card first. What has not arrived by the deadline is on disk for the next start.
    pub async fn close(self: &Arc<Self>) {
        self.tasks.close().await;
        for conversation in self.conversations.all(self) {
            conversation.suspend();
        }
        decisions::suspend(self);
        self.delivery.close(LAST_WORDS).await;
        self.changes.close().await;
        self.lock.lock().take();
    }
}
