//! The tool calls and the to-do list. Each keeps to a fixed size, so the answer's room never shrinks.

use serde_json::{Value, json};

use super::{Todo, TodoState, ToolCall, ToolState};
use crate::{
    Text, clip,
    element::{coloured, plain, small},
    markdown::escape,
    text,
};

const TOOL_BYTES: usize = 2400;
const TODO_BYTES: usize = 1600;

pub fn tools(calls: &[ToolCall]) -> Value {
    let mut lines = fitting(calls.iter().rev().map(tool_line), TOOL_BYTES);
    lines.reverse();
    let (total, shown) = (calls.len(), lines.len());
    let failed = calls.iter().filter(|call| call.state == ToolState::Failed).count();
    let title = [
        Some(if total == 1 {
            text!("1 tool call", "1 次工具调用")
        } else {
            text!("{total} tool calls", "{total} 次工具调用")
        }),
        (failed > 0).then(|| text!("{failed} failed", "{failed} 次失败")),
        (shown < total).then(|| text!("last {shown} shown", "仅显示最近 {shown} 次")),
    ];
    json!({
        "tag": "collapsible_panel",
        "expanded": false,
        "border": { "color": "grey", "corner_radius": "6px" },
        "header": {
            "title": plain(&Text::join(title.into_iter().flatten(), " · ")),
            "icon": { "tag": "standard_icon", "token": "down-small-ccm_outlined" },
            "icon_expanded_angle": -180,
        },
        "elements": [small(&Text::verbatim(lines.join("\n")))],
    })
}

pub fn todos(items: &[Todo]) -> Value {
    let mut lines = fitting(items.iter().map(todo_line), TODO_BYTES);
    if lines.len() < items.len() {
        // What is still to do matters more than what is done.
        let open = items.iter().skip_while(|item| item.state == TodoState::Completed);
        let done = items.iter().filter(|item| item.state == TodoState::Completed).count();
        lines = fitting(open.map(todo_line), TODO_BYTES);
        lines.push(format!("… ☑ {done}/{}", items.len()));
    }
    small(&Text::verbatim(lines.join("\n")))
}

fn fitting(lines: impl Iterator<Item = String>, bytes: usize) -> Vec<String> {
    let mut used = 0;
    let fits = |line: &String| {
        // Quotes and backslashes are escaped twice on the wire.
        used += line.len() + 3 * (1 + line.matches(['"', '\\']).count());
        used <= bytes
    };
    lines.take_while(fits).collect()
}

fn tool_line(call: &ToolCall) -> String {
    let (colour, mark) = match call.state {
        ToolState::Running => ("blue", "●"),
        ToolState::Done => ("green", "✓"),
        ToolState::Failed => ("red", "✗"),
        ToolState::Abandoned => ("grey", "■"),
    };
    let mark = coloured(colour, &Text::verbatim(mark)).en;
    format!("{mark} **{}** {}", escape(&clip(&call.name, 40)), escape(&call.subject))
}

fn todo_line(item: &Todo) -> String {
    let content = escape(&clip(&item.content, 80));
    match item.state {
        TodoState::Pending => format!("☐ {content}"),
        TodoState::InProgress => format!("<font color='blue'>▸ {content}</font>"),
        TodoState::Completed => format!("<font color='grey'>☑ {content}</font>"),
    }
}
