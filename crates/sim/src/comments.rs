//! Comments on documents: what people write, and the calls by which the app reads and answers them.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    refusal::{Outcome, Refusal, ensure},
    rest::{Reply, Request},
    socket::{envelope, person},
    world::{BOT, Feishu, OWNER, World, now, stamp},
};

pub const READ: &str = "docs:document.comment:read";
pub const CREATE: &str = "docs:document.comment:create";
pub const EVENT: &str = "drive.notice.comment_add_v1";
const FILE_TYPE: &str = "docx";
const BAD_PARAMETER: i64 = 1_069_302;
const NOT_FOUND: i64 = 1_069_307;
/// Fewer than are asked for, so that a client has to page.
const PAGE: usize = 10;
/// Some of those that Feishu lists for comments. A chat's `OnIt` is not on that list.
const EMOJI: [&str; 6] = ["DONE", "Get", "OK", "THINKING", "THUMBSUP", "Typing"];

#[derive(Clone, Debug, Serialize)]
pub struct Comment {
    id: String,
    file: String,
    /// `None` on the whole document.
    quote: Option<String>,
    solved: bool,
    replies: Vec<Remark>,
}

#[derive(Clone, Debug, Serialize)]
struct Remark {
    id: String,
    from: String,
    at: f64,
    /// As a reader sees it.
    text: String,
    reactions: Vec<String>,
    #[serde(skip)]
    elements: Value,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct WriteComment {
    file: String,
    text: String,
    from: Option<String>,
    quote: Option<String>,
    /// The comment to reply to.
    comment: Option<String>,
    age_ms: f64,
}

impl Remark {
    fn new(from: &str, elements: Value) -> Self {
        let shown = |element: &Value| match element["person"]["user_id"].as_str() {
            Some(person) => format!("<@{person}>"),
            None => run_of(element).replace("&lt;", "<").replace("&gt;", ">"),
        };
        let text = elements.as_array().into_iter().flatten().map(shown).collect();
        Self { id: new_number(), from: from.into(), at: now(), text, reactions: Vec::new(), elements }
    }

    /// One of the app's.
    fn posted(content: &Value) -> Outcome<Self> {
        let runs: Vec<_> = content["elements"].as_array().into_iter().flatten().map(run_of).collect();
        let lengths = || runs.iter().map(|run| run.chars().count());
        let fits =
            lengths().all(|length| (1..=1000).contains(&length)) && (1..=10_000).contains(&lengths().sum::<usize>());
        ensure(fits && !runs.iter().any(|run| run.contains(['<', '>'])), BAD_PARAMETER, "param error")?;
        Ok(Self::new(BOT, content["elements"].clone()))
    }

    fn on_the_wire(&self) -> Value {
        let seconds = std::time::Duration::from_secs_f64(self.at / 1000.0).as_secs();
        json!({ "reply_id": self.id, "user_id": self.from, "create_time": seconds, "content": { "elements": self.elements } })
    }
}

impl Comment {
    fn new(file: &str, quote: Option<String>) -> Self {
        Self { id: new_number(), file: file.into(), quote, solved: false, replies: Vec::new() }
    }

    fn on_the_wire(&self) -> Value {
        let replies: Value = self.replies.iter().take(PAGE).map(Remark::on_the_wire).collect();
        json!({
            "comment_id": self.id, "is_whole": self.quote.is_none(), "is_solved": self.solved, "quote": self.quote,
            "has_more": self.replies.len() > PAGE, "reply_list": { "replies": replies },
        })
    }
}

fn new_number() -> String {
    fastrand::u64(1 << 62..1 << 63).to_string()
}

fn run_of(element: &Value) -> &str {
    element["text_run"]["text"].as_str().unwrap_or_default()
}

/// `<@bot>` and `<@ou_…>` become mentions.
fn elements_of(text: &str) -> Vec<Value> {
    let run = |text: &str| json!({ "type": "text_run", "text_run": { "text": text } });
    let mut pieces = text.split("<@");
    let mut elements = Vec::from_iter(pieces.next().map(run));
    for (id, rest) in pieces.filter_map(|piece| piece.split_once('>')) {
        elements.push(json!({ "type": "person", "person": { "user_id": if id == "bot" { BOT } else { id } } }));
        elements.push(run(rest));
    }
    elements
}

impl Feishu {
    /// Gives `{file, comment, reply, event, delivery}`.
    pub fn write_comment(&self, written: WriteComment) -> Result<Value, String> {
        let WriteComment { file, text, from, quote, comment, age_ms } = written;
        let (from, elements) = (from.as_deref().unwrap_or(OWNER), elements_of(&text));
        let mentioned = elements.iter().any(|element| element["person"]["user_id"] == BOT);
        self.change(|world| {
            let thread = match &comment {
                Some(id) => world.comments.iter_mut().find(|it| it.id == *id).ok_or(format!("no comment {id}"))?,
                None => world.comments.push_mut(Comment::new(&file, quote)),
            };
            let reply = thread.replies.push_mut(Remark::new(from, elements.into())).id.clone();
            let event = json!({
                "comment_id": thread.id, "reply_id": reply, "is_mentioned": mentioned,
                "notice_meta": {
                    "file_token": thread.file, "file_type": FILE_TYPE, "from_user_id": person(from), "to_user_id": person(BOT),
                    "notice_type": if comment.is_some() { "add_reply" } else { "add_comment" },
                },
            });
            let mut written = json!({ "file": thread.file, "comment": thread.id, "reply": reply, "event": event });
            if world.config.grants(READ) && world.config.events.iter().any(|name| name == EVENT) {
                let mut payload = envelope(EVENT, &event);
                payload["header"]["create_time"] = stamp(now() - age_ms).into();
                written["delivery"] = world.deliver(payload).into();
            }
            Ok(written)
        })
    }

    pub(crate) fn solve_comment(&self, id: &str) {
        self.change(|world| world.comments.iter_mut().filter(|it| it.id == id).for_each(|it| it.solved = true));
    }

    pub(crate) fn comments(&self, file: &str) -> Vec<Comment> {
        self.read(|world| world.comments.iter().filter(|it| it.file == file).cloned().collect())
    }
}

fn in_file<'a>(world: &'a mut World, request: &Request) -> Outcome<Vec<&'a mut Comment>> {
    ensure(request.query("file_type") == FILE_TYPE, BAD_PARAMETER, "param error")?;
    Ok(world.comments.iter_mut().filter(|it| it.file == request.ids[0]).collect())
}

fn named<'a>(world: &'a mut World, request: &Request) -> Outcome<&'a mut Comment> {
    let found = in_file(world, request)?.into_iter().find(|it| it.id == request.ids[1]);
    found.ok_or_else(|| Refusal::new(NOT_FOUND, "not exist"))
}

fn page(request: &Request, all: &[Value]) -> Reply {
    let from: usize = request.query("page_token").parse().unwrap_or(0);
    let items: Vec<_> = all.iter().skip(from).take(PAGE).collect();
    Reply::Data(json!({ "items": items, "has_more": all.len() > from + PAGE, "page_token": (from + PAGE).to_string() }))
}

pub fn query(world: &mut World, request: &Request) -> Outcome<Reply> {
    let is_asked = |id: &str| request.fields["comment_ids"].as_array().is_some_and(|ids| ids.contains(&id.into()));
    let items: Value =
        in_file(world, request)?.iter().filter(|it| is_asked(&it.id)).map(|it| it.on_the_wire()).collect();
    Ok(Reply::Data(json!({ "items": items })))
}

pub fn list(world: &mut World, request: &Request) -> Outcome<Reply> {
    let mut comments = in_file(world, request)?;
    comments.retain(|it| request.query("is_whole") != "true" || it.quote.is_none());
    Ok(page(request, &comments.iter().map(|it| it.on_the_wire()).collect::<Vec<_>>()))
}

pub fn replies(world: &mut World, request: &Request) -> Outcome<Reply> {
    Ok(page(request, &named(world, request)?.replies.iter().map(Remark::on_the_wire).collect::<Vec<_>>()))
}

pub fn reply(world: &mut World, request: &Request) -> Outcome<Reply> {
    let comment = named(world, request)?;
    ensure(comment.quote.is_some() && !comment.solved, BAD_PARAMETER, "the comment section does not allow replies")?;
    Ok(Reply::Data(comment.replies.push_mut(Remark::posted(&request.fields["content"])?).on_the_wire()))
}

pub fn create(world: &mut World, request: &Request) -> Outcome<Reply> {
    ensure(!in_file(world, request)?.is_empty(), NOT_FOUND, "not exist")?;
    let replies = vec![Remark::posted(&request.fields["reply_list"]["replies"][0]["content"])?];
    Ok(Reply::Data(world.comments.push_mut(Comment { replies, ..Comment::new(&request.ids[0], None) }).on_the_wire()))
}

pub fn react(world: &mut World, request: &Request) -> Outcome<Reply> {
    let is_sound = request.optional("action") == "add" && EMOJI.contains(&request.optional("reaction_type"));
    ensure(is_sound, 1_061_002, "invalid params")?;
    let mut replies = in_file(world, request)?.into_iter().flat_map(|comment| &mut comment.replies);
    let reply = replies.find(|it| it.id == request.optional("reply_id"));
    reply.ok_or_else(|| Refusal::new(NOT_FOUND, "not exist"))?.reactions.push(request.text("reaction_type")?.into());
    Ok(Reply::Data(json!({})))
}
