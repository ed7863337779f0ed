//! Reads opencode's output, and puts a message in the place of each line that is none.
//!
//! A stand-in passes through the protocol's library like any message, and so keeps its place among the updates.

use futures_util::{Stream, StreamExt, stream};
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

use crate::failure::shorten;

/// An edit's request carries the whole file twice, and an image that was read comes as Base64.
const MAX_LINE_MIB: usize = 32;
const MAX_LINE_BYTES: usize = MAX_LINE_MIB << 20;
/// The first key of every message.
const START: &str = r#""jsonrpc""#;
/// In place of a session's id: a stray line, such as a plugin's log.
pub const NOISE: &str = "noise";
/// Before a session's id: a message for that session was lost.
pub const DAMAGED: &str = "damaged:";

/// An error says what was printed, and ends the connection.
pub fn messages(output: impl AsyncRead + Unpin) -> impl Stream<Item = Result<String, String>> {
    lines(output).enumerate().flat_map(|(number, line)| {
        stream::iter(match sort(line, number == 0) {
            Ok(messages) => messages.into_iter().map(Ok).collect(),
            Err(problem) => vec![Err(problem)],
        })
    })
}

/// Of a line that is too long, only the beginning.
fn lines(output: impl AsyncRead + Unpin) -> impl Stream<Item = String> {
    stream::unfold((BufReader::new(output), false), |(mut output, mut is_cut)| async move {
        loop {
            let mut bytes = Vec::new();
            let read = (&mut output).take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut bytes).await;
            read.ok().filter(|&count| count > 0)?;
            let was_cut = std::mem::replace(&mut is_cut, !bytes.ends_with(b"\n"));
            if !was_cut && !bytes.trim_ascii().is_empty() {
                return Some((String::from_utf8_lossy(&bytes).into_owned(), (output, is_cut)));
            }
        }
    })
}

/// A damaged message fails the run or the call that it was for. One that does not say which is fatal, since any run
/// may have lost words by it, or wait for ever. So is a first line that is not ACP.
fn sort(line: String, is_first: bool) -> Result<Vec<String>, String> {
    let (is_rpc, is_huge) = (line.contains(START), line.len() >= MAX_LINE_BYTES);
    if is_rpc && line.trim_start().starts_with('{') && serde_json::from_str::<IgnoredAny>(&line).is_ok() {
        return Ok(vec![line]);
    }
    let problem = if is_huge {
        format!("a line of more than {MAX_LINE_MIB} MiB.")
    } else {
        format!("something that is not an ACP message: {}", shorten(line.trim_end(), 200))
    };
    if is_first || is_huge && !is_rpc {
        Err(problem)
    } else if is_rpc {
        // A message that was cut short has the next one on its line.
        let stand_ins = line.split(START).skip(1).map(|remains| stand_in(remains, &problem));
        stand_ins.collect::<Option<_>>().ok_or(problem)
    } else {
        Ok(vec![update(NOISE, &problem)])
    }
}

fn stand_in(remains: &str, problem: &str) -> Option<String> {
    let field = |key: &str| {
        let value = remains.split_once(&format!(r#""{key}":"#))?.1;
        serde_json::Deserializer::from_str(value).into_iter::<Value>().next()?.ok()
    };
    if remains.contains(r#""method":"#) {
        return Some(update(&format!("{DAMAGED}{}", field("sessionId")?.as_str()?), problem));
    }
    let id = field("id").filter(|_| remains.contains(r#""result":"#) || remains.contains(r#""error":"#))?;
    Some(json!({ "jsonrpc": "2.0", "id": id, "error": { "code": -32603, "message": problem } }).to_string())
}

fn update(session: &str, problem: &str) -> String {
    let update = json!({ "sessionUpdate": "agent_message_chunk", "content": { "type": "text", "text": problem } });
    let params = json!({ "sessionId": session, "update": update });
    json!({ "jsonrpc": "2.0", "method": "session/update", "params": params }).to_string()
}
