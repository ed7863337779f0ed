//! What a decision looks like in a chat, while it waits and afterwards.

use cards::{Notice, Pages, Text, Tone, clip, secrets::Masker, text};
use lark::OpenId;

use super::{
    Answer, Approval, Matter, Question, Response,
    controls::{Controls, FORM_QUESTIONS},
    decision::{Decision, Ending},
    subject::visible,
    typed::has_numbered_choices,
};
use crate::{audit::Actor, routing::Place};

/// Of a card's 30 KB. The rest is for buttons and the outcome, or for the form of a question.
const PAGE_BYTES: usize = 20_000;
const QUESTION_PAGE_BYTES: usize = 10_000;
const MOST_PAGES: usize = 25;
const ANSWER_CHARS: usize = 200;
/// What a shell would act on, were it hidden inside something that looks like a secret.
const SHELL_SYNTAX: &[char] = &['$', '`', ';', '|', '&', '(', '\'', '"', '<', '>'];

pub struct Card {
    title: Text,
    is_plan: bool,
    earlier: Vec<Notice>,
    last: Notice,
    /// Why the chat cannot show all of it, and so may not allow it.
    pub obstacle: Option<Text>,
}

impl Card {
    pub fn new(decision: &Decision, masker: &Masker, source: Option<Text>) -> Self {
        let mut pages =
            Pages::new(if decision.matter.questions().is_some() { QUESTION_PAGE_BYTES } else { PAGE_BYTES });
        if let Some(source) = source {
            pages.line(source);
        }
        let mut obstacle = None;
        let title = match &decision.matter {
            Matter::Approval(approval) => {
                obstacle = describe(&mut pages, approval, masker);
                let tool = clip(&approval.tool, 80);
                text!("Allow {tool}?", "是否允许 {tool}？")
            }
            Matter::Questions { questions } => {
                (1..).zip(questions).for_each(|(number, it)| pose(&mut pages, it, number, questions.len(), masker));
                text!("Question", "提问")
            }
            Matter::Plan { plan } => {
                pages.markdown(&masker.mask(plan));
                text!("Plan review", "计划审阅")
            }
        };
        let (mut earlier, mut last) = pages.finish();
        if earlier.len() >= MOST_PAGES {
            last = earlier.drain(..).next().unwrap_or_default();
            obstacle = Some(text!(
                "This is only the beginning: the request is too long for the chat, at over {MOST_PAGES} messages.",
                "以上只是开头：该请求超过 {MOST_PAGES} 条消息，无法在聊天中完整显示。"
            ));
        }
        Self { title, is_plan: matches!(decision.matter, Matter::Plan { .. }), earlier, last, obstacle }
    }

    /// `place` is `None` for an admin's copy.
    pub fn pages(
        &self,
        decision: &Decision,
        place: Option<&Place>,
        mentions: &[OpenId],
        next_answers: bool,
    ) -> Vec<Notice> {
        let last = mentions.iter().fold(self.last.clone(), |last, person| last.mention(person));
        let (last, mut how) = Controls { decision, place, next_answers }.add_to(last, self.obstacle.as_ref());
        if place.is_some_and(|place| !place.direct) {
            how = text!("{} Mention me when you type.", "{}输入时请 @ 我。", how);
        }
        let tone = if decision.matter.questions().is_some() { Tone::Info } else { Tone::Warning };
        let pages = self.earlier.iter().cloned().chain([last.aside(how)]);
        (1..).zip(pages).map(|(number, page)| page.title(tone, self.title_of(number))).collect()
    }

    /// The last page, once the decision has ended. `name` is that of the person who decided.
    pub fn closed(&self, ending: &Ending, name: Option<&str>) -> Notice {
        let tone = match ending {
            Ending::Decided(Response::Reject | Response::Feedback { .. }, _) if self.is_plan => Tone::Muted,
            Ending::Decided(Response::Reject | Response::Feedback { .. }, _) => Tone::Error,
            Ending::Decided(..) => Tone::Success,
            _ => Tone::Muted,
        };
        let card =
            self.last.clone().title(tone, self.title_of(self.earlier.len() + 1)).line(self.outcome(ending, name));
        match ending {
            Ending::Decided(Response::Feedback { text }, _) => card.literal(clip(text, ANSWER_CHARS)),
            Ending::Decided(Response::Answers { answers }, _) => {
                card.literal(answers.iter().take(FORM_QUESTIONS).map(in_short).collect::<Vec<_>>().join("\n"))
            }
            _ => card,
        }
    }

    pub fn taken_back(&self) -> Notice {
        let moved = text!("No longer asked on this card.", "此卡片不再接受回答。");
        Notice::titled(Tone::Muted, self.title_of(self.earlier.len() + 1)).aside(moved)
    }

    pub fn receipt(&self, ending: &Ending, name: Option<&str>) -> Notice {
        Notice::default().aside(self.outcome(ending, name))
    }

    pub fn outcome(&self, ending: &Ending, name: Option<&str>) -> Text {
        match ending {
            Ending::Decided(response, Actor::Desk) => text!("{} in dsh.", "{}（在 dsh 中）。", self.verb(response)),
            Ending::Decided(response, _) => match name {
                Some(name) => text!("{} by {name}.", "{}（{name}）。", self.verb(response)),
                None => text!("{}.", "{}。", self.verb(response)),
            },
            Ending::Dismissed => text!("Dismissed in dsh.", "已在 dsh 中关闭。"),
            Ending::Expired => text!("Expired: the work that asked has ended.", "已失效：发起请求的任务已结束。"),
            Ending::Unanswerable(why) if self.is_plan => text!("Not approved. {}", "未批准。{}", why),
            Ending::Unanswerable(why) => text!("Rejected. {}", "已拒绝。{}", why),
        }
    }

    fn verb(&self, response: &Response) -> Text {
        match response {
            Response::Allow if self.is_plan => text!("Approved", "已批准"),
            Response::Allow => text!("Allowed", "已允许"),
            Response::AlwaysAllow => text!("Allowed for this session", "本会话内已始终允许"),
            Response::Reject if self.is_plan => text!("Sent back for more planning", "已退回，继续规划"),
            Response::Reject => text!("Rejected", "已拒绝"),
            Response::Feedback { .. } => text!("Sent back with feedback", "已退回并附上意见"),
            Response::Answers { .. } => text!("Answered", "已回答"),
        }
    }

    fn title_of(&self, page: usize) -> Text {
        match self.earlier.len() + 1 {
            1 => self.title.clone(),
            pages => text!("{} ({page}/{pages})", "{}（{page}/{pages}）", self.title),
        }
    }
}

/// Returns why it could not be shown as it is, if so.
fn describe(pages: &mut Pages, approval: &Approval, masker: &Masker) -> Option<Text> {
    pages.line(approval.reason.map(|reason| masker.mask(reason).into_owned()));
    let mut hides_syntax = false;
    for (label, part) in approval.subject.parts() {
        let shown = masker.mask(&part);
        hides_syntax |= shown.matches(SHELL_SYNTAX).count() != part.matches(SHELL_SYNTAX).count();
        pages.line(label);
        pages.literal(&visible(&shown));
    }
    hides_syntax.then(|| {
        text!(
            "What is masked here as a secret could also run a command, so it cannot be allowed in the chat.",
            "被当作密钥遮盖的内容也可能执行命令，因此不能在聊天中批准。"
        )
    })
}

fn pose(pages: &mut Pages, question: &Question, number: usize, of: usize, masker: &Masker) {
    let line = |text: &str| Text::verbatim(masker.mask(text));
    let header = question.header.as_ref().map(|header| format!("{header} · ")).unwrap_or_default();
    let count = if of > 1 { format!("({number}/{of}) ") } else { String::new() };
    pages.line(line(&format!("{count}{header}{}", question.text)));
    if let Some(detail) = &question.detail {
        pages.markdown(&masker.mask(detail));
    }
    let numbered = has_numbered_choices(question);
    let choices = (1..).zip(&question.choices).map(|(number, choice)| {
        let mark = if numbered { format!("{number}.") } else { "•".into() };
        let description = choice.description.as_ref().filter(|it| !it.is_empty()).map(|it| format!(" — {it}"));
        format!("{mark} {}{}", choice.label, description.unwrap_or_default())
    });
    if !question.choices.is_empty() {
        pages.line(line(&choices.collect::<Vec<_>>().join("\n")));
    }
}

fn in_short(answer: &Answer) -> String {
    let parts: Vec<_> = answer.selected.iter().chain(&answer.typed).map(String::as_str).collect();
    if parts.is_empty() { "—".into() } else { clip(&parts.join(", "), ANSWER_CHARS) }
}
