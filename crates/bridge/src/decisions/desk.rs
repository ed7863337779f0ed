//! Decisions for the person at dsh's own UI: a prompt in the session, and the list of all that wait.
//!
//! Our own requests use dsh's question prompt. Its approval prompt could show neither a diff nor Always allow, and
//! is refused outside a turn and under the policy `never`.

use std::{future::pending, sync::Arc, time::Duration};

use cards::{Text, text};
use futures_util::{Stream, StreamExt, stream};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{
    Answer, Approval, Asker, Choice, Decisions, Matter, Question, Response, controls,
    decision::{Decision, Ending, no_longer_open},
    subject::visible,
};
use crate::{
    audit::Actor,
    chat_label::ChatLabel,
    host::{Call, host_call},
};

#[derive(Clone, Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(export)]
pub struct WaitingDecision {
    pub id: String,
    pub asker: Asker,
    /// Neither masked nor shortened.
    pub matter: Matter,
    /// An approval's subject by label, with hidden characters spelled out.
    pub parts: Vec<(Text, String)>,
    #[ts(type = "number")]
    pub asked_ms: i64,
    pub in_chat: bool,
    /// The conversation whose work asks. `None` for work in dsh's own UI.
    pub chat: Option<ChatLabel>,
}

impl Decisions {
    /// Of all sessions, the oldest first.
    pub fn waiting(&self) -> Vec<WaitingDecision> {
        let view = |decision: Arc<Decision>| WaitingDecision {
            id: decision.id.clone(),
            asker: decision.asker.clone(),
            matter: decision.matter.clone(),
            parts: match &decision.matter {
                Matter::Approval(approval) => {
                    approval.subject.parts().into_iter().map(|(label, part)| (label, visible(&part))).collect()
                }
                _ => Vec::new(),
            },
            asked_ms: decision.asked_ms,
            in_chat: !decision.postings().is_empty(),
            chat: decision.postings().iter().find_map(|posting| ChatLabel::of(&decision.core, posting.place())),
        };
        self.all().into_iter().map(view).collect()
    }

    /// Yields when a decision has opened or ended since this call, or since it last yielded.
    pub fn changes(&self) -> impl Stream<Item = ()> + Unpin + use<> {
        stream::unfold(self.open.subscribe(), async |mut open| Some((open.changed().await.ok()?, open))).boxed()
    }

    /// Whoever reaches dsh's own UI has every right.
    pub fn respond_at_desk(&self, id: &str, response: Response) -> Result<(), Text> {
        self.find(id).ok_or_else(no_longer_open)?.decide(response, Actor::Desk)
    }
}

#[derive(Serialize, TS)]
#[ts(export)]
struct ShowPrompt {
    id: String,
    session: String,
    /// `None` for a request of dsh's own, whose prompt the shim holds.
    questions: Option<Vec<Question>>,
}

impl Call for ShowPrompt {
    const NAME: &'static str = "decisions.show";
    const DEADLINE: Duration = Duration::MAX;
    type Reply = PromptOutcome;
}

#[derive(Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase")]
#[ts(export)]
enum PromptOutcome {
    Responded {
        response: Response,
    },
    Dismissed,
    /// There is no prompt, but a web server that can show the list.
    Listed,
    Unavailable,
}

#[derive(Serialize, TS)]
#[ts(export)]
struct ClosePrompt {
    id: String,
}
host_call!(ClosePrompt, "decisions.close" -> ());

/// Returns once it is clear that no answer will come from the desk.
pub(super) async fn offer(decision: &Decision, is_dshs_own: bool) {
    let questions = (!is_dshs_own).then(|| match &decision.matter {
        Matter::Approval(approval) => vec![as_question(approval)],
        other => other.questions().unwrap_or_default().to_vec(),
    });
    let prompt = ShowPrompt { id: decision.id.clone(), session: decision.asker.root.clone(), questions };
    match decision.core.host.call(prompt).await {
        Ok(PromptOutcome::Responded { response }) => {
            // Its prompt is gone, so an answer that does not fit must not leave the request waiting.
            if decision.decide(as_meant(&decision.matter, response), Actor::Desk).is_err() {
                decision.end(Ending::Dismissed);
            }
        }
        Ok(PromptOutcome::Dismissed) => drop(decision.end(Ending::Dismissed)),
        Ok(PromptOutcome::Listed) => pending().await,
        Ok(PromptOutcome::Unavailable) | Err(_) => {}
    }
}

pub(super) fn withdraw(decision: &Decision) {
    let (host, id) = (decision.core.host.clone(), decision.id.clone());
    decision.core.tasks.spawn("close prompt", async move { drop(host.call(ClosePrompt { id }).await) });
}

/// We are not told the language of dsh's UI, so the prompt has both.
fn as_question(approval: &Approval) -> Question {
    let fenced = |(label, part): (Text, String)| {
        let fence = cards::markdown::fence_for(&part);
        format!("{} · {}\n\n{fence}\n{}\n{fence}", label.en, label.zh, visible(&part))
    };
    let choice = |(label, _): (Text, _)| Choice { label: label.en, description: Some(label.zh) };
    let tool = &approval.tool;
    let Text { en, zh } = text!("Allow {tool}?", "是否允许 {tool}？");
    Question {
        header: Some(format!("{en} · {zh}")),
        text: approval.reason.both(),
        detail: Some(approval.subject.parts().into_iter().map(fenced).collect::<Vec<_>>().join("\n\n")),
        choices: controls::verdicts(approval).map(choice).collect(),
        multiple: false,
    }
}

/// Reads the answer to [`as_question`].
fn as_meant(matter: &Matter, response: Response) -> Response {
    let (Matter::Approval(approval), Response::Answers { answers }) = (matter, &response) else { return response };
    match &answers[..] {
        [Answer { typed: Some(text), .. }] => Response::Feedback { text: text.clone() },
        [Answer { selected, .. }] => controls::verdicts(approval)
            .find_map(|(label, verdict)| (selected[..] == [label.en]).then_some(verdict))
            .unwrap_or(Response::Reject),
        _ => Response::Reject,
    }
}
