//! The tool `lark_send_file`.

use std::{path::PathBuf, sync::Arc};

use cards::text;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{outgoing::Source, send_bytes};
use crate::{
    access::Role,
    audit::{self, Actor, Entry},
    core::Core,
    decisions::{self, Approval, Asker, Subject, Verdict},
    host::questions::{Question, typed},
    limits::{self, Rights},
};

const NO_CHAT: &str =
    "This session has no Feishu or Lark chat to send to. Give the file's path in your answer instead.";

pub const QUESTIONS: &[Question] =
    &[Question { name: "files.send", answer: |core, request| typed(request, |request| send(core, request)) }];

#[derive(Deserialize, TS)]
#[ts(export)]
struct SendFile {
    asker: Asker,
    path: PathBuf,
}

/// A sentence for the model, either way.
#[derive(Serialize, TS)]
#[ts(export)]
struct SendFileOutcome {
    sent: bool,
    message: String,
}

async fn send(core: Arc<Core>, request: SendFile) -> SendFileOutcome {
    let place = core.app().and_then(|app| app.sessions.place_of(&request.asker.root));
    let entry = Entry::new(Actor::Plugin, "send file").about(request.path.to_string_lossy()).at(place.as_ref());
    let outcome = try_send(&core, request).await;
    audit::record(&core, entry.refused(outcome.is_err()));
    SendFileOutcome { sent: outcome.is_ok(), message: outcome.unwrap_or_else(|why| why) }
}

async fn try_send(core: &Arc<Core>, SendFile { asker, path }: SendFile) -> Result<String, String> {
    let app = core.app().ok_or(NO_CHAT)?;
    let place = app.sessions.place_of(&asker.root).filter(|place| !place.is_comment()).ok_or(NO_CHAT)?;
    let turn = app.conversation(&place).overview().turn.map(|turn| turn.origin);
    let origin = turn.or_else(|| Some(app.sessions.record(&place)?.origin)).ok_or(NO_CHAT)?;
    let is_admins_own_chat = match limits::rights(core, &asker.session).await {
        // A turn that is typed at the desk has full rights in a member's session too.
        Rights::Full => place.direct && app.access.role(&origin.sender, &place) >= Role::Admin,
        Rights::Member(_) => false,
        Rights::Withdrawn => return Err("The person who asked no longer has access.".into()),
    };
    let failed = |why: cards::Text| format!("The file was not sent: {}", why.en);
    let (root, dsh_home) = (app.sessions.workspace(&place), core.options.dsh_home().into());
    // Read first, so that the file cannot be changed while the admin decides.
    let file = Source { root, dsh_home, secrets_too: is_admins_own_chat }.read(path).await.map_err(failed)?;
    if !is_admins_own_chat {
        let reason = if place.direct {
            text!("A member will get the file.", "一位成员将收到这个文件。")
        } else {
            text!("Everyone in this group will get the file.", "群里的所有人都会收到这个文件。")
        };
        let approval = Approval {
            tool: "lark_send_file".into(),
            subject: Subject::Paths { paths: vec![file.real] },
            reason,
            rule_scope: Some("send to the chat".into()),
        };
        if let Verdict::Rejected(why) = decisions::approve(core, asker, approval).await {
            return Err(why);
        }
    }
    let id = uuid::Uuid::new_v4().to_string();
    send_bytes(&app, &id, &origin.beside(), &file.name, file.bytes).await.map_err(failed)?;
    Ok(format!("Sent {} to the chat.", file.name))
}
