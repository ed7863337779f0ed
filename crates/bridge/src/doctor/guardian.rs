//! Whether anything would answer if dsh went down.

use cards::text;

use super::Finding;
use crate::{Options, guardian::service};

pub fn check(options: &Options) -> Finding {
    let service::Status { installed, running, outdated, text, .. } = service::status(options);
    if outdated || installed && !running {
        let fix = text!("Run “dsh-lark-rs guardian install” again.", "请重新运行“dsh-lark-rs guardian install”。");
        Finding::warning(text, fix)
    } else if running {
        Finding::passed(text)
    } else {
        Finding::skipped(text!(
            "not installed. With “dsh-lark-rs guardian install”, the bot also answers while dsh is down",
            "未安装。运行“dsh-lark-rs guardian install”后，dsh 未运行时机器人也能应答"
        ))
    }
}
