//! `dsh-lark-rs doctor`

use std::io;

use cards::text;
use clap::{ArgMatches, Command};
use futures_util::FutureExt;

use super::{Subcommand, Terminal, home::Home, print, print_json};
use crate::doctor::{Check, Finding, Patient, Verdict};

pub const COMMAND: Subcommand = Subcommand {
    describe: |terminal| {
        Command::new("doctor").about(terminal.pick(text!(
            "Check the set-up, and say how to mend it. The output is safe to share",
            "检查配置并给出修复方法，输出可以公开分享"
        )))
    },
    run: |terminal, matches| run(terminal, matches).boxed(),
};

async fn run(terminal: &Terminal, matches: &ArgMatches) -> io::Result<bool> {
    let options = &terminal.options;
    let Home { host, settings, secrets, store, link, .. } = &Home::open(options).await;
    let report = Patient { options, settings, secrets, store, host, link: link.clone(), client: None }.examine().await;
    store.close().await;
    if matches.get_flag("json") {
        print_json(&report)?;
    } else {
        print(&report.build)?;
        for Check { title, finding: Finding { verdict, detail, fix }, .. } in report.checks {
            print(&format!("{} {}", verdict.mark(), terminal.pick(text!("{}: {}", "{}：{}", title, detail))))?;
            fix.map(|fix| print(&format!("  → {}", terminal.pick(fix)))).transpose()?;
        }
    }
    Ok(report.verdict != Verdict::Failed)
}
