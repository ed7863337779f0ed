//! Undo restores any sequence of edits byte for byte, and so does undoing the undo.

use std::os::unix::fs::symlink;

use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

use super::*;

const NAMES: &[&str] = &["a.txt", "with space", "中文 文件", "-rf", ":(top)*", "q\"uo\nte", "dir"];
const PIECES: &[&[u8]] = &[b"line\n", b"line\r\n", b"\r", b"$Id: 1 $", b"\0\xff\xfe", b"diff --git a/x b/x\n"];
const ATTRIBUTES: &[&str] =
    &["* text=auto eol=crlf", "* text eol=lf ident", "* filter=upper", "* working-tree-encoding=UTF-16"];

#[derive(Clone, Debug)]
enum Edit {
    Write(PathBuf, Vec<u8>),
    Delete(PathBuf),
    Rename(PathBuf, PathBuf),
    ToggleExecutable(PathBuf),
    Link(PathBuf, PathBuf),
}

fn edit() -> impl Strategy<Value = Edit> {
    let path = || vec(select(NAMES), 1..3).prop_map(|names| names.iter().collect::<PathBuf>());
    prop_oneof![
        4 => (path(), vec(select(PIECES), 0..5)).prop_map(|(path, pieces)| Edit::Write(path, pieces.concat())),
        1 => select(ATTRIBUTES).prop_map(|rule| Edit::Write(".gitattributes".into(), rule.into())),
        2 => path().prop_map(Edit::Delete),
        2 => (path(), path()).prop_map(|(from, to)| Edit::Rename(from, to)),
        2 => path().prop_map(Edit::ToggleExecutable),
        2 => (path(), path()).prop_map(|(link, target)| Edit::Link(link, target)),
    ]
}

fn clear(path: &Path) {
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}

/// Whatever is in the way gives way, so files, links and directories turn into each other.
fn room(path: PathBuf) -> PathBuf {
    let parent = path.parent().unwrap();
    if parent.is_symlink() || !parent.is_dir() {
        clear(parent);
        fs::create_dir(parent).unwrap();
    }
    if path.is_symlink() || path.is_dir() {
        clear(&path);
    }
    path
}

fn apply(top: &Path, edits: &[Edit]) {
    for edit in edits {
        // An edit of something that is not there is simply no edit.
        let _ = match edit {
            Edit::Write(path, content) => fs::write(room(top.join(path)), content),
            Edit::Delete(path) => fs::remove_file(room(top.join(path))),
            Edit::Rename(from, to) => fs::rename(top.join(from), room(top.join(to))),
            Edit::Link(link, target) => symlink(target, room(top.join(link))),
            Edit::ToggleExecutable(path) => fs::metadata(room(top.join(path))).and_then(|file| {
                let plain = file.permissions().mode() & 0o666;
                let added = if file.permissions().mode() & 0o100 == 0 { (plain & 0o444) >> 2 } else { 0 };
                fs::set_permissions(top.join(path), fs::Permissions::from_mode(plain | added))
            }),
        };
    }
}

#[tokio::main(flavor = "current_thread")]
async fn round_trip(uncommitted: &[Edit], edits: &[Edit]) {
    let sample = Sample::new(&[("a.txt", "one\r\ntwo\n"), ("dir/-rf", "$Id$\n")]);
    sample.git("config core.autocrlf true");
    sample.git("config filter.upper.clean rev");
    apply(&sample.top, uncommitted);
    let (history, before) = (sample.history(""), contents(&sample.top));
    let span = turn(&history, || apply(&sample.top, edits)).await;
    let after = contents(&sample.top);

    let patches = history.patches(&span, |_| true).await.unwrap();
    let named: std::collections::BTreeSet<_> = patches.iter().flat_map(|patch| patch.change.paths()).collect();
    let differing = before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path));
    assert_eq!(named, differing.map(|path| path.strip_prefix(&sample.top).unwrap()).collect());
    assert!(patches.iter().all(|patch| patch.text.starts_with("diff --git ")));

    let (undone, undo) = history.undo(&span).await.unwrap();
    assert!(undone.kept.is_empty() && undone.failed.is_empty(), "{undone:?}");
    assert_eq!(contents(&sample.top), before);
    history.undo(&undo).await.unwrap();
    assert_eq!(contents(&sample.top), after);
}

proptest! {
    #![proptest_config(Config { cases: 32, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn undo_restores_every_byte_and_leaves_the_repository_alone(before in vec(edit(), 0..16), edits in vec(edit(), 1..16)) {
        round_trip(&before, &edits);
    }
}
