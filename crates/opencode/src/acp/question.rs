//! opencode's `question` tool, which arrives as a form: `q0` with its choices, `q0_custom` for a typed answer, `q1`…

use agent_client_protocol::v1::{
    Responder,
    schema::{CreateElicitationRequest, CreateElicitationResponse, ElicitationAction, SessionId},
};
use serde_json::{Map, Value, json};

use super::transport::Reply;
use crate::{Choice, Gate, Question};

pub struct QuestionAsk {
    questions: Vec<Question>,
    reply: Reply<CreateElicitationResponse>,
}

impl QuestionAsk {
    pub(super) fn new(
        request: &CreateElicitationRequest,
        responder: Responder<CreateElicitationResponse>,
    ) -> (SessionId, Self) {
        let form = json!(request);
        let fields = &form["requestedSchema"]["properties"];
        let questions = (0..usize::MAX).map_while(|index| fields.get(format!("q{index}"))).map(question).collect();
        let reply = Reply::new(responder, CreateElicitationResponse::new(ElicitationAction::Cancel));
        (SessionId::new(text(&form["sessionId"])), Self { questions, reply })
    }

    /// Returns whether the questions went unanswered, which ends opencode's turn.
    pub async fn put_to(mut self, gate: &dyn Gate) -> bool {
        if self.questions.is_empty() {
            return true;
        }
        let Some(answers) = self.reply.unless_withdrawn(gate.answer(self.questions.clone())).await else {
            return false;
        };
        let accepted = answers.map(|answers| json!({ "action": "accept", "content": fill(&self.questions, answers) }));
        let Some(response) = accepted.and_then(|form| serde_json::from_value(form).ok()) else { return true };
        self.reply.response = response;
        false
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

fn question(field: &Value) -> Question {
    let multiple = field["type"] == "array";
    let choices = if multiple { &field["items"]["anyOf"] } else { &field["oneOf"] };
    let choice = |option: &Value| Choice { label: text(&option["const"]), description: text(&option["description"]) };
    Question {
        header: text(&field["title"]),
        text: text(&field["description"]),
        choices: choices.as_array().into_iter().flatten().map(choice).collect(),
        multiple,
    }
}

fn fill(questions: &[Question], answers: Vec<Vec<String>>) -> Map<String, Value> {
    let mut form = Map::new();
    for (index, (question, answer)) in questions.iter().zip(answers).enumerate() {
        let (chosen, typed): (Vec<_>, Vec<_>) =
            answer.into_iter().partition(|label| question.choices.iter().any(|choice| choice.label == *label));
        if let Some(first) = chosen.first() {
            form.insert(format!("q{index}"), if question.multiple { json!(chosen) } else { json!(first) });
        }
        if !typed.is_empty() {
            form.insert(format!("q{index}_custom"), typed.join("\n").into());
        }
    }
    form
}
