//! `/help`, and the manual's table, both made from the table of commands.

use cards::{Notice, Text, Tone, text};

use super::{Command, GROUPS, Invocation, Outcome, passthrough};
use crate::access::Role;

const HOST_COMMANDS_SHOWN: usize = 40;

pub async fn help(call: Invocation) -> Outcome {
    let mut notice = Notice::titled(Tone::Info, text!("Commands", "命令")).line(text!(
        "Write what you need, and the agent does it in the workspace. In a group, @ the bot.",
        "直接说出你的需求，智能体会在工作区中完成。在群里请 @ 机器人。"
    ));
    for group in GROUPS {
        let usable = group.commands().filter(|command| command.needs <= call.caller.role);
        notice = section(notice, &(group.title)(), usable.map(|it| (synopsis(it.names[0], it.usage), purpose(it))));
    }
    if call.caller.role >= Role::Admin {
        let offered = passthrough::offered(&call).await.into_iter().take(HOST_COMMANDS_SHOWN);
        let rows = offered.map(|it| {
            (cards::clip(&synopsis(&it.name, &it.usage), 60), Text::verbatim(cards::clip(&it.description, 80)))
        });
        notice = section(notice, &text!("From dsh", "dsh 自带命令"), rows);
    }
    Ok(notice.into())
}

fn section(notice: Notice, title: &Text, rows: impl Iterator<Item = (String, Text)>) -> Notice {
    let mut rows = rows.peekable();
    let notice = if rows.peek().is_some() { notice.line(title.map(|title| format!("▍{title}"))) } else { notice };
    // On a phone the two don't fit on one line, and run together when they wrap.
    rows.fold(notice, |notice, (synopsis, purpose)| {
        notice.field(Text::verbatim(synopsis), purpose.map(|purpose| format!("\n{purpose}")))
    })
}

fn synopsis(name: &str, usage: &str) -> String {
    format!("/{name} {usage}").trim_end().to_owned()
}

fn purpose(command: &Command) -> Text {
    match command.names[1..].join(", /") {
        aliases if aliases.is_empty() => (command.help)(),
        aliases => text!("{} (also /{aliases})", "{}（也可用 /{aliases}）", (command.help)()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::commands::all;

    const MANUAL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/commands.md");
    const HEAD: &str = "| Command | Who | What it does |\n|---|---|---|\n";

    #[test]
    fn the_manual_lists_every_command() {
        let row = |command: &Command| {
            let synopsis = synopsis(command.names[0], command.usage).replace('|', "\\|");
            format!("| `{synopsis}` | {:?} | {} |\n", command.needs, purpose(command).en)
        };
        let table: String = all().map(row).collect();
        let page = std::fs::read_to_string(MANUAL).unwrap();
        let (before, rest) = page.split_once(HEAD).unwrap();
        let after = rest.split_once("\n\n").unwrap().1;
        let current = format!("{before}{HEAD}{table}\n{after}");
        if std::env::var_os("UPDATE_DOCS").is_some() {
            return std::fs::write(MANUAL, current).unwrap();
        }
        assert!(
            page == current,
            "docs/commands.md is out of date. Run: UPDATE_DOCS=1 cargo test --workspace --lib the_manual"
        );
    }

    #[test]
    fn no_name_is_taken_twice() {
        let mut seen = std::collections::HashSet::new();
        let repeated: Vec<_> =
            all().flat_map(|command| command.names).filter(|name| seen.replace(**name).is_some()).collect();
        assert!(repeated.is_empty(), "{repeated:?}");
    }
}
