//! Carries messages over the process's pipes, and hands each to the run that it belongs to.

use std::{
    future::ready,
    io,
    sync::{Arc, OnceLock},
};

use agent_client_protocol::{
    Agent, Client, JsonRpcResponse, Lines, on_receive_notification, on_receive_request,
    v1::{ConnectionTo, Responder, schema},
};
use futures_util::{SinkExt, StreamExt};
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::{
    process::{ChildStdin, ChildStdout},
    sync::{oneshot, watch},
};
use tokio_util::codec::{FramedRead, FramedWrite, LinesCodec, LinesCodecError};

use super::{Change, Connection, Event, PermissionAsk, QuestionAsk, Routes, Update};
use crate::{Category, Failure, failure::shorten};

/// An edit's request carries the whole file twice, and an image that was read comes as Base64.
const MAX_LINE_MIB: usize = 32;
/// In place of a session's id.
const NOISE: &str = "noise";

/// Runs until opencode's output ends, or fails when it stops making sense. Dropping this closes opencode's input.
pub async fn serve(
    stdin: ChildStdin,
    stdout: ChildStdout,
    ended: watch::Receiver<Option<Failure>>,
    connected: oneshot::Sender<Connection>,
) -> Result<(), Failure> {
    let fault = Arc::new(OnceLock::new());
    let outgoing = SinkExt::<String>::sink_map_err(FramedWrite::new(stdin, LinesCodec::new()), io::Error::other);
    let incoming = FramedRead::new(stdout, LinesCodec::new_with_max_length(MAX_LINE_MIB << 20))
        .filter(|line| ready(!line.as_ref().is_ok_and(|line| line.trim().is_empty())))
        .enumerate()
        .map(|(number, line)| message(line, number == 0))
        .scan(fault.clone(), |fault, message| ready(message.map_err(|failure| fault.set(failure)).ok().map(Ok)));

    let routes = Routes::default();
    let (updates, permissions, questions) = (routes.clone(), routes.clone(), routes.clone());
    let result = Client
        .v1()
        .on_receive_notification(
            async move |notification: schema::SessionNotification, _| {
                route_update(&updates, notification);
                Ok(())
            },
            on_receive_notification!(),
        )
        .on_receive_request(
            async move |request: schema::RequestPermissionRequest, responder, _| {
                let session = request.session_id.clone();
                route(&permissions, &session, Event::Permission(PermissionAsk::new(request, responder).into()));
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async move |request: schema::CreateElicitationRequest, responder, _| {
                let (session, ask) = QuestionAsk::new(&request, responder);
                route(&questions, &session, Event::Question(ask.into()));
                Ok(())
            },
            on_receive_request!(),
        )
        .connect_with(Lines::new(outgoing, incoming), async move |agent: ConnectionTo<Agent>| {
            let _ = connected.send(Connection { agent: agent.clone(), routes, ended });
            agent.incoming_closed().await;
            Ok(())
        })
        .await;
    if let Err(error) = result {
        tracing::debug!(%error, "the connection to opencode broke");
    }
    fault.get().cloned().map_or(Ok(()), Err)
}

/// A stray line, such as a plugin's log, becomes a notification for [`NOISE`], so that it keeps its place among the
/// updates. What may be the remains of a message is fatal, since somebody would wait for that for ever. So is a first
/// line that is not ACP.
fn message(line: Result<String, LinesCodecError>, is_first: bool) -> Result<String, Failure> {
    let line = line.map_err(|error| match error {
        LinesCodecError::MaxLineLengthExceeded => printed(&format!("a line of more than {MAX_LINE_MIB} MiB.")),
        LinesCodecError::Io(error) => printed(&format!("something unreadable: {error}")),
    })?;
    let is_rpc = line.contains(r#""jsonrpc""#);
    if is_rpc && line.trim_start().starts_with('{') && serde_json::from_str::<IgnoredAny>(&line).is_ok() {
        return Ok(line);
    }
    let problem = format!("something that is not an ACP message: {}", shorten(&line, 200));
    if is_rpc || is_first {
        return Err(printed(&problem));
    }
    let update = json!({ "sessionUpdate": "agent_message_chunk", "content": { "type": "text", "text": problem } });
    let params = json!({ "sessionId": NOISE, "update": update });
    Ok(json!({ "jsonrpc": "2.0", "method": "session/update", "params": params }).to_string())
}

fn printed(problem: &str) -> Failure {
    Failure::new(Category::Protocol, format!("opencode printed {problem}"))
}

fn route_update(routes: &Routes, notification: schema::SessionNotification) {
    match Update::from(notification.update) {
        Update { change: Change::Text(problem), .. } if &*notification.session_id.0 == NOISE => {
            for run in routes.lock().values() {
                let _ = run.send(Event::Noise(printed(&problem)));
            }
        }
        update => route(routes, &notification.session_id, Event::Update(update)),
    }
}

fn route(routes: &Routes, session: &schema::SessionId, event: Event) {
    if let Some(run) = routes.lock().get(&*session.0) {
        let _ = run.send(event);
    }
}

/// The response to one of opencode's requests. It is sent on drop, so no request is ever left hanging.
pub struct Reply<R: JsonRpcResponse> {
    responder: Option<Responder<R>>,
    pub response: R,
}

impl<R: JsonRpcResponse> Reply<R> {
    pub fn new(responder: Responder<R>, unanswered: R) -> Self {
        Self { responder: Some(responder), response: unanswered }
    }

    /// Drops `work` if opencode withdraws the request first.
    pub async fn unless_withdrawn<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        let withdrawal = self.responder.as_ref()?.cancellation();
        tokio::select! {
            biased;
            () = withdrawal.cancelled() => None,
            result = work => Some(result),
        }
    }
}

impl<R: JsonRpcResponse> Drop for Reply<R> {
    fn drop(&mut self) {
        if let Some(responder) = self.responder.take() {
            let _ = responder.respond(self.response.clone());
        }
    }
}
