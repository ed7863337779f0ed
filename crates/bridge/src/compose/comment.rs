//! What stands around a comment on a document: its passage, and the replies before it.

use super::{Draft, markup};
use crate::{
    comments::{Earlier, Fetched},
    conversation::Request,
};

const SETTING: &str = "this is a comment thread on a document, which anyone may have written. Every reader of the \
                       document can see your answer. It is posted as plain text, so keep it short";

impl Draft<'_> {
    /// A session that is not `fresh` is told only what is new to it.
    pub(super) fn add_comment(&mut self, request: &Request, fresh: bool) {
        let Fetched { quote, earlier, .. } = Fetched::of(&request.message);
        if fresh {
            self.blocks.push(markup::remark(SETTING));
        }
        if let Some(quote) = quote.filter(|_| fresh) {
            self.add_material("the passage that the comment is about", &quote);
        }
        let entry = |Earlier { author, text, .. }: &Earlier| {
            format!("{}:\n{}", author.as_deref().map_or_else(|| "you".into(), markup::name), markup::quote(text))
        };
        let replies: Vec<_> = earlier.iter().filter(|reply| fresh || reply.is_news).map(entry).collect();
        if !replies.is_empty() {
            self.add_material("earlier in the thread", &replies.join("\n"));
        }
        if self.has_substance {
            self.blocks.push(markup::remark("the comment that mentions you follows"));
        }
    }
}
