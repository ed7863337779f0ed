//! What each conversation is doing.

use std::{cmp::Reverse, collections::HashMap, sync::Arc};

use super::{Entry, Record};
use crate::{
    app::App,
    conversation::Overview,
    host::sessions::{InspectWork, SessionWork},
};

const JOB_CHARS: usize = 60;
const JOBS_NAMED: usize = 10;

pub struct Activity {
    pub record: Record,
    pub session: Option<Entry>,
    /// `None` for a conversation that has been quiet for a while.
    pub overview: Option<Overview>,
    pub jobs: Vec<String>,
}

impl Activity {
    pub fn is_working(&self) -> bool {
        !self.jobs.is_empty() || self.overview.as_ref().is_some_and(|overview| overview.busy)
    }
}

/// Every conversation, the latest first. The caller decides who may see which.
pub async fn conversations(app: &Arc<App>) -> Vec<Activity> {
    let mut records: Vec<Record> = app.sessions.index.read().records.values().cloned().collect();
    records.sort_by_key(|record| Reverse(record.active_ms));
    let mut overviews: HashMap<_, _> =
        app.conversations.all(app).into_iter().map(|it| (it.place.clone(), it.overview())).collect();
    // A conversation with background jobs is never released, so the others need not be asked about.
    let sessions: Vec<String> = overviews.keys().filter_map(|place| app.sessions.session_at(place)).collect();
    let mut work: HashMap<_, _> = sessions.clone().into_iter().zip(inspect(app, sessions).await).collect();
    let describe = |record: Record| {
        let id = record.session.as_ref().map(|session| &session.id);
        Activity {
            session: id.and_then(|id| app.sessions.catalog.get(id)),
            overview: overviews.remove(&record.origin.place),
            jobs: id.and_then(|id| work.remove(id)).unwrap_or_default().jobs,
            record,
        }
    };
    records.into_iter().map(describe).collect()
}

pub(super) async fn work_in(app: &App, session: Option<String>) -> SessionWork {
    let Some(session) = session else { return SessionWork::default() };
    inspect(app, vec![session]).await.pop().unwrap_or_default()
}

async fn inspect(app: &App, sessions: Vec<String>) -> Vec<SessionWork> {
    let mut work = app.core.host.call(InspectWork { sessions: sessions.clone() }).await.unwrap_or_default();
    let masker = app.core.secrets.masker();
    for (session, SessionWork { jobs, .. }) in sessions.iter().zip(&mut work) {
        // From dsh 0.2.1 on, a delegation is not among the jobs.
        if jobs.is_empty() {
            jobs.resize(app.core.delegations.in_background(session).len(), "opencode".into());
        }
        let unnamed = (jobs.len() > JOBS_NAMED).then(|| format!("+{}", jobs.len() - JOBS_NAMED));
        *jobs =
            jobs.iter().take(JOBS_NAMED).map(|job| cards::clip(&masker.mask(job), JOB_CHARS)).chain(unnamed).collect();
    }
    work
}
