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
use tokio::{
    process::{ChildStdin, ChildStdout},
    sync::{oneshot, watch},
};
use tokio_util::codec::{FramedRead, FramedWrite, LinesCodec, LinesCodecError};

use super::{Connection, Event, PermissionAsk, QuestionAsk, Routes, Update};
use crate::{Category, Failure, failure::shorten};

/// An edit's request carries the whole file twice, and an image that was read comes as Base64.
const MAX_LINE_MIB: usize = 32;

/// Runs until opencode's output ends, or fails when it stops making sense. Dropping this closes opencode's input.
pub async fn serve(
    stdin: ChildStdin,
    stdout: ChildStdout,
    ended: watch::Receiver<Option<Failure>>,
    connected: oneshot::Sender<Connection>,
) -> Result<(), Failure> {
    let fault = Arc::new(OnceLock::new());
    let outgoing = SinkExt::<String>::sink_map_err(FramedWrite::new(stdin, LinesCodec::new()), io::Error::other);
    let routes = Routes::default();
    let mut reader = Reader { routes: routes.clone(), has_spoken: false };
    let incoming = FramedRead::new(stdout, LinesCodec::new_with_max_length(MAX_LINE_MIB << 20))
        .filter_map(move |line| ready(reader.message(line).transpose()))
        .scan(fault.clone(), |fault, message| ready(message.map_err(|failure| fault.set(failure)).ok().map(Ok)));

    let (updates, permissions, questions) = (routes.clone(), routes.clone(), routes.clone());
    let result = Client
        .v1()
        .on_receive_notification(
            async move |notification: schema::SessionNotification, _| {
                route(&updates, &notification.session_id, Event::Update(Update::from(notification.update)));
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

struct Reader {
    routes: Routes,
    has_spoken: bool,
}

impl Reader {
    /// Skips a stray line, such as a plugin's log. It fails on what may be the remains of a message, since somebody
    /// would wait for that for ever, and on a program that starts with something else than ACP.
    fn message(&mut self, line: Result<String, LinesCodecError>) -> Result<Option<String>, Failure> {
        let printed = |problem: String| Failure::new(Category::Protocol, format!("opencode printed {problem}"));
        let line = line.map_err(|error| match error {
            LinesCodecError::MaxLineLengthExceeded => printed(format!("a line of more than {MAX_LINE_MIB} MiB.")),
            LinesCodecError::Io(error) => printed(format!("something unreadable: {error}")),
        })?;
        let is_rpc = line.contains(r#""jsonrpc""#);
        if is_rpc && line.trim_start().starts_with('{') && serde_json::from_str::<IgnoredAny>(&line).is_ok() {
            self.has_spoken = true;
            return Ok(Some(line));
        }
        if line.trim().is_empty() {
            return Ok(None);
        }
        let failure = printed(format!("something that is not an ACP message: {}", shorten(&line, 200)));
        if is_rpc || !self.has_spoken {
            return Err(failure);
        }
        for run in self.routes.lock().values() {
            let _ = run.send(Event::Noise(failure.clone()));
        }
        Ok(None)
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
