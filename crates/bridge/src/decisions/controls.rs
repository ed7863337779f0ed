//! The buttons and forms with which a decision is answered in a chat.

use cards::{ButtonStyle, Field, Form, Notice, Text, clip, text};

use super::{Approval, Matter, Question, Response, decision::Decision};
use crate::{
    buttons::{button, submit},
    routing::Place,
};

const CHOICE_BUTTONS: usize = 6;
/// A larger form would not fit a card, so its questions are answered by typing.
pub const FORM_QUESTIONS: usize = 8;
const FORM_CHOICES: usize = 50;
const LABEL_CHARS: usize = 40;

pub fn verdicts(approval: &Approval) -> impl Iterator<Item = (Text, Response)> {
    let always = approval.rule_scope.as_ref().map(|_| (text!("Always allow", "始终允许"), Response::AlwaysAllow));
    [Some((text!("Allow once", "允许一次"), Response::Allow)), always, Some(rejection())].into_iter().flatten()
}

fn rejection() -> (Text, Response) {
    (text!("Reject", "拒绝"), Response::Reject)
}

pub struct Controls<'a> {
    pub decision: &'a Decision,
    pub place: Option<&'a Place>,
    pub next_answers: bool,
}

impl Controls<'_> {
    /// Also says how to do the same by typing.
    pub fn add_to(&self, card: Notice, obstacle: Option<&Text>) -> (Notice, Text) {
        let number = self.decision.number;
        let write = if self.next_answers {
            text!("send", "直接发送")
        } else {
            text!("reply with", "回复本消息，写上")
        };
        match (&self.decision.matter, obstacle) {
            (Matter::Questions { questions }, _) => {
                let how = match questions.len() {
                    1 => text!("You can also {} your answer.", "也可以{}你的回答。", write),
                    _ => {
                        text!("You can also {} your answers, one on each line.", "也可以{}你的回答，每行一个。", write)
                    }
                };
                (self.for_questions(obstacle.cloned().into_iter().fold(card, Notice::line), questions), how)
            }
            (_, Some(obstacle)) => (
                self.with_verdicts(card.line(obstacle.clone()), [rejection()]),
                text!("Decide in dsh, or type /reject {number}.", "请在 dsh 中处理，或输入 /reject {number}。"),
            ),
            (Matter::Approval(approval), None) => {
                let how = match approval.rule_scope {
                    Some(_) => text!(
                        "Or type /allow {number}, /allow always {number} or /reject {number}.",
                        "也可以输入 /allow {number}、/allow always {number} 或 /reject {number}。"
                    ),
                    None => text!(
                        "Or type /allow {number} or /reject {number}.",
                        "也可以输入 /allow {number} 或 /reject {number}。"
                    ),
                };
                (self.with_verdicts(card, verdicts(approval)), how)
            }
            (Matter::Plan { .. }, None) => {
                let approve = (text!("Approve", "批准"), Response::Allow);
                let card = self.with_verdicts(card, [approve, (text!("Keep planning", "继续规划"), Response::Reject)]);
                let input =
                    Field::Input { name: "typed0".into(), hint: text!("What should change?", "需要改些什么？") };
                let how = text!(
                    "Or type /allow {number} to approve, or {} your feedback.",
                    "也可以输入 /allow {number} 批准，或{}你的意见。",
                    write
                );
                (self.with_form(card, vec![input], text!("Send feedback", "提交意见")), how)
            }
        }
    }

    fn with_verdicts(&self, card: Notice, verdicts: impl IntoIterator<Item = (Text, Response)>) -> Notice {
        card.buttons(verdicts.into_iter().map(|(label, response)| {
            let (action, style) = match response {
                Response::Allow => ("allow", ButtonStyle::Primary),
                Response::AlwaysAllow => ("always", ButtonStyle::Default),
                _ => ("reject", ButtonStyle::Danger),
            };
            button(label, action, self.place, &self.decision.id).styled(style)
        }))
    }

    fn for_questions(&self, mut card: Notice, questions: &[Question]) -> Notice {
        let choices: usize = questions.iter().map(|question| question.choices.len()).sum();
        if questions.len() > FORM_QUESTIONS || choices > FORM_CHOICES {
            return card;
        }
        // Masked first, since a secret that is cut short is no longer recognised.
        let masker = self.decision.core.secrets.masker();
        let label = |label: &str| Text::verbatim(clip(&masker.mask(label), LABEL_CHARS));
        let mut fields = Vec::new();
        for (index, question) in questions.iter().enumerate() {
            let (options, multiple) = (question.choices.iter().map(|choice| label(&choice.label)), question.multiple);
            if questions.len() > 1 {
                let name = question.header.as_ref().unwrap_or(&question.text);
                fields.push(Field::Label(label(&format!("({}/{}) {name}", index + 1, questions.len()))));
            }
            let mut hint = text!("Or write your own answer", "或写下你自己的回答");
            if question.choices.is_empty() {
                hint = text!("Your answer", "你的回答");
            } else if questions.len() == 1 && !multiple && choices <= CHOICE_BUTTONS {
                let argument = |choice: usize| format!("{} {choice}", self.decision.id);
                card = card.buttons((0..).zip(options).map(|(at, it)| button(it, "choose", self.place, &argument(at))));
            } else {
                let hint =
                    if multiple { text!("Choose any", "可多选") } else { text!("Choose one", "请选择一项") };
                fields.push(Field::Select {
                    name: format!("chosen{index}"),
                    hint,
                    options: options.collect(),
                    multiple,
                });
            }
            fields.push(Field::Input { name: format!("typed{index}"), hint });
        }
        self.with_form(card, fields, text!("Send", "提交"))
    }

    fn with_form(&self, card: Notice, fields: Vec<Field>, label: Text) -> Notice {
        card.form(Form { fields, submit: submit(label, "answer", self.place, &self.decision.id) })
    }
}
