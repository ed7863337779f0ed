//! The code in the terminal, for a dsh that starts there with no app.

use std::{
    io::{IsTerminal, Write, stderr},
    sync::Arc,
};

use cards::{Text, text};

use super::scan::{self, Scan};
use crate::core::Core;

/// A terminal that nobody watches stops asking Lark for codes.
const MOST_CODES: u32 = 5;
const BLACK_ON_WHITE: &str = "\x1b[30;107m";
const PLAIN: &str = "\x1b[0m";

pub fn start(core: &Arc<Core>) {
    let settings = core.settings.snapshot();
    let wanted = settings.values.enabled && settings.values.app_id.is_none() && super::may_replace_app(core).is_ok();
    if wanted && stderr().is_terminal() {
        core.tasks.spawn("terminal scan", offer_codes(core.clone()));
    }
}

async fn offer_codes(core: Arc<Core>) {
    let (mut scans, mut codes) = (core.setup.scans.subscribe(), 1);
    scan::begin(&core, core.setup.scans.last_request());
    while scans.changed().await.is_ok() {
        let scan = scans.borrow_and_update().clone();
        match scan {
            Scan::Starting => {}
            Scan::Waiting { url, modules, .. } => say(
                &text!(
                    "Scan this with Feishu or Lark to create your bot. Whoever scans it becomes its owner.",
                    "用飞书或 Lark 扫码即可创建机器人，扫码的人将成为其所有者。"
                ),
                &format!("{}{url}\n\n", draw(&modules)),
            ),
            Scan::Lapsed { reason } if codes < MOST_CODES => {
                say(&text!("{} Here is a new code.", "{}请扫描新的二维码。", reason), "");
                codes += 1;
                scan::begin(&core, core.setup.scans.last_request());
            }
            Scan::Lapsed { reason } | Scan::Failed { reason } => {
                let advice = text!(
                    "{} For a new code, open Settings > Feishu / Lark or restart dsh.",
                    "{}如需新的二维码，请打开“设置 > 飞书 / Lark”或重启 dsh。",
                    reason
                );
                return say(&advice, "");
            }
            Scan::Done => {
                return say(
                    &text!("The bot is set up, and will greet its owner.", "机器人已创建，即将向所有者发送欢迎消息。"),
                    "",
                );
            }
            Scan::Idle => return say(&text!("The code above is no longer valid.", "上面的二维码已失效。"), ""),
        }
    }
}

/// Not through `report`, since the link must stay out of the log.
fn say(line: &Text, rest: &str) {
    let _ = stderr().write_all(format!("dsh-lark-rs: {}\ndsh-lark-rs: {}\n{rest}", line.en, line.zh).as_bytes());
}

/// Two rows to a line, in colours of its own, since a phone may not read light on dark.
fn draw(modules: &[String]) -> String {
    // Positions count from the margin, which is one module wide.
    let dark = |row: usize, column: usize| {
        let row = row.checked_sub(1).and_then(|row| modules.get(row));
        column.checked_sub(1).and_then(|column| row?.as_bytes().get(column)) == Some(&b'1')
    };
    let size = modules.len() + 2;
    let line = |row| {
        let cell =
            |column| [' ', '▄', '▀', '█'][usize::from(dark(row, column)) * 2 + usize::from(dark(row + 1, column))];
        format!("{BLACK_ON_WHITE}{}{PLAIN}\n", (0..size).map(cell).collect::<String>())
    };
    (0..size).step_by(2).map(line).collect()
}
