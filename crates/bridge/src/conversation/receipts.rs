//! Telling people what became of a message that could not run at once.

use std::sync::Arc;

use cards::{Notice, Text, text};

use super::{Conversation, Request, State};
use crate::{buttons::button, endings};

const QUEUE_LIMIT: usize = 50;

pub(super) enum Fate {
    Started,
    Joined,
    Discarded,
    Recalled,
    NoAccess,
    Refused(Text),
}

impl Fate {
    pub fn describe(&self) -> Text {
        match self {
            Self::Started => text!("No longer queued: its turn has come.", "排队结束，已开始处理。"),
            Self::Joined => text!("Added to the running turn.", "已加入当前这一轮。"),
            Self::Discarded => text!("Discarded.", "已丢弃。"),
            Self::Recalled => endings::recalled(),
            Self::NoAccess => text!("Not run: its sender no longer has access.", "未执行：发送者已没有使用权限。"),
            Self::Refused(why) => why.clone(),
        }
    }
}

fn receipt_id(request: &Request) -> String {
    format!("receipt:{}", request.message.id)
}

impl Conversation {
    pub(super) fn enqueue(&self, state: &mut State, request: Request) {
        if state.waiting.len() >= QUEUE_LIMIT {
            let full = text!(
                "Not run: {QUEUE_LIMIT} messages are already waiting here. Send it again when they are done.",
                "未执行：此处已有 {QUEUE_LIMIT} 条消息在排队。请等它们处理完后重新发送。"
            );
            return self.drop_request(&request, &Fate::Refused(full));
        }
        let position = state.waiting.len() + 1;
        let offer = |label, action| button(label, action, &self.place, &request.message.id);
        let receipt = Notice::from(text!("Queued, number {position} in line.", "已排队，当前第 {position} 位。"))
            .buttons([
                offer(text!("Add to this turn", "加入当前轮"), "join"),
                offer(text!("Discard", "丢弃"), "discard"),
            ]);
        // In a comment it would have no buttons, and stay for good.
        if self.place.is_comment() {
            self.app.delivery.acknowledge(&request.message.id);
        } else {
            self.app.delivery.notify(&receipt_id(&request), &request.origin.reply(), receipt);
        }
        state.waiting.push_back(Arc::new(request));
    }

    pub(super) fn revise_receipt(&self, request: &Request, fate: &Fate) {
        self.app.delivery.revise(&receipt_id(request), Notice::default().aside(fate.describe()));
    }

    /// The message will never run. Its receipt says why, or a new reply if it has none.
    pub(super) fn drop_request(&self, request: &Request, fate: &Fate) {
        let notice = Notice::default().aside(fate.describe());
        self.revise_receipt(request, fate);
        self.app.delivery.notify(&receipt_id(request), &request.origin.reply(), notice);
        self.app.inbox.settle(&request.message.id);
    }
}
