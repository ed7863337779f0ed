//! Settles opencode's requests by the run's access level and its gate.

use std::{path::PathBuf, sync::Arc};

use super::project;
use crate::{
    Access, Gate, Request, Verdict,
    acp::{PermissionAsk, QuestionAsk, ToolUse},
    client::blocking,
    failure::shorten,
};

/// Both kinds of request resolve to what opencode must be told if it did not get its way.
pub struct Arbiter {
    pub access: Access,
    pub gate: Arc<dyn Gate>,
    pub directory: PathBuf,
    pub home: Option<PathBuf>,
}

impl Arbiter {
    pub async fn permission(self: Arc<Self>, ask: PermissionAsk) -> Option<String> {
        let mut call = String::new();
        let verdict = ask.settle(|tool_use| {
            call = shorten(format!("{} {}", tool_use.tool, tool_use.subject).trim_end(), 200);
            self.decide(tool_use)
        });
        match verdict.await? {
            Verdict::Allow => None,
            Verdict::Reject(reason) => Some(format!("The call `{call}` was rejected and did not run. {reason}")),
        }
    }

    pub async fn question(self: Arc<Self>, ask: QuestionAsk) -> Option<String> {
        let unanswered = ask.put_to(&*self.gate).await;
        unanswered.then(|| "Nobody answered your question. Make a reasonable assumption, and state it.".into())
    }

    async fn decide(self: Arc<Self>, ToolUse { tool, action, paths, .. }: ToolUse) -> Verdict {
        match self.access {
            Access::Free => return Verdict::Allow,
            Access::ReadOnly if !action.only_reads() => return Verdict::Reject("You may only read.".into()),
            Access::ReadOnly | Access::Guarded => {}
        }
        let gate = self.gate.clone();
        match blocking(move || Ok(project::resolve(&paths, &self.directory, self.home.as_deref()))).await {
            Ok(Some(paths)) => gate.permit(Request { tool, action, paths }).await,
            _ => Verdict::Reject("It is not clear where its path leads.".into()),
        }
    }
}
