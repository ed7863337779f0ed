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
use tokio::{
    process::{ChildStdin, ChildStdout},
    sync::{oneshot, watch},
};
use tokio_util::codec::{FramedWrite, LinesCodec};

use super::{
    Change, Connection, Event, PermissionAsk, QuestionAsk, Routes, Update,
    lines::{self, DAMAGED, NOISE},
};
use crate::{Category, Failure};

/// Runs until opencode's output ends, or fails when it stops making sense. Dropping this closes opencode's input.
pub async fn serve(
    stdin: ChildStdin,
    stdout: ChildStdout,
    ended: watch::Receiver<Option<Failure>>,
    connected: oneshot::Sender<Connection>,
) -> Result<(), Failure> {
    let fault = Arc::new(OnceLock::new());
    let outgoing = SinkExt::<String>::sink_map_err(FramedWrite::new(stdin, LinesCodec::new()), io::Error::other);
    let incoming = lines::messages(stdout)
        .scan(fault.clone(), |fault, message| ready(message.map_err(|problem| fault.set(problem)).ok().map(Ok)))
        .boxed();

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
                route(&permissions, &session.0, Event::Permission(PermissionAsk::new(request, responder).into()));
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async move |request: schema::CreateElicitationRequest, responder, _| {
                let (session, ask) = QuestionAsk::new(&request, responder);
                route(&questions, &session.0, Event::Question(ask.into()));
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
    fault.get().map_or(Ok(()), |problem| Err(printed(problem)))
}

fn printed(problem: &str) -> Failure {
    Failure::new(Category::Protocol, format!("opencode printed {problem}"))
}

fn route_update(routes: &Routes, notification: schema::SessionNotification) {
    let session = &*notification.session_id.0;
    match (Update::from(notification.update), session.strip_prefix(DAMAGED)) {
        (Update { change: Change::Text(problem), .. }, Some(session)) => {
            route(routes, session, Event::Damaged(printed(&problem)));
        }
        (Update { change: Change::Text(problem), .. }, None) if session == NOISE => {
            for run in routes.lock().values() {
                let _ = run.send(Event::Noise(printed(&problem)));
            }
        }
        (update, _) => route(routes, session, Event::Update(update)),
    }
}

fn route(routes: &Routes, session: &str, event: Event) {
    if let Some(run) = routes.lock().get(session) {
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
