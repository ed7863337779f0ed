//! Nothing in a repository makes us run a command or write elsewhere.

use std::os::unix::fs::symlink;

use super::*;

const HOOKS: &str =
    "post-index-change reference-transaction post-checkout pre-commit commit-msg post-commit post-merge";

/// Takes a snapshot, a diff and an undo, then a worktree through to a merge of one file changed on both sides.
async fn use_everything(sample: &Sample, in_worktree: impl FnOnce(&Path)) {
    let history = sample.history("");
    let span = turn(&history, || sample.write("a.txt", "changed\n")).await;
    assert!(history.patches(&span, |_| true).await.unwrap()[0].text.contains("+changed"));
    assert_eq!(names(history.undo(&span).await.unwrap().0.restored), ["a.txt"]);

    let trees = [sample.worktree("one").await.unwrap(), sample.worktree("two").await.unwrap()];
    in_worktree(&trees[0].top);
    for (tree, content) in trees.iter().zip(["one\n2\n3\n4\n5\n", "1\n2\n3\n4\nfive\n"]) {
        write(&tree.top.join("a.txt"), content);
        assert!(tree.has_unmerged_work(&sample.scratch()).await.unwrap());
        sample.merge(tree).await.unwrap();
        tree.remove().await.unwrap();
    }
    assert_eq!(sample.read("a.txt"), "one\n2\n3\n4\nfive\n");
}

/// A repository, and a program that leaves the file `ran` beside it.
fn with_tripwire() -> (Sample, String) {
    let sample = Sample::new(&[("a.txt", "1\n2\n3\n4\n5\n"), (".gitattributes", "*.txt diff=x merge=x\n")]);
    let program = sample.base.join("tripwire");
    write(&program, format!("#!/bin/sh\ntouch {}/ran\nexit 1\n", sample.base.display()));
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    (sample, program.display().to_string())
}

fn configure(file: &Path, section: &str) {
    write(file, format!("{}\n{section}\n", fs::read_to_string(file).unwrap_or_default()));
}

/// Also proves that the wire was live: plain git, given `proof`, does trip it.
fn assert_untripped(sample: &Sample, proof: &str) {
    assert!(!sample.base.join("ran").exists(), "a command ran ({proof})");
    sample.write("a.txt", "ONE\n2\n3\n4\nfive\n");
    let identity = ["-c", "user.name=Owner", "-c", "user.email=owner@example.com"];
    Command::new("git").current_dir(&sample.top).args(identity).args(proof.split(' ')).output().unwrap();
    assert!(sample.base.join("ran").exists(), "git {proof} does not trip the wire");
}

#[tokio::test]
async fn no_setting_runs_a_command() {
    for (section, proof) in [
        ("[core]\nfsmonitor = WIRE", "status"),
        ("[diff \"x\"]\ntextconv = WIRE", "diff"),
        ("[diff \"x\"]\ncommand = WIRE", "diff"),
        ("[diff]\nexternal = WIRE", "diff"),
        ("[merge \"x\"]\ndriver = WIRE", "merge-tree --merge-base=HEAD^1^ HEAD^1 HEAD^2"),
        ("[commit]\ngpgSign = true\n[gpg]\nprogram = WIRE", "commit -am x"),
        ("[include]\npath = included", "status"),
        ("[includeIf \"onbranch:**\"]\npath = included", "status"),
        ("[core]\nhooksPath = .git/other-hooks", "commit -am x"),
        ("[user]\nname = Hooks in their usual place", "commit -am x"),
    ] {
        let (sample, wire) = with_tripwire();
        configure(&sample.top.join(".git/config"), &section.replace("WIRE", &wire));
        sample.write(".git/included", format!("[core]\nfsmonitor = {wire}\n"));
        let hooks = sample.top.join(if section.contains("hooksPath") { ".git/other-hooks" } else { ".git/hooks" });
        fs::create_dir_all(&hooks).unwrap();
        for hook in HOOKS.split(' ').filter(|_| section.to_lowercase().contains("hooks")) {
            fs::hard_link(&wire, hooks.join(hook)).unwrap();
        }
        use_everything(&sample, |_| {}).await;
        assert_untripped(&sample, proof);
    }
}

#[tokio::test]
async fn no_filter_runs_and_worktrees_refuse_files_that_need_one() {
    for kind in ["clean", "process"] {
        let (sample, wire) = with_tripwire();
        let tree = sample.worktree("early").await.unwrap();
        configure(&sample.top.join(".git/config"), &format!("[filter \"x\"]\n{kind} = {wire}\nsmudge = {wire}"));
        sample.write(".git/info/attributes", "a.txt filter=x\n");
        let history = sample.history("");
        history.undo(&turn(&history, || sample.write("a.txt", "changed")).await).await.unwrap();
        write(&tree.top.join("a.txt"), "plain text");
        assert!(matches!(sample.merge(&tree).await, Err(Error::Filtered(_))));
        assert!(matches!(sample.worktree("late").await, Err(Error::Filtered(_))));
        assert_untripped(&sample, "add a.txt");
    }
}

#[tokio::test]
async fn a_submodules_settings_run_nothing() {
    let (sample, wire) = with_tripwire();
    sample.git("init -q module");
    git(&sample.top.join("module"), "commit -q --allow-empty -m first");
    sample.write(".gitmodules", "[submodule \"module\"]\npath = module\nurl = ./module\nignore = none\n");
    sample.commit();
    configure(&sample.top.join(".git/config"), "[submodule]\nrecurse = true\nactive = .");
    configure(&sample.top.join("module/.git/config"), &format!("[core]\nfsmonitor = {wire}"));
    use_everything(&sample, |_| {}).await;
    assert_untripped(&sample, "status");
}

#[tokio::test]
async fn a_partial_clone_fetches_nothing() {
    let (sample, wire) = with_tripwire();
    let remote = format!("[remote \"origin\"]\nurl = .\npromisor = true\nuploadpack = {wire}");
    configure(&sample.top.join(".git/config"), &remote);
    sample.write(".git/refs/heads/main", "1".repeat(40));
    sample.history("").snapshot().await.unwrap();
    assert!(sample.worktree("one").await.is_err());
    assert_untripped(&sample, "cat-file -p HEAD");
}

#[tokio::test]
async fn neither_core_worktree_nor_a_worktrees_replaced_git_file_redirects_a_write() {
    let (sample, other) = (with_tripwire().0, Sample::new(&[("a.txt", "other")]));
    let untouched = contents(&other.top);
    sample.git(&format!("config core.worktree {}", other.top.display()));
    use_everything(&sample, |top| write(&top.join(".git"), format!("gitdir: {}/.git\n", other.top.display()))).await;
    assert_eq!(contents(&other.top), untouched);
}

#[tokio::test]
async fn a_git_directory_that_leads_elsewhere_gets_no_worktree() {
    let redirections: [fn(&Path, &Path); 5] = [
        |ours, theirs| {
            fs::remove_dir_all(ours).unwrap();
            write(ours, format!("gitdir: {}\n", theirs.display()));
        },
        |ours, theirs| fs::remove_dir_all(ours).and_then(|()| symlink(theirs, ours)).unwrap(),
        |ours, theirs| write(&ours.join("commondir"), theirs.display().to_string()),
        |ours, theirs| symlink(theirs.join("refs/heads"), ours.join("refs/heads/dsh")).unwrap(),
        |ours, theirs| symlink(theirs, ours.with_file_name("../project.worktrees")).unwrap(),
    ];
    for (number, redirect) in redirections.into_iter().enumerate() {
        let (sample, other) = (Sample::new(&[("a", "0")]), Sample::new(&[("a", "other")]));
        let untouched = contents(&other.top);
        redirect(&sample.top.join(".git"), &other.top.join(".git"));
        let history = sample.history("");
        history.undo(&turn(&history, || sample.write("a", "1")).await).await.unwrap();
        assert_eq!(sample.read("a"), "0");
        assert!(matches!(sample.worktree("one").await, Err(Error::Redirected(_))), "{number}");
        assert_eq!(contents(&other.top), untouched);
    }
}
