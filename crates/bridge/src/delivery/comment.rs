//! Answers and notices for a comment on a document, which takes plain text, once, and no edits.

use cards::{
    Notice, Text,
    markdown::to_plain,
    text,
    turn::{Outcome, TurnView},
};
use lark::{CommentThread, Error, ErrorKind, fit_comment};

use super::{Backoff, Delivery, reply::Writer, sending::CLOCK_SKEW_MS};
use crate::routing::Address;

impl Delivery {
    /// Waits through any outage. Lark would take a repeat for a new reply, so when `in_doubt` the thread decides.
    pub(super) async fn comment(
        &self,
        thread: &CommentThread,
        text: &str,
        since_ms: i64,
        mut in_doubt: bool,
    ) -> Result<(), Error> {
        let cut = text!(
            "The rest is too long for a comment. It can be read in dsh.",
            "其余内容超出评论长度，可在 dsh 中查看。"
        );
        let (text, mut backoff) = (fit_comment(text, &format!("…\n\n{}", cut.both())), Backoff::default());
        loop {
            let look = || self.client.has_commented(thread, &text, since_ms - CLOCK_SKEW_MS);
            // Where the thread cannot be read, twice is better than never.
            if in_doubt && self.outlast(look).await.unwrap_or(false) {
                return Ok(());
            }
            match self.client.answer_comment(thread, &text).await {
                Err(error) if !self.is_stuck(&mut backoff).await && backoff.sit_out(&error).await => {
                    in_doubt = error.kind == ErrorKind::Transient;
                }
                // There is no simpler form to fall back on.
                Err(error) if error.kind != ErrorKind::Audit => {
                    return Err(Error { kind: ErrorKind::ChatGone, ..error });
                }
                outcome => return outcome,
            }
        }
    }
}

impl Writer {
    /// An answer that the thread will not take, as when it has been solved meanwhile, goes to the asker instead.
    pub(super) async fn answer_comment(&mut self, thread: &CommentThread) {
        let view = self.snapshot();
        // Taking the marks out can join the halves of a secret.
        let answer = self.delivery.secrets.masker().mask(&as_comment(&view)).into_owned();
        if answer.is_empty() {
            return;
        }
        let refusal = loop {
            let text = self.sheets.fallback.audited_text(answer.clone());
            match self.delivery.comment(thread, &text, self.sheets.since_ms, self.inherited).await {
                Ok(()) => return,
                Err(error) if self.sheets.fallback.mend(error.kind) => self.save().await,
                Err(error) => break error,
            }
        };
        let line = text!(
            "The document took no reply to your comment ({refusal}), so the answer is here.",
            "无法在文档中回复你的评论（{refusal}），因此把回答发到这里。"
        );
        let asker = Address::person(&self.head.origin.sender);
        self.delivery.notify(&format!("undelivered:{}", self.head.id), &asker, Notice::from(line).literal(answer));
    }
}

/// Empty when there is nothing to say: `/stop` has its own reply, and a postponed turn is answered later.
fn as_comment(view: &TurnView) -> String {
    let (answer, ending) = (to_plain(&view.answer), view.ending.as_ref());
    let remark = ending.and_then(|ending| match ending.outcome {
        Outcome::Postponed => None,
        Outcome::Stopped => (!answer.is_empty()).then(|| ending.outcome.label()),
        Outcome::Interrupted => {
            Some(text!("This was cut short. Mention me again to carry on.", "回答被中断。再次 @ 我即可继续。"))
        }
        Outcome::Done | Outcome::Failed => ending.explanation.clone(),
    });
    let remarks = remark.iter().chain(&view.notes).map(Text::both);
    std::iter::once(answer).filter(|answer| !answer.is_empty()).chain(remarks).collect::<Vec<_>>().join("\n\n")
}
