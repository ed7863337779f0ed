use super::*;

#[tokio::test]
async fn work_is_committed_merged_and_removed() {
    let sample = Sample::new(&[("a", "0\n"), ("gone", "0\n"), (".gitattributes", "*.bat text eol=crlf\n")]);
    sample.git("config user.name Member");
    let tree = sample.worktree("登录-fix").await.unwrap();
    assert_eq!(git(&tree.top, "status --short --branch"), "## dsh/登录-fix");
    assert!(!tree.has_unmerged_work(&sample.scratch()).await.unwrap());
    write(&tree.top.join("run.bat"), "echo\r\n");
    fs::remove_file(tree.top.join("gone")).unwrap();
    sample.write("a", "1\n");
    sample.commit();

    let merged = sample.merge(&tree).await.unwrap();
    assert_eq!(merged.into, "main");
    assert_eq!(names(merged.files), ["gone", "run.bat"]);
    assert_eq!(sample.read("run.bat"), "echo\r\n");
    assert_eq!(sample.git("cat-file -s HEAD:run.bat"), "5");
    assert_eq!(sample.git("log -1 --format=%an:%s HEAD^2"), "Member:Do the work");
    assert_eq!([sample.git("status --short"), git(&tree.top, "status --short")], ["", ""]);
    assert!(!tree.has_unmerged_work(&sample.scratch()).await.unwrap());
    assert!(sample.merge(&tree).await.unwrap().files.is_empty());

    tree.remove().await.unwrap();
    assert_eq!(sample.git("branch"), "* main");
    assert_eq!(sample.git("worktree list").lines().count(), 1);
    assert!(!sample.base.join("project.worktrees").exists());
    sample.git("fsck --strict");
}

#[tokio::test]
async fn a_dirty_checkout_a_conflict_or_a_file_in_the_way_stops_the_merge_cleanly() {
    let sample = Sample::new(&[("a", "0\n"), (".gitignore", "local\n")]);
    let tree = sample.worktree("one").await.unwrap();
    for (name, content) in [("a", "theirs\n"), (".gitignore", ""), ("local", "theirs"), ("new", "theirs")] {
        write(&tree.top.join(name), content);
    }
    sample.write("a", "ours\n");
    assert!(matches!(sample.merge(&tree).await, Err(Error::Dirty(files)) if names(&files) == ["a"]));
    sample.commit();
    assert!(matches!(sample.merge(&tree).await, Err(Error::Conflict(files)) if names(&files) == ["a"]));
    assert_eq!([sample.git("status --short"), sample.read("a")], ["", "ours\n"]);
    assert!(tree.has_unmerged_work(&sample.scratch()).await.unwrap());

    write(&tree.top.join("a"), "ours\n");
    sample.write("local", "mine");
    sample.write("new", "mine");
    assert!(matches!(sample.merge(&tree).await, Err(Error::Dirty(files)) if names(&files) == ["local", "new"]));
    assert_eq!(sample.read("local"), "mine");
    sample.git("checkout -q --detach");
    assert!(matches!(sample.merge(&tree).await, Err(Error::OffBranch(_))));
}

#[tokio::test]
async fn uncommitted_rules_come_along_but_are_no_part_of_the_work() {
    let sample = Sample::new(&[("app/a", "0"), ("AGENTS.md", "old")]);
    sample.write("AGENTS.md", "new");
    sample.write("app/AGENTS.local.md", "mine");
    let origin = Location::find(&sample.top.join("app")).unwrap();
    let tree = Worktree::create(origin, "one", &sample.scratch()).await.unwrap();
    let read = |name| fs::read_to_string(tree.directory().join(name)).unwrap();
    assert_eq!([read("../AGENTS.md"), read("AGENTS.local.md")], ["new", "mine"]);
    assert!(!tree.has_unmerged_work(&sample.scratch()).await.unwrap());
    sample.git("commit -qam rules");
    write(&tree.directory().join("a"), "1");
    assert_eq!(names(sample.merge(&tree).await.unwrap().files), ["app/a"]);
}

#[tokio::test]
async fn a_nested_repository_is_unmerged_work() {
    let sample = Sample::new(&[("a", "0")]);
    let tree = sample.worktree("one").await.unwrap();
    git(&tree.top, "init -q inner");
    assert!(tree.has_unmerged_work(&sample.scratch()).await.unwrap());
    assert!(matches!(sample.merge(&tree).await, Err(Error::Nested(_))));
}

#[tokio::test]
async fn a_checkout_that_is_itself_a_worktree_works() {
    let sample = Sample::new(&[("a", "0")]);
    sample.git("worktree add -q ../linked");
    let origin = Location::find(&sample.base.join("linked")).unwrap();
    let tree = Worktree::create(origin, "one", &sample.scratch()).await.unwrap();
    write(&tree.top.join("a"), "1");
    assert_eq!(sample.merge(&tree).await.unwrap().into, "linked");
    assert_eq!([sample.read("../linked/a"), sample.read("a")], ["1", "0"]);
}

#[tokio::test]
async fn bad_names_and_an_unborn_branch_are_refused() {
    let sample = Sample::new(&[("a", "0")]);
    for name in ["", "-f", "../up", "a b", "a.lock", &"n".repeat(41)] {
        assert!(matches!(sample.worktree(name).await, Err(Error::BadName)), "{name}");
    }
    sample.git("branch dsh/taken");
    assert!(matches!(sample.worktree("taken").await, Err(Error::NameTaken)));
    assert!(matches!(Sample::new(&[]).worktree("one").await, Err(Error::NoCommit)));
}

#[tokio::test]
async fn a_recorded_directory_that_is_gone_is_named() {
    fn gone<T>(outcome: Result<T, Error>) -> PathBuf {
        match outcome.map(drop) {
            Err(Error::Gone(path)) => path,
            other => panic!("{other:?}"),
        }
    }
    let sample = Sample::new(&[("app/a", "0")]);
    let (history, tree) = (sample.history("app"), sample.worktree("one").await.unwrap());
    let span = turn(&history, || sample.write("app/a", "1")).await;
    let delete = |path: PathBuf| fs::remove_dir_all(&path).map(|()| path).unwrap();
    sample.commit();

    assert_eq!(delete(tree.top.clone()), gone(sample.merge(&tree).await));
    assert_eq!(tree.top, gone(Location::find(&tree.top)));
    assert_eq!(delete(sample.top.join("app")), gone(history.undo(&span).await));
    assert_eq!(delete(sample.base.join("store")), gone(history.changes(&span).await));
    assert_eq!(delete(sample.top.join(".git")), gone(sample.merge(&tree).await));
    assert_eq!(delete(sample.top.clone()), gone(sample.merge(&tree).await));
    assert_eq!(sample.top, gone(history.snapshot().await));
}
