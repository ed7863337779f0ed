//! Prompts an open session until there is an answer, and then puts the session in order.

use std::{mem, sync::Arc, time::Duration};

use futures_util::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesUnordered};
use tokio::time::sleep;

use super::{Afterwards, asks::Arbiter, transcript::Transcript};
use crate::{
    Category, Ending, Failure, Outcome, Progress, Session, Usage,
    acp::{Connection, Event, Events, Stop},
    process,
};

const MAX_REJECTIONS: usize = 10;
/// How long a run may be silent after its process has printed garbage.
const SILENCE_AFTER_NOISE: Duration = Duration::from_secs(15);
const CARRY_ON: &str = "Do not try that again or work around it. Carry on with the task as far as you can without \
                        it, and say in your final answer what was left undone.";

pub struct Conversation {
    connection: Connection,
    events: Events,
    arbiter: Arc<Arbiter>,
    /// As it was before this run.
    session: Session,
    model: String,
    transcript: Transcript,
    /// The prompt that opencode is working on.
    turn: Option<BoxFuture<'static, Result<(Stop, Usage), Failure>>>,
    /// Those that opencode has not been told about yet.
    rejections: Vec<String>,
    rejection_count: usize,
}

impl Conversation {
    pub fn new(connection: Connection, session: Session, model: String, arbiter: Arbiter) -> Self {
        Self {
            events: connection.listen(&session.id),
            connection,
            arbiter: Arc::new(arbiter),
            session,
            model,
            transcript: Transcript::default(),
            turn: None,
            rejections: Vec::new(),
            rejection_count: 0,
        }
    }

    /// Dropping this future drops the gate's open calls, and leaves the turn for [`Self::wind_up`] to cancel.
    pub async fn hold(
        &mut self,
        mut prompt: String,
        stall_limit: Duration,
        report: &mut (impl FnMut(Progress) + Send),
    ) -> Result<(), Failure> {
        loop {
            let (category, detail) = match self.take_turn(prompt, stall_limit, report).await? {
                // A rejection ends opencode's turn without a word to its model.
                Stop::Interrupted if !self.rejections.is_empty() => {
                    prompt = format!("{}\n{CARRY_ON}", mem::take(&mut self.rejections).join("\n"));
                    continue;
                }
                Stop::Finished if self.transcript.has_answer() => return Ok(()),
                Stop::Finished => (Category::EmptyAnswer, "opencode ended without an answer."),
                Stop::Interrupted => (Category::Crashed, "opencode broke off its turn."),
                Stop::Refused => (Category::Refused, "opencode's model refused to answer."),
                Stop::OutputLimit => (Category::OutputLimit, "opencode's model reached its limit."),
            };
            return Err(Failure::new(category, detail));
        }
    }

    async fn take_turn(
        &mut self,
        prompt: String,
        stall_limit: Duration,
        report: &mut (impl FnMut(Progress) + Send),
    ) -> Result<Stop, Failure> {
        self.transcript.begin_turn();
        let turn = self.turn.insert(self.connection.clone().prompt(self.session.id.clone(), prompt).boxed());
        let mut asks = FuturesUnordered::new();
        let mut noise = None;
        let result = loop {
            report(Progress {
                activity: self.transcript.activity.clone(),
                tool_calls: self.transcript.tool_calls,
                session_id: Some(self.session.id.clone()),
                model: Some(self.model.clone()),
            });
            let may_stall = asks.is_empty() && !self.transcript.is_running_a_tool();
            let patience = if noise.is_some() { stall_limit.min(SILENCE_AFTER_NOISE) } else { stall_limit };
            // In this order, so that the end of the turn is seen after everything that led to it.
            tokio::select! {
                biased;
                Some(rejection) = asks.next() => {
                    self.rejection_count += usize::from(Option::is_some(&rejection));
                    self.rejections.extend(rejection);
                    if self.rejection_count > MAX_REJECTIONS {
                        let last = self.rejections.pop().unwrap_or_default();
                        let detail = format!("opencode was turned down more than {MAX_REJECTIONS} times. {last}");
                        return Err(Failure::new(Category::Rejected, detail));
                    }
                }
                Some(event) = self.events.receiver.recv() => match event {
                    Event::Update(update) => {
                        noise = None;
                        self.transcript.apply(update)?;
                    }
                    Event::Noise(failure) => noise = Some(failure),
                    Event::Damaged(failure) => return Err(failure),
                    Event::Permission(ask) => asks.push(self.arbiter.clone().permission(*ask).boxed()),
                    Event::Question(ask) => asks.push(self.arbiter.clone().question(*ask).boxed()),
                },
                result = &mut *turn => break result,
                () = sleep(patience + self.transcript.retry_wait), if may_stall => {
                    let detail = format!("opencode was silent for {} s.", stall_limit.as_secs());
                    return Err(noise.unwrap_or_else(|| Failure::new(Category::Stalled, detail)));
                }
            }
        };
        self.end_turn(result)
    }

    fn end_turn(&mut self, result: Result<(Stop, Usage), Failure>) -> Result<Stop, Failure> {
        self.turn = None;
        // Updates can arrive between the last look at the queue and the result.
        while let Ok(event) = self.events.receiver.try_recv() {
            match event {
                Event::Update(update) => self.transcript.apply(update)?,
                Event::Damaged(failure) => return Err(failure),
                _ => {}
            }
        }
        let (stop, usage) = result?;
        self.transcript.usage.add(usage);
        Ok(stop)
    }

    /// Stops the session's work, and returns the session that a follow-up would continue.
    pub async fn wind_up(&mut self, afterwards: Afterwards) -> Result<Option<Session>, Failure> {
        if let Some(turn) = &mut self.turn {
            self.connection.cancel(&self.session.id);
            let result = loop {
                tokio::select! {
                    biased;
                    result = &mut *turn => break result,
                    Some(event) = self.events.receiver.recv() => if let Event::Update(update) = event {
                        let _ = self.transcript.apply(update);
                    },
                }
            };
            // The run's ending is already decided; only the usage is of interest.
            let _ = self.end_turn(result);
        }
        self.events.receiver.close();
        let (connection, id) = (&self.connection, &self.session.id);
        if afterwards == Afterwards::Delete {
            connection.delete(id).await?;
            return Ok(None);
        }
        if !self.transcript.used_background {
            connection.close(id).await?;
            return Ok(Some(self.session_now()));
        }
        // Background work wakes the model when it ends, with nobody watching, and only deleting the session prevents
        // that. A copy keeps the history.
        let copy = connection.fork(id, &self.arbiter.directory).await;
        connection.delete(id).await?;
        let copy = copy?;
        connection.close(&copy).await?;
        Ok(Some(Session { id: copy, spent: 0.0 }))
    }

    pub async fn end_commands(&mut self) {
        if self.transcript.ran_commands {
            let mut sessions = vec![self.session.id.as_str()];
            sessions.extend(self.transcript.child_sessions.iter().map(String::as_str));
            process::end_commands(sessions).await;
        }
    }

    fn session_now(&self) -> Session {
        let spent = self.transcript.session_cost.unwrap_or(self.session.spent);
        Session { id: self.session.id.clone(), spent }
    }

    pub fn outcome(&self, ending: Ending) -> Outcome {
        Outcome {
            ending,
            text: self.transcript.last_words().into(),
            session: Some(self.session_now()),
            model: Some(self.model.clone()),
            tool_calls: self.transcript.tool_calls,
            usage: self.transcript.usage,
            cost: self.transcript.session_cost.map(|total| (total - self.session.spent).max(0.0)),
        }
    }
}
