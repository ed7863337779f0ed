//! opencode's permission requests, as the gate's typed values.

use std::{path::PathBuf, time::Duration};

use agent_client_protocol::v1::{
    Responder,
    schema::{
        PermissionOptionId, PermissionOptionKind, RequestPermissionOutcome, RequestPermissionRequest,
        RequestPermissionResponse, SelectedPermissionOutcome, ToolCallContent, ToolCallUpdateFields,
    },
};
use serde_json::Value;

use super::{transport::Reply, update::subject};
use crate::{Action, Verdict};

/// After this long the diff is still right, but no longer the shortest.
const DIFF_EFFORT: Duration = Duration::from_millis(200);

pub struct PermissionAsk {
    call: ToolCallUpdateFields,
    /// Never "always", which opencode would remember for the whole project.
    allow_once: Option<PermissionOptionId>,
    reply: Reply<RequestPermissionResponse>,
}

pub struct ToolUse {
    pub tool: String,
    pub action: Action,
    /// As the model spelled them.
    pub paths: Vec<PathBuf>,
    /// A few words by which the model knows the call again.
    pub subject: String,
}

impl PermissionAsk {
    pub(super) fn new(request: RequestPermissionRequest, responder: Responder<RequestPermissionResponse>) -> Self {
        let allow_once = request.options.into_iter().find(|option| option.kind == PermissionOptionKind::AllowOnce);
        Self {
            call: request.tool_call.fields,
            allow_once: allow_once.map(|option| option.option_id),
            // opencode takes this outcome as a rejection.
            reply: Reply::new(responder, RequestPermissionResponse::new(RequestPermissionOutcome::Cancelled)),
        }
    }

    /// Gives opencode the verdict, unless it withdraws the request first.
    pub async fn settle<F: Future<Output = Verdict>>(mut self, decide: impl FnOnce(ToolUse) -> F) -> Option<Verdict> {
        let call = self.call;
        let tool_use = tokio::task::spawn_blocking(move || ToolUse::from(call)).await.ok()?;
        let verdict = self.reply.unless_withdrawn(decide(tool_use)).await?;
        if let (Verdict::Allow, Some(option)) = (&verdict, self.allow_once) {
            self.reply.response.outcome = RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option));
        }
        Some(verdict)
    }
}

impl From<ToolCallUpdateFields> for ToolUse {
    /// Goes by the tool's name and arguments. The `kind` that comes with them calls some web tools a search, and the
    /// `locations` put `~/file` inside the working directory.
    fn from(call: ToolCallUpdateFields) -> Self {
        let tool = call.name.or(call.title).unwrap_or_default();
        let input = call.raw_input.unwrap_or_default();
        let text = |key: &str| input[key].as_str().map(str::to_owned);
        let directory = |key: &str| vec![PathBuf::from(input[key].as_str().unwrap_or("."))];
        let locations: Vec<_> = call.locations.into_iter().flatten().map(|location| location.path).collect();
        let edit = || Action::Edit { diff: unified_diff(call.content.as_deref().unwrap_or_default()) };
        let known = match tool.as_str() {
            "read" => text("path").map(|path| (Action::Read, vec![path.into()])),
            "grep" | "glob" => text("pattern").map(|pattern| (Action::Search { pattern }, directory("path"))),
            "edit" | "write" => text("path").map(|path| (edit(), vec![path.into()])),
            "patch" if !locations.is_empty() => Some((edit(), [locations.clone(), patched_in_home(&input)].concat())),
            "shell" | "bash" => text("command").map(|command| (Action::Shell { command }, directory("workdir"))),
            "webfetch" => text("url").map(|target| (Action::Web { target }, vec![])),
            "websearch" => text("query").map(|target| (Action::Web { target }, vec![])),
            _ => None,
        };
        let (action, paths) = known.unwrap_or_else(|| (Action::Other { input: input.to_string() }, locations));
        Self { tool, action, paths, subject: subject(&input).unwrap_or_default().into() }
    }
}

/// The files in a patch's headers, such as `*** Add File: ~/notes`, that start at the home directory.
fn patched_in_home(input: &Value) -> Vec<PathBuf> {
    let lines = input["patchText"].as_str().unwrap_or_default().lines();
    let files = lines.filter_map(|line| Some(line.split_once("***")?.1.split_once(':')?.1));
    let trimmed = files.map(|file| file.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}'));
    trimmed.filter(|file| file.starts_with('~')).map(PathBuf::from).collect()
}

fn unified_diff(content: &[ToolCallContent]) -> String {
    let diffs = content.iter().filter_map(|content| {
        let ToolCallContent::Diff(file) = content else { return None };
        let (old, path) = (file.old_text.as_deref(), file.path.to_string_lossy());
        let diff = similar::TextDiff::configure().timeout(DIFF_EFFORT).diff_lines(old.unwrap_or(""), &file.new_text);
        Some(diff.unified_diff().header(old.map_or("/dev/null", |_| &path), &path).to_string())
    });
    diffs.collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn tool_use(call: Value) -> ToolUse {
        serde_json::from_value::<ToolCallUpdateFields>(call).unwrap().into()
    }

    #[test]
    fn a_patch_lists_the_home_file_that_its_locations_hide() {
        let text = "*** Begin Patch\n*** Add File: ~/../x\n+x\n*** End Patch";
        let call = json!({ "name": "patch", "rawInput": { "patchText": text }, "locations": [{ "path": "/work/x" }] });
        assert_eq!(tool_use(call).paths, ["/work/x", "~/../x"].map(PathBuf::from));
    }

    #[test]
    fn what_only_looks_like_a_read_is_not_one() {
        for call in [
            json!({ "name": "context7_get_library_docs", "kind": "search", "rawInput": { "pattern": "x" } }),
            json!({ "name": "read", "kind": "read", "rawInput": {} }),
        ] {
            assert!(matches!(tool_use(call).action, Action::Other { .. }));
        }
    }
}
