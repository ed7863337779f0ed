//! Answers opencode's requests: by the policy where it can, and otherwise through a person.

use std::path::PathBuf;

use async_trait::async_trait;
use cards::Text;
use opencode::{Action, Policy, Request, Verdict};

use super::{live::Tracker, policy::Bounds};
use crate::{
    decisions::{self, Approval, Subject},
    limits::{self, Rights, Speakers},
};

pub const ACCESS_WITHDRAWN: &str = "The person who asked for this no longer has access.";

#[derive(Clone)]
pub struct Gate {
    pub tracker: Tracker,
    /// Those behind the turn that delegated, which a background run outlives.
    pub speakers: Speakers,
    pub policy: Policy,
    pub workspace: PathBuf,
    pub directory: PathBuf,
}

enum Step {
    Settled(Verdict),
    Ask(Approval),
}

impl Gate {
    /// Looks at the disk.
    fn consider(&self, request: Request) -> Step {
        let core = &self.tracker.core;
        let reject = |reason: &str| Step::Settled(Verdict::Reject(reason.into()));
        let for_member = match self.speakers.rights(core) {
            Rights::Withdrawn => return reject(ACCESS_WITHDRAWN),
            rights => rights != Rights::Full,
        };
        let guard = limits::workspace(core, &core.delegations.state_directory);
        if matches!(request.action, Action::Edit { .. }) && request.paths.iter().any(|it| it.starts_with(guard.root()))
        {
            return reject("These files keep opencode's runs in check, and no run may change them.");
        }
        let [workspace, directory] = [&self.workspace, &self.directory].map(|root| limits::workspace(core, root));
        match (Bounds { workspace, directory, for_member }).reason_to_ask(&request) {
            None => Step::Settled(Verdict::Allow),
            Some(_) if self.policy == Policy::Reject => reject("The settings reject whatever needs permission."),
            Some(reason) => Step::Ask(approval(request, reason, for_member)),
        }
    }
}

#[async_trait]
impl opencode::Gate for Gate {
    async fn permit(&self, request: Request) -> Verdict {
        let gate = self.clone();
        let approval = match tokio::task::spawn_blocking(move || gate.consider(request)).await {
            Ok(Step::Ask(approval)) => approval,
            Ok(Step::Settled(verdict)) => return verdict,
            Err(_) => return Verdict::Reject("It could not be checked.".into()),
        };
        let _waiting = self.tracker.waiting();
        match decisions::approve(&self.tracker.core, self.tracker.asker.clone(), approval).await {
            decisions::Verdict::Allowed => Verdict::Allow,
            decisions::Verdict::Rejected(reason) => Verdict::Reject(reason),
        }
    }

    async fn answer(&self, questions: Vec<opencode::Question>) -> Option<Vec<Vec<String>>> {
        let _waiting = self.tracker.waiting();
        let questions = questions.into_iter().map(question).collect();
        let answers = decisions::ask(&self.tracker.core, self.tracker.asker.clone(), questions).await.ok()?;
        Some(answers.into_iter().map(|answer| answer.selected.into_iter().chain(answer.typed).collect()).collect())
    }
}

fn approval(Request { tool, action, mut paths }: Request, reason: Text, for_member: bool) -> Approval {
    let subject = match action {
        Action::Edit { diff } if !diff.is_empty() => Subject::Diff { paths, diff },
        Action::Read | Action::Search { .. } | Action::Edit { .. } => Subject::Paths { paths },
        Action::Shell { command } => Subject::Command { command, directory: paths.pop() },
        Action::Web { target: input } | Action::Other { input } => Subject::Other { input },
    };
    // What an admin allowed for good is not thereby allowed to a member.
    let rule_scope = (!for_member).then(|| "opencode".into());
    Approval { tool: format!("opencode {tool}"), subject, reason, rule_scope }
}

fn question(asked: opencode::Question) -> decisions::Question {
    let given = |text: String| Some(text).filter(|text| !text.is_empty());
    let choice =
        |choice: opencode::Choice| decisions::Choice { label: choice.label, description: given(choice.description) };
    decisions::Question {
        header: Some(given(asked.header).map_or_else(|| "opencode".into(), |header| format!("opencode: {header}"))),
        text: asked.text,
        detail: None,
        choices: asked.choices.into_iter().map(choice).collect(),
        multiple: asked.multiple,
    }
}
