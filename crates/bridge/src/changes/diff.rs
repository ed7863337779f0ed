//! A diff as a card if it is small, and else as a file.

use std::{collections::HashSet, path::Path};

use cards::{Notice, Pages, Text, Tone, clip, markdown::fence_for, secrets::Masker, text};
use workspace::{
    git::{Change, Patch},
    paths::{Standing, Workspace, is_secret},
};

use super::{commands::Asked, explain, words};
use crate::{access::Role, files};

/// More than this is no pleasure to scroll through on a phone.
const CARD_LINES: usize = 150;
const CARD_BYTES: usize = 16_000;

/// Sends what changed under `path`, which starts at the record's directory.
pub async fn show(asked: &Asked<'_>, path: &Path) -> Result<(), Text> {
    let Asked { app, origin, record, span, .. } = asked;
    let history = app.changes.histories.at(&record.location);
    let mut changes = history.changes(span).await.map_err(|error| explain(&error))?;
    changes.files.retain(|change| change.paths().any(|changed| changed.starts_with(path)));
    changes.skipped.retain(|skipped| skipped.starts_with(path));
    if changes.files.is_empty() {
        let path = clip(&path.to_string_lossy(), 200);
        let untouched = || text!("The latest changes did not touch {path}.", "最近一次改动未涉及 {path}。");
        return Err(words::skipped(&changes).unwrap_or_else(untouched));
    }
    let (shown, withheld) = sort_out(asked, changes.files.clone()).await?;
    let wanted: HashSet<_> = shown.iter().map(|change| &change.path).collect();
    let patches = history.patches(span, |change| wanted.contains(&change.path)).await;
    let patches = patches
        .map_err(|error| text!("{} /diff <path> shows a part.", "{}可用 /diff <路径> 查看一部分。", explain(&error)))?;
    let masker = app.core.secrets.masker();
    let (card, whole) = files::blocking(move || Ok((as_card(&patches, &masker), as_file(&patches, &masker)))).await?;

    let is_attached = card.is_none();
    let listing = || {
        Notice::from(words::files(&shown)).aside(text!(
            "The whole diff is in the file below. /diff <path> shows a part.",
            "完整改动见下方文件，可用 /diff <路径> 查看一部分。"
        ))
    };
    let withheld: Vec<_> = withheld.into_iter().map(|change| change.path).collect();
    let withheld = (!withheld.is_empty()).then(|| {
        text!(
            "Withheld, as they may hold secrets: {}",
            "以下文件可能包含密钥，不予显示：{}",
            words::in_a_row(&withheld)
        )
    });
    let remarks =
        [asked.elsewhere(), withheld, words::skipped(&changes), record.doubt.map(words::doubted)].into_iter().flatten();
    let notice =
        remarks.fold(card.unwrap_or_else(listing), Notice::aside).title(Tone::Info, words::total(&changes.files));
    let arrival = app.delivery.deliver(&asked.reply_id(), &origin.reply(), notice);
    if is_attached {
        arrival.await;
        let sent = files::send_bytes(app, &asked.reply_id(), &origin.reply(), "changes.diff", whole.into_bytes()).await;
        sent.map_err(|why| text!("The diff was not sent: {}", "未能发送改动文件：{}", why))?;
    }
    Ok(())
}

/// What may be shown, and what may not. As with `/get`, secret files go only to an admin in a direct chat.
async fn sort_out(asked: &Asked<'_>, changes: Vec<Change>) -> Result<(Vec<Change>, Vec<Change>), Text> {
    if asked.caller.role >= Role::Admin && asked.origin.place.direct {
        return Ok((changes, Vec::new()));
    }
    let (root, dsh_home) = (asked.record.location.directory.clone(), asked.app.core.options.dsh_home().to_owned());
    files::blocking(move || {
        let workspace = Workspace::new(&root, &dsh_home);
        let is_linked_secret = |path: &Path| workspace.locate(path).is_ok_and(|it| it.standing == Standing::Secret);
        Ok(changes.into_iter().partition(|change| !change.paths().any(|it| is_secret(it) || is_linked_secret(it))))
    })
    .await
}

fn as_file(patches: &[Patch], masker: &Masker) -> String {
    patches.iter().map(|patch| masker.mask(&patch.text)).collect()
}

fn as_card(patches: &[Patch], masker: &Masker) -> Option<Notice> {
    let (mut pages, mut lines) = (Pages::new(CARD_BYTES), 0);
    for Patch { change, text } in patches {
        let text = (text.len() <= CARD_BYTES).then(|| masker.mask(text))?;
        // The line above the block says what git's header would, but for a change of mode.
        let modes = text
            .lines()
            .take_while(|line| !line.starts_with("@@"))
            .filter(|line| line.starts_with("old mode") || line.starts_with("new mode"));
        let body: Vec<_> = modes.chain(text.lines().skip_while(|line| !line.starts_with("@@"))).collect();
        lines += body.len() + 1;
        if lines > CARD_LINES {
            return None;
        }
        pages.line(words::file(change));
        if !body.is_empty() {
            let fence = fence_for(&text);
            pages.markdown(&format!("{fence}diff\n{}\n{fence}", body.join("\n")));
        }
    }
    let (earlier, only) = pages.finish();
    earlier.is_empty().then_some(only)
}
