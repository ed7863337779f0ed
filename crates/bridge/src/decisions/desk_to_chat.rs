//! Decisions that were asked at the desk, and reach a chat later.

use std::{convert::Infallible, future::pending, sync::Arc};

use super::{audience::Audience, chat::post, decision::Decision};
use crate::{app::App, delivery::AFTER_THE_TOAST, handoff};

/// Asks the owner, once the decision has waited long enough with no chat to show it.
pub(super) async fn watch(decision: &Decision) -> Infallible {
    while decision.postings().is_empty() {
        handoff::until_due(&decision.core).await;
        if let Some(app) = decision.core.app().filter(|_| decision.postings().is_empty())
            && let Some(owner) = app.access.owner()
        {
            post(&app, decision, Audience::watcher(owner)).await;
        }
    }
    pending().await
}

/// Moves what waits in a session to the conversation that has just joined it.
pub fn show_waiting(app: &Arc<App>, session: &str) {
    let (app, tasks, session) = (app.clone(), app.tasks.clone(), session.to_owned());
    let waiting = app.core.decisions.all().into_iter().filter(move |decision| decision.asker.root == session);
    tasks.spawn("show waiting decisions", async move {
        // The card that is taken back may be the one whose button joined.
        tokio::time::sleep(AFTER_THE_TOAST).await;
        for decision in waiting {
            let Some(audience) = Audience::of(&app, &decision.asker) else { continue };
            decision.take_back(|posting| posting.place() != audience.place());
            if decision.postings().is_empty() {
                post(&app, &decision, audience).await;
            }
        }
    });
}
