//! The only module that knows the Agent Client Protocol and opencode's additions to it.

mod error;
mod lines;
mod permission;
mod question;
mod transport;
mod update;

use std::{collections::HashMap, path::Path, sync::Arc, time::Duration};

use agent_client_protocol::{
    Agent, JsonRpcRequest, is_connection_terminated, is_incoming_transport_closed,
    schema::ProtocolVersion,
    v1::{ConnectionTo, schema},
};
use parking_lot::Mutex;
pub use permission::{PermissionAsk, ToolUse};
pub use question::QuestionAsk;
use tokio::{
    sync::{mpsc, watch},
    time::timeout,
};
pub use transport::serve;
pub use update::{Change, ToolChange, ToolState, Update};

use crate::{Category, Failure, Model, Models, Usage};

/// The oldest release known to have the plugin hooks that guarded runs depend on.
const OLDEST_VERSION: [u32; 2] = [2, 2];
/// For everything but a prompt. A broken MCP server, for one, keeps a session from ever opening.
const CALL_LIMIT: Duration = Duration::from_mins(1);

pub enum Event {
    Update(Update),
    Permission(Box<PermissionAsk>),
    Question(Box<QuestionAsk>),
    /// The process printed something that is no message. Nothing tells which run it concerns, if any.
    Noise(Failure),
    /// A message for this run could not be read.
    Damaged(Failure),
}

/// Why opencode ended its turn.
pub enum Stop {
    Finished,
    /// By a cancel or by a rejection.
    Interrupted,
    Refused,
    OutputLimit,
}

pub struct OpenSession {
    pub id: String,
    pub models: Models,
    pub mode: String,
    pub modes: Vec<String>,
}

type Routes = Arc<Mutex<HashMap<String, mpsc::UnboundedSender<Event>>>>;

/// One session's events. A request for a session that nobody listens to is rejected.
pub struct Events {
    pub receiver: mpsc::UnboundedReceiver<Event>,
    session: String,
    routes: Routes,
}

impl Drop for Events {
    fn drop(&mut self) {
        self.routes.lock().remove(&self.session);
    }
}

#[derive(Clone)]
pub struct Connection {
    agent: ConnectionTo<Agent>,
    routes: Routes,
    /// Set by the process's owner, who alone can tell why it ended.
    ended: watch::Receiver<Option<Failure>>,
}

impl Connection {
    /// Returns opencode's version.
    pub async fn initialize(&self) -> Result<String, Failure> {
        let forms = schema::ElicitationCapabilities::new().form(schema::ElicitationFormCapabilities::new());
        let request = schema::InitializeRequest::new(ProtocolVersion::V1)
            .client_capabilities(schema::ClientCapabilities::new().elicitation(forms));
        let version = self.call(request).await?.agent_info.map(|agent| agent.version).unwrap_or_default();
        let number: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
        // Development builds have no number, or call themselves 0.0.0.
        if number.len() >= 2 && number[..2] != [0, 0] && number[..2] < OLDEST_VERSION[..] {
            let [major, minor] = OLDEST_VERSION;
            let detail = format!("opencode {version} is too old: {major}.{minor} or later is needed.");
            return Err(Failure::new(Category::TooOld, detail));
        }
        Ok(version)
    }

    pub async fn open(&self, directory: &Path) -> Result<OpenSession, Failure> {
        let opened = self.call(schema::NewSessionRequest::new(directory)).await?;
        Ok(OpenSession::new(opened.session_id.to_string(), &opened.config_options.unwrap_or_default()))
    }

    pub async fn resume(&self, session: &str, directory: &Path) -> Result<OpenSession, Failure> {
        let request = schema::ResumeSessionRequest::new(session.to_owned(), directory);
        let resumed = self.call_about(request, Category::SessionGone).await?;
        Ok(OpenSession::new(session.into(), &resumed.config_options.unwrap_or_default()))
    }

    pub async fn set_model(&self, session: &str, model: &str) -> Result<(), Failure> {
        self.set_option(session, "model", model, Category::ModelUnavailable).await
    }

    pub async fn set_mode(&self, session: &str, mode: &str) -> Result<(), Failure> {
        self.set_option(session, "mode", mode, Category::Misconfigured).await
    }

    async fn set_option(&self, session: &str, option: &str, value: &str, unknown: Category) -> Result<(), Failure> {
        let value = schema::SessionConfigValueId::new(value);
        let request = schema::SetSessionConfigOptionRequest::new(session.to_owned(), option.to_owned(), value);
        self.call_about(request, unknown).await.map(drop)
    }

    pub fn listen(&self, session: &str) -> Events {
        let (sender, receiver) = mpsc::unbounded_channel();
        self.routes.lock().insert(session.into(), sender);
        Events { receiver, session: session.into(), routes: self.routes.clone() }
    }

    /// Every event of the turn has been delivered by the time this returns.
    pub async fn prompt(self, session: String, text: String) -> Result<(Stop, Usage), Failure> {
        let request = schema::PromptRequest::new(session, vec![text.into()]);
        let response = self.send(request, Category::Protocol).await?;
        let stop = match response.stop_reason {
            schema::StopReason::Cancelled => Stop::Interrupted,
            schema::StopReason::Refusal => Stop::Refused,
            schema::StopReason::MaxTokens | schema::StopReason::MaxTurnRequests => Stop::OutputLimit,
            _ => Stop::Finished,
        };
        let usage = response.usage.map(|usage| Usage {
            input_tokens: usage.input_tokens.saturating_add(usage.cached_write_tokens.unwrap_or(0)),
            cached_tokens: usage.cached_read_tokens.unwrap_or(0),
            output_tokens: usage.output_tokens.saturating_add(usage.thought_tokens.unwrap_or(0)),
        });
        Ok((stop, usage.unwrap_or_default()))
    }

    pub fn cancel(&self, session: &str) {
        // If the connection is gone, so is the turn.
        let _ = self.agent.send_notification(schema::CancelNotification::new(session.to_owned()));
    }

    /// Copies the history into a new session, and returns its id.
    pub async fn fork(&self, session: &str, directory: &Path) -> Result<String, Failure> {
        Ok(self.call(schema::ForkSessionRequest::new(session.to_owned(), directory)).await?.session_id.to_string())
    }

    pub async fn close(&self, session: &str) -> Result<(), Failure> {
        self.call(schema::CloseSessionRequest::new(session.to_owned())).await.map(drop)
    }

    pub async fn delete(&self, session: &str) -> Result<(), Failure> {
        self.call(schema::DeleteSessionRequest::new(session.to_owned())).await.map(drop)
    }

    async fn call<R: JsonRpcRequest>(&self, request: R) -> Result<R::Response, Failure> {
        self.call_about(request, Category::Protocol).await
    }

    /// `invalid` is what it means when opencode refuses the parameters.
    async fn call_about<R: JsonRpcRequest>(&self, request: R, invalid: Category) -> Result<R::Response, Failure> {
        let silent = format!("opencode did not answer `{}` within {} s.", request.method(), CALL_LIMIT.as_secs());
        let response = timeout(CALL_LIMIT, self.send(request, invalid)).await;
        response.unwrap_or_else(|_| Err(Failure::new(Category::Stalled, silent)))
    }

    async fn send<R: JsonRpcRequest>(&self, request: R, invalid: Category) -> Result<R::Response, Failure> {
        let error = match self.agent.send_request(request).block_task().await {
            Ok(response) => return Ok(response),
            Err(error) => error,
        };
        if is_incoming_transport_closed(&error) || is_connection_terminated(&error) {
            let cause = self.ended.clone().wait_for(Option::is_some).await.ok().and_then(|cause| cause.clone());
            return Err(cause.unwrap_or_else(|| Failure::new(Category::Crashed, "opencode is gone.")));
        }
        Err(error::classify(&error, invalid))
    }
}

impl OpenSession {
    fn new(id: String, options: &[schema::SessionConfigOption]) -> Self {
        let (default, choices) = selection(options, "model");
        let (mode, modes) = selection(options, "mode");
        let available = choices.iter().map(|model| Model { id: model.value.to_string(), name: model.name.clone() });
        Self {
            id,
            models: Models { default, available: available.collect() },
            mode,
            modes: modes.iter().map(|mode| mode.value.to_string()).collect(),
        }
    }
}

/// An option's current value, and the values that it can take.
fn selection<'a>(
    options: &'a [schema::SessionConfigOption],
    id: &str,
) -> (String, &'a [schema::SessionConfigSelectOption]) {
    match options.iter().find(|option| &*option.id.0 == id).map(|option| &option.kind) {
        Some(schema::SessionConfigKind::Select(schema::SessionConfigSelect {
            current_value,
            options: schema::SessionConfigSelectOptions::Ungrouped(values),
            ..
        })) => (current_value.to_string(), values),
        _ => Default::default(),
    }
}
