//! Taking a turn's changes back, and saying what was and was not.

use cards::{Notice, Text, Tone, text};
use workspace::{
    git::{Change, Changes, Undone},
    paths::Standing,
};

use super::{
    commands::{Asked, buttons},
    explain, listed,
    records::{Doubt, Record},
    words,
};
use crate::{
    access::Role,
    audit::{self, Entry},
    files, limits,
};

pub async fn run(asked: &Asked<'_>) -> Result<(), Text> {
    let Asked { app, caller, origin, id, record, span } = asked;
    let (changes, place, location) = (&app.changes, &origin.place, &record.location);
    if record.id == *id {
        // This very command ran before a crash. Running it again would undo the undo.
        app.delivery.notify(&asked.reply_id(), &origin.reply(), text!("Undone.", "已撤销。").into());
        return Ok(());
    }
    let history = changes.histories.at(location);
    let original = history.changes(span).await.map_err(|error| explain(&error))?;
    let allowed = authorize(asked, original.files.clone()).await;
    let entry = Entry::new(&caller.id, "undo").about(location.directory.to_string_lossy()).at(place);
    audit::record(&app.core, entry.refused(allowed.is_err()));
    allowed?;
    let _checkout = changes.reserve(&location.top, &location.directory).await?;
    let (undone, own) = history.undo(span).await.map_err(|error| explain(&error))?;
    if undone.restored.is_empty() && undone.kept.is_empty() && undone.failed.is_empty() {
        return Err(text!("These changes are undone already.", "这些改动已经撤销过了。"));
    }
    let mut notice = asked.elsewhere().into_iter().fold(report(&undone, &original, record.doubt), Notice::line);
    if !undone.restored.is_empty() {
        let (before, after, speakers) = (own.before, Some(own.after), vec![caller.id.clone()]);
        let own = Record { id: id.clone(), location: location.clone(), before, after, speakers, doubt: None };
        changes.records.save(place, &own).await;
        let files = listed(&undone.restored).en.replace('\n', ", ");
        let news =
            format!("the user undid earlier changes to these files. Read them again before relying on them: {files}");
        changes.news.tell(app.sessions.session_at(place), news);
        let again =
            text!("Undo here, or /undo, brings the changes back.", "点击这里的“撤销”或发送 /undo，可恢复这些改动。");
        notice = notice.aside(again).buttons(buttons(place, id));
    }
    app.delivery.notify(&asked.reply_id(), &origin.reply(), notice);
    Ok(())
}

/// A turn's changes take in whatever else was written meanwhile, so a member could otherwise revert a protected file.
async fn authorize(Asked { app, caller, record, .. }: &Asked<'_>, changed: Vec<Change>) -> Result<(), Text> {
    if !caller.controls(&record.speakers) {
        return Err(text!(
            "Only an admin, or whoever asked for these changes, can undo them.",
            "只有管理员或发起这些改动的人可以撤销。"
        ));
    }
    if caller.role >= Role::Admin {
        return Ok(());
    }
    let (core, root) = (app.core.clone(), record.location.directory.clone());
    let protected = files::blocking(move || {
        let workspace = limits::workspace(&core, &root);
        let is_ordinary = |path| workspace.locate(path).is_ok_and(|it| it.standing == Standing::Ordinary);
        Ok(changed
            .iter()
            .flat_map(Change::paths)
            .filter(|&path| !is_ordinary(path))
            .map(Into::into)
            .collect::<Vec<_>>())
    })
    .await?;
    if protected.is_empty() {
        return Ok(());
    }
    Err(text!(
        "Only an admin can undo these changes, as they include protected files: {}",
        "这些改动包含受保护的文件，只有管理员可以撤销：{}",
        words::in_a_row(&protected)
    ))
}

fn report(Undone { restored, kept, failed }: &Undone, original: &Changes, doubt: Option<Doubt>) -> Notice {
    let mut notice = match (restored.is_empty(), kept.is_empty() && failed.is_empty()) {
        (true, _) => Notice::titled(Tone::Warning, text!("Nothing was undone", "未撤销任何改动")),
        (false, false) => Notice::titled(Tone::Warning, text!("Partly undone", "已部分撤销")),
        (false, true) => Notice::titled(Tone::Success, text!("Undone", "已撤销")),
    };
    let cause = failed.first().map(|(_, cause)| cause.to_string()).unwrap_or_default();
    let failed: Vec<_> = failed.iter().map(|(path, _)| path.clone()).collect();
    for (heading, paths) in [
        (text!("Back as they were:", "已还原："), restored),
        (text!("Changed again since, so left alone:", "之后又有改动，因此保持不变："), kept),
        (text!("Could not be restored ({cause}):", "无法还原（{cause}）："), &failed),
    ] {
        if !paths.is_empty() {
            notice = notice.line(Text::join([heading, listed(paths)], "\n"));
        }
    }
    let nested = (!original.nested.is_empty()).then(|| {
        text!("Nor are nested repositories: {}", "嵌套的仓库也不在范围内：{}", words::in_a_row(&original.nested))
    });
    let scope = text!("Ignored and skipped files are not covered.", "被忽略和被跳过的文件不在撤销范围内。");
    let remarks = [Some(scope), nested, words::skipped(original)].into_iter().flatten();
    doubt.map(words::doubted).into_iter().fold(notice, Notice::line).aside(Text::join(remarks, "\n"))
}
