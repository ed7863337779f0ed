//! The check before each tool call of a turn that someone in the chat is behind, and after each of its searches.

use std::{path::PathBuf, sync::Arc};

use cards::{Text, text};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::task::spawn_blocking;
use ts_rs::TS;
use workspace::paths::Workspace;

use super::{
    Rights, Ruling, Speaker, Use,
    ledger::{self, Work},
    rule,
    tools::Effect,
    workspace,
};
use crate::{
    audit::{self, Entry},
    core::Core,
    decisions::{self, Approval, Asker, Subject, Verdict},
};

#[derive(Deserialize, TS)]
#[ts(export, rename = "GatedCall")]
pub struct Call {
    asker: Asker,
    /// Empty for a session that has none, where nothing is inside the workspace.
    cwd: PathBuf,
    tool: String,
    /// JSON text, which only a member's call has to be readable in.
    arguments: String,
}

#[derive(Serialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
#[ts(export, rename = "GateAnswer")]
pub enum Admission {
    Allow,
    /// With a sentence for the model.
    Deny {
        reason: String,
    },
    /// Someone behind the turn has lost access, so all of it ends.
    Stop,
}

pub async fn admit(core: Arc<Core>, call: Call) -> Admission {
    let speakers = super::speakers(&core, &call.asker.session).await;
    let arguments = serde_json::from_str(&call.arguments).unwrap_or_default();
    let effect = Effect::of(&call.asker.session, &call.tool, &arguments);
    let (tools, may_leave_work) = (Work::Tools(call.asker.session.clone()), matches!(effect.as_use(), Use::Other));
    if let Rights::Member(member) = speakers.rights(&core)
        && let Verdict::Rejected(reason) = judge(&core, &member, call, effect, arguments).await
    {
        return Admission::Deny { reason };
    }
    // Asked after the approval, which may have taken long.
    if speakers.rights(&core) == Rights::Withdrawn {
        return Admission::Stop;
    }
    if may_leave_work && !speakers.is_empty() {
        ledger::with(&core, move |ledger| ledger.add(&tools, &speakers)).await;
    }
    Admission::Allow
}

async fn judge(core: &Arc<Core>, member: &Speaker, call: Call, effect: Effect, arguments: Value) -> Verdict {
    let is_free = match &effect {
        Effect::Contained => true,
        Effect::Controls(work) => {
            ledger::with(core, |ledger| ledger.get(work).is_some_and(|its| its.includes(&member.person))).await
        }
        _ => false,
    };
    if is_free {
        return Verdict::Allowed;
    }
    let (on_disk, Call { asker, cwd, tool, .. }) = (core.clone(), call);
    let (session, escalation) = (asker.session.clone(), escalation_key(&asker, &tool, &arguments));
    let approval = match spawn_blocking(move || approval(&workspace(&on_disk, &cwd), tool, &effect, &arguments)).await {
        Ok(Some(approval)) => approval,
        Ok(None) => return Verdict::Allowed,
        Err(cause) => return Verdict::Rejected(format!("This call could not be checked: {cause}")),
    };
    let entry = Entry::new(&member.person, "use tool").about(&approval.tool).at(&member.place);
    let verdict = decisions::approve(core, asker, approval).await;
    audit::record(core, entry.refused(verdict != Verdict::Allowed));
    if let Some(key) = escalation.filter(|_| verdict == Verdict::Allowed) {
        ledger::with(core, |ledger| ledger.escalations(&session).map(|allowed| allowed.push(key))).await;
    }
    verdict
}

fn escalation_key(asker: &Asker, tool: &str, arguments: &Value) -> Option<String> {
    arguments["sandbox_permissions"].is_string().then(|| json!([asker.call, tool, arguments]).to_string())
}

/// Whether an admin has allowed this very call its wider sandbox at the gate, so that dsh need not ask again.
pub async fn take_allowed_escalation(core: &Core, asker: &Asker, tool: &str, arguments: &Value) -> bool {
    let Some(key) = escalation_key(asker, tool, arguments) else { return false };
    ledger::with(core, |ledger| ledger.escalations(&asker.session)?.extract_if(.., |it| *it == key).next())
        .await
        .is_some()
}

/// What an admin must be asked, if anything.
fn approval(workspace: &Workspace, tool: String, effect: &Effect, arguments: &Value) -> Option<Approval> {
    let escalation = arguments["sandbox_permissions"].as_str().map(|mode| cards::clip(mode, 40));
    let mut reason = match (&escalation, rule(workspace, effect.as_use())) {
        (Some(mode), ruling) => {
            let wider = decisions::escalation_reason(mode, arguments["justification"].as_str().unwrap_or_default());
            if let Ruling::AskAdmin(reason) = ruling { Text::join([reason, wider], "\n") } else { wider }
        }
        (None, Ruling::AskAdmin(reason)) => reason,
        (None, Ruling::GoAhead) => return None,
    };
    if arguments["run_in_background"] == true {
        reason = Text::join([reason, text!("It would run in the background.", "它将在后台运行。")], " ");
    }
    let mut subject = match effect {
        Effect::Search(root) => Subject::Paths { paths: vec![root.clone()] },
        _ => Subject::of_call(&tool, arguments, workspace.root()),
    };
    // The admin sees where a link leads, and a rule holds for that file alone.
    if let Subject::Paths { paths } | Subject::Diff { paths, .. } = &mut subject {
        for path in paths {
            *path = workspace.locate(path).map_or_else(|_| path.clone(), |found| found.real);
        }
    }
    // Any other tool may be a shell, which asks every time.
    let scope = (!matches!(effect, Effect::Other | Effect::Controls(_))).then_some("member");
    Some(Approval { tool, subject, reason, rule_scope: scope.filter(|_| escalation.is_none()).map(str::to_owned) })
}

#[derive(Deserialize, TS)]
#[ts(export, rename = "SearchFinds")]
pub struct Finds {
    session: String,
    cwd: PathBuf,
    /// Where the search started.
    root: PathBuf,
    paths: Vec<PathBuf>,
}

/// Those of a search's files that its turn must not learn of. `None` if they could not be checked.
pub async fn withheld(core: Arc<Core>, Finds { session, cwd, root, mut paths }: Finds) -> Option<Vec<PathBuf>> {
    if super::rights(&core, &session).await == Rights::Full {
        return Some(Vec::new());
    }
    let checking = spawn_blocking(move || {
        let mut scope = workspace(&core, &cwd);
        // An admin allowed this start, but not the secrets below it.
        if rule(&scope, Use::Search(std::slice::from_ref(&root))) != Ruling::GoAhead {
            scope = workspace(&core, &cwd.join(root));
        }
        paths.retain(|path| rule(&scope, Use::Read(&[cwd.join(path)])) != Ruling::GoAhead);
        paths
    });
    checking.await.ok()
}
