//! What a tool call would do, in the form in which a person judges it.

use std::{
    fmt::Write,
    path::{Path, PathBuf},
};

use cards::{Text, text};
use serde_json::Value;

use super::{Matter, Subject};

/// Arguments that change neither what is run nor what is touched. A wider sandbox is asked for by itself.
const INCIDENTAL: &[&str] =
    &["description", "justification", "sandbox_permissions", "timeoutMs", "run_in_background", "offset", "limit"];

impl Subject {
    /// A call of one of dsh's tools, in a session whose directory is `cwd`.
    pub fn of_call(tool: &str, arguments: &Value, cwd: &Path) -> Self {
        Self::of_known_call(tool, arguments, cwd).unwrap_or_else(|| Self::Other { input: format!("{arguments:#}") })
    }

    /// `None` also for an argument that the readable form would leave out.
    fn of_known_call(tool: &str, arguments: &Value, cwd: &Path) -> Option<Self> {
        let text = |name: &str| arguments[name].as_str();
        let paths = || Some(vec![cwd.join(text("file_path")?)]);
        let (shown, subject): (&[&str], _) = match tool {
            "bash" | "pwsh" => {
                let directory = Some(text("workdir").map_or_else(|| cwd.to_owned(), |workdir| cwd.join(workdir)));
                (&["command", "workdir"], Self::Command { command: text("command")?.to_owned(), directory })
            }
            "read" | "read_image" => (&["file_path"], Self::Paths { paths: paths()? }),
            "write" => {
                let diff = format!("@@ whole file @@\n{}", marked('+', text("content")?));
                (&["file_path", "content"], Self::Diff { paths: paths()?, diff })
            }
            "edit" => {
                let scope = if arguments["replace_all"] == true { "@@ every occurrence @@\n" } else { "" };
                let diff = format!("{scope}{}\n{}", marked('-', text("old_string")?), marked('+', text("new_string")?));
                (&["file_path", "old_string", "new_string", "replace_all"], Self::Diff { paths: paths()?, diff })
            }
            _ => return None,
        };
        let is_covered = |name: &String| shown.contains(&name.as_str()) || INCIDENTAL.contains(&name.as_str());
        arguments.as_object()?.keys().all(is_covered).then_some(subject)
    }

    /// Each part with its label.
    pub(super) fn parts(&self) -> Vec<(Text, String)> {
        let path_list = |paths: &[PathBuf]| (text!("Path", "路径"), listed(paths));
        let mut parts = match self {
            Self::Command { command, directory } => vec![
                (text!("Command", "命令"), command.clone()),
                (text!("Directory", "目录"), listed(directory.as_slice())),
            ],
            Self::Paths { paths } => vec![path_list(paths)],
            Self::Diff { paths, diff } => vec![path_list(paths), (text!("Change", "改动"), diff.clone())],
            Self::Other { input } => vec![(text!("Input", "参数"), input.clone())],
        };
        parts.retain(|(_, part)| !part.is_empty());
        parts
    }
}

impl Matter {
    /// For the audit log, which holds no questions or plans.
    pub(super) fn summary(&self) -> String {
        match self {
            Self::Approval(approval) => {
                let first = approval.subject.parts().into_iter().next().unwrap_or_default();
                format!("{} {}", approval.tool, first.1)
            }
            Self::Questions { .. } => "question".into(),
            Self::Plan { .. } => "plan".into(),
        }
    }
}

fn marked(sign: char, text: &str) -> String {
    format!("{sign}{}", text.replace('\n', &format!("\n{sign}")))
}

fn listed(paths: &[PathBuf]) -> String {
    paths.iter().map(|path| path.to_string_lossy().replace('\n', "⟨U+000A⟩")).collect::<Vec<_>>().join("\n")
}

/// Spells out the characters that would hide, or reorder what stands around them.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for letter in text.chars() {
        if matches!(letter.escape_debug().nth(1), Some('u' | 'r' | '0')) {
            let _ = write!(shown, "⟨U+{:04X}⟩", u32::from(letter));
        } else {
            shown.push(letter);
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn shown(tool: &str, arguments: &Value) -> Vec<String> {
        Subject::of_call(tool, arguments, Path::new("/app")).parts().into_iter().map(|(_, part)| part).collect()
    }

    #[test]
    #[cfg(unix)]
    fn calls_read_as_commands_paths_and_diffs() {
        assert_eq!(
            shown("bash", &json!({ "command": "ls", "workdir": "src", "description": "x" })),
            ["ls", "/app/src"]
        );
        assert_eq!(shown("read", &json!({ "file_path": "/etc/a\nb", "limit": 5 })), ["/etc/a⟨U+000A⟩b"]);
        let edit = json!({ "file_path": "a", "old_string": "x\ny", "new_string": "z", "replace_all": true });
        assert_eq!(shown("edit", &edit), ["/app/a", "@@ every occurrence @@\n-x\n-y\n+z"]);
        assert_eq!(shown("write", &json!({ "file_path": "a", "content": "z" })), ["/app/a", "@@ whole file @@\n+z"]);
    }

    #[test]
    fn an_unknown_argument_is_never_left_out() {
        let [input] = &shown("bash", &json!({ "command": "ls", "env": { "PATH": "." } }))[..] else { panic!() };
        assert!(input.contains(r#""command": "ls""#) && input.contains(r#""PATH": ".""#), "{input}");
    }

    #[test]
    fn hidden_characters_are_spelled_out() {
        assert_eq!(visible("rm\r\u{202e}\u{200b}\t'构建' \\u\n"), "rm⟨U+000D⟩⟨U+202E⟩⟨U+200B⟩\t'构建' \\u\n");
    }
}
