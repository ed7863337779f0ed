use std::{
    os::unix::fs::symlink,
    time::{Duration, SystemTime},
};

use workspace::git::{Change, Kind, LARGEST_FILE, Lines};

use super::*;

async fn changed(history: &History, span: &Span) -> Vec<String> {
    names(history.changes(span).await.unwrap().files.iter().map(|change| &change.path))
}

#[tokio::test]
async fn only_the_turns_own_changes_are_counted() {
    let sample = Sample::new(&[("edited", "1\n2\n"), ("moved", "stays the same\n"), ("gone", "x\n"), ("dirty", "a\n")]);
    sample.write("dirty", "uncommitted\n");
    let history = sample.history("");
    let span = turn(&history, || {
        sample.write("edited", "1\n3\n4\n");
        sample.write("logo.png", b"\0\x01");
        fs::rename(sample.top.join("moved"), sample.top.join("renamed")).unwrap();
        fs::remove_file(sample.top.join("gone")).unwrap();
    })
    .await;
    let change = |path: &str, kind, lines| Change { path: path.into(), kind, lines };
    let lines = |added, removed| Some(Lines { added, removed });
    let expected = [
        change("edited", Kind::Modified, lines(2, 1)),
        change("gone", Kind::Deleted, lines(0, 1)),
        change("logo.png", Kind::Added, None),
        change("renamed", Kind::Renamed { from: "moved".into() }, lines(0, 0)),
    ];
    assert_eq!(history.changes(&span).await.unwrap().files, expected);
    let patches = history.patches(&span, |change| change.path.ends_with("gone")).await.unwrap();
    assert_eq!(patches.len(), 1);
    assert!(patches[0].text.ends_with("@@ -1 +0,0 @@\n-x\n"), "{}", patches[0].text);
}

#[tokio::test]
async fn a_later_change_is_named_and_kept() {
    let sample = Sample::new(&[("a", "0"), ("b", "0"), ("c", "0")]);
    let history = sample.history("");
    let span = turn(&history, || {
        for name in ["a", "b", "new"] {
            sample.write(name, "turn");
        }
        fs::remove_file(sample.top.join("c")).unwrap();
    })
    .await;
    for name in ["b", "c", "new"] {
        sample.write(name, "mine");
    }
    let (undone, _) = history.undo(&span).await.unwrap();
    assert_eq!(names(undone.restored), ["a"]);
    assert_eq!(names(undone.kept), ["b", "c", "new"]);
    assert_eq!(["a", "b", "c", "new"].map(|name| sample.read(name)), ["0", "mine", "mine", "mine"]);
}

#[tokio::test]
async fn ignored_files_are_left_out_unless_the_repository_tracks_them() {
    let sample = Sample::new(&[(".gitignore", "build/\n"), ("build/tracked", "0"), ("build/deleted", "0")]);
    sample.write(".git/info/exclude", "notes\n");
    let history = sample.history("");
    let span = turn(&history, || {
        for name in ["build/tracked", "build/output", "notes", "dsh-home/lark.db"] {
            sample.write(name, "1");
        }
        fs::remove_file(sample.top.join("build/deleted")).unwrap();
    })
    .await;
    assert_eq!(changed(&history, &span).await, ["build/deleted", "build/tracked"]);
}

#[tokio::test]
async fn changed_ignore_rules_make_no_file_look_new_or_deleted() {
    let sample = Sample::new(&[(".gitignore", ".env\ndata/\n")]);
    for name in [".env", "data/rows", "log"] {
        sample.write(name, name);
    }
    let (history, before) = (sample.history(""), contents(&sample.top));
    let span = turn(&history, || sample.write(".gitignore", "log\n")).await;
    assert_eq!(changed(&history, &span).await, [".gitignore"]);
    assert!(changed(&history, &turn(&history, || sample.write("log", "more")).await).await.is_empty());
    sample.write("log", "log");
    history.undo(&span).await.unwrap();
    assert_eq!(contents(&sample.top), before);
}

#[tokio::test]
async fn a_very_large_file_is_named_when_it_changes_and_never_touched() {
    let sample = Sample::new(&[("grows", "small")]);
    let enlarge = |name| fs::File::create(sample.top.join(name)).unwrap().set_len(LARGEST_FILE + 1).unwrap();
    enlarge("shrinks");
    enlarge("rests");
    let history = sample.history("");
    let span = turn(&history, || {
        enlarge("grows");
        sample.write("shrinks", "small");
    })
    .await;
    let changes = history.changes(&span).await.unwrap();
    assert_eq!(changes.files, []);
    assert_eq!(names(changes.skipped), ["grows", "shrinks"]);
    assert!(history.undo(&span).await.unwrap().0.restored.is_empty());
    assert_eq!(sample.read("shrinks"), "small");
}

#[tokio::test]
async fn a_subdirectory_has_its_own_history_under_the_rules_above_it() {
    let sample = Sample::new(&[(".gitignore", "*.log\n"), ("app [1]/a", "0"), ("other/a", "0")]);
    let history = sample.history("app [1]");
    let edit = || ["app [1]/a", "app [1]/x.log", "other/a"].into_iter().for_each(|name| sample.write(name, "1"));
    let span = turn(&history, edit).await;
    assert_eq!(names(history.undo(&span).await.unwrap().0.restored), ["a"]);
    assert_eq!([sample.read("app [1]/a"), sample.read("other/a")], ["0", "1"]);
    assert!(matches!(Location::find(&sample.base), Err(Error::NoRepository)));
}

#[tokio::test]
async fn an_unborn_branch_works_and_nested_repositories_are_named() {
    let sample = Sample::new(&[]);
    sample.git("init -q vendor");
    let history = sample.history("");
    let span = turn(&history, || ["first", "vendor/a"].into_iter().for_each(|name| sample.write(name, "1"))).await;
    assert_eq!(changed(&history, &span).await, ["first"]);
    assert_eq!(names(history.changes(&span).await.unwrap().nested), ["vendor"]);
}

#[tokio::test]
async fn files_come_back_after_everything_was_deleted_and_private_ones_stay_private() {
    let sample = Sample::new(&[("key", "secret")]);
    (0..300).for_each(|number| sample.write(&format!("many/{number}"), number.to_string()));
    fs::set_permissions(sample.top.join("key"), fs::Permissions::from_mode(0o600)).unwrap();
    let (history, mut before) = (sample.history(""), contents(&sample.top));
    before.retain(|path, _| !path.starts_with(sample.top.join(".git")));
    let wipe = || fs::remove_dir_all(&sample.top).and_then(|()| fs::create_dir(&sample.top)).unwrap();
    history.undo(&turn(&history, wipe).await).await.unwrap();
    assert_eq!(contents(&sample.top), before);
}

#[tokio::test]
async fn undo_never_writes_through_a_link() {
    let sample = Sample::new(&[("dir/deleted", "0"), ("file", "0"), ("hard", "0")]);
    let (history, outside) = (sample.history(""), sample.base.join("outside"));
    write(&outside.join("target"), "1");
    let span = turn(&history, || {
        fs::remove_dir_all(sample.top.join("dir")).unwrap();
        sample.write("file", "1");
        fs::remove_file(sample.top.join("hard")).unwrap();
        fs::hard_link(outside.join("target"), sample.top.join("hard")).unwrap();
    })
    .await;
    symlink(&outside, sample.top.join("dir")).unwrap();
    fs::remove_file(sample.top.join("file")).unwrap();
    symlink(outside.join("target"), sample.top.join("file")).unwrap();
    let untouched = contents(&outside);
    let (undone, _) = history.undo(&span).await.unwrap();
    assert_eq!(names(undone.restored), ["hard"]);
    assert_eq!(names(undone.kept), ["file"]);
    assert_eq!(names(undone.failed.iter().map(|(path, _)| path)), ["dir/deleted"]);

    fs::remove_dir_all(&sample.top).unwrap();
    symlink(&outside, &sample.top).unwrap();
    assert!(matches!(history.undo(&span).await, Err(Error::Redirected(_))));
    assert_eq!(contents(&outside), untouched);
}

#[tokio::test]
async fn pruning_keeps_young_snapshots_and_removes_a_store_without_any() {
    let sample = Sample::new(&[("a", "0")]);
    let (history, store) = (sample.history(""), sample.base.join("store"));
    let span = turn(&history, || sample.write("a", "1")).await;
    let old = sample.base.join("old");
    write(&old, format!("tree {}\nauthor a <a> 1 +0000\ncommitter a <a> 1 +0000\n\n", git(&store, "rev-parse HEAD:")));
    let old = git(&store, &format!("hash-object -w -t commit {}", old.display()));
    git(&store, &format!("update-ref refs/kept/{old} {old}"));

    history.prune(SystemTime::now() - Duration::from_hours(1)).await.unwrap();
    assert!(!git(&store, "cat-file --batch-all-objects --batch-check").contains(&old));
    assert_eq!(changed(&history, &span).await, ["a"]);
    history.prune(SystemTime::now() + Duration::from_hours(1)).await.unwrap();
    assert!(!store.exists());
    assert_eq!(changed(&history, &turn(&history, || sample.write("b", "1")).await).await, ["b"]);
}
