//! What the page can do, by route. Whoever reaches dsh's own UI has every right.

use std::sync::Arc;

use cards::{Text, text};
use opencode::{Failure, Health, Models};
use serde::Deserialize;
use serde_json::json;
use ts_rs::TS;

use super::{
    Response,
    guard::{MAX_BODY_BYTES, no_such_route},
    topics::{self, Conversations, without_keys},
};
use crate::{
    access::{self, Caller, Role},
    app::App,
    audit::{self, Actor, Entry},
    core::Core,
    decisions,
    delegations::service::{self as delegations, Filter, ModelTest},
    doctor, endings,
    guardian::service as guardian,
    host::agents::ModelChoice,
    sessions,
    settings::{self, Change, Problem, Snapshot},
    setup::{
        self,
        scan::{self, ScanRequest},
        typed::TypedApp,
    },
};

#[derive(Deserialize, TS)]
#[ts(export, rename = "PageCall")]
pub struct Call {
    name: String,
    /// `None` if it was too large.
    body: Option<String>,
}

/// Makes the dispatcher, and the type from which the page knows each route's request and reply.
macro_rules! calls {
    ($core:ident; $($name:ident($argument:tt: $request:ty) -> $reply:ty = $run:expr;)*) => {
        async fn dispatch($core: &Arc<Core>, name: &str, body: &str) -> Result<Response, Refusal> {
            match name {
                $(stringify!($name) => {
                    let $argument: $request = serde_json::from_str(body)?;
                    let reply: $reply = $run;
                    Ok(Response::json(200, &reply))
                })*
                _ => Ok(no_such_route()),
            }
        }

        #[cfg(test)]
        #[derive(TS)]
        #[ts(export)]
        #[expect(dead_code, reason = "only its TypeScript type is used")]
        struct PageCalls { $($name: ($request, $reply)),* }
    };
}

calls! { core;
    begin_scan(request: ScanRequest) -> () = scan::begin(core, request);
    cancel_scan((): ()) -> () = core.setup.scans.cancel();
    use_app(app: TypedApp) -> () = setup::typed::use_app(core, app).await?;
    forget_app((): ()) -> () = setup::forget_app(core).await?;
    reconnect((): ()) -> () = setup::reconnect(core).await?;
    disconnect((): ()) -> () = setup::disconnect(core).await?;
    doctor((): ()) -> doctor::Report = doctor::examine(core).await;
    install_guardian((): ()) -> guardian::Status = guardian::install(core).await?;
    uninstall_guardian((): ()) -> guardian::Status = guardian::uninstall(core).await?;

    change_settings(change: Change) -> Snapshot = without_keys(settings::change(core, change).await?);
    set_variable(variable: Variable) -> () = set_variable(core, variable).await?;
    models((): ()) -> Vec<ModelChoice> = sessions::models::list(core).await?;

    owner_name((): ()) -> Option<String> = owner_name(core).await;
    change_access(change: access::service::Change) -> Text =
        access::service::change(&app(core)?, &Actor::Desk, &change, None).await?;
    audit(before: i64) -> audit::Page = topics::audit_log(core, Some(before)).await?;
    conversations(page: usize) -> Conversations = topics::conversations(core, page).await;
    stop(conversation: String) -> Text = stop(&app(core)?, &conversation)?;
    respond((id, response): (String, decisions::Response)) -> () = core.decisions.respond_at_desk(&id, response)?;

    history(filter: Filter) -> delegations::Page = topics::history(core, filter).await?;
    cancel_run(id: String) -> bool = delegations::cancel(core, &id);
    opencode_health((): ()) -> Result<Health, Failure> = delegations::health(core).await;
    opencode_models((): ()) -> Result<Models, Failure> = delegations::models(core).await;
    test_model(model: String) -> Result<ModelTest, Failure> = delegations::test_model(core, &model).await;
}

struct Refusal(Response);

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self(Response::json(422, &problem))
    }
}

impl From<Text> for Refusal {
    fn from(why: Text) -> Self {
        Problem::from(why).into()
    }
}

impl From<serde_json::Error> for Refusal {
    fn from(cause: serde_json::Error) -> Self {
        Self(Response::refusal(400, text!("The request is malformed: {cause}", "请求格式有误：{cause}")))
    }
}

pub async fn answer(core: Arc<Core>, Call { name, body }: Call) -> Response {
    let Some(body) = body else {
        let limit = MAX_BODY_BYTES / 1024;
        return Response::refusal(413, text!("The request is larger than {limit} KiB.", "请求超过 {limit} KiB。"));
    };
    let response = Box::pin(dispatch(&core, &name, &body)).await.unwrap_or_else(|Refusal(response)| response);
    core.page.note_call();
    response
}

fn app(core: &Core) -> Result<Arc<App>, Text> {
    core.app().ok_or_else(|| core.health.link().describe())
}

/// Not a topic, since asking Lark for a name is a metered call.
async fn owner_name(core: &Core) -> Option<String> {
    let app = core.app()?;
    let owner = app.access.owner()?;
    Some(app.names.of(&owner).await)
}

fn stop(app: &Arc<App>, key: &str) -> Result<Text, Text> {
    let conversation = app.conversations.all(app).into_iter().find(|conversation| conversation.place.key() == key);
    let conversation = conversation.ok_or_else(endings::nothing_running)?;
    audit::record(&app.core, Entry::new(Actor::Desk, "stop").at(&conversation.place));
    conversation.stop(&Caller { id: "".into(), role: Role::Owner }, None)
}

/// One of opencode's variables. The page does not know the others' values, and so cannot send them all.
#[derive(Deserialize, TS)]
#[ts(rename = "OpencodeVariable")]
struct Variable {
    name: String,
    /// `None` removes it.
    value: Option<String>,
}

async fn set_variable(core: &Core, Variable { name, value }: Variable) -> Result<(), Problem> {
    let Snapshot { values, revision, .. } = core.settings.snapshot();
    let mut variables = values.opencode.env.clone();
    variables.remove(&name);
    variables.extend(value.map(|value| (name, value)));
    let values = [("opencode.env".to_owned(), json!(variables))].into_iter().collect();
    settings::change(core, Change { revision: Some(revision), values }).await.map(drop)
}
