//! The run's directory on disk: where paths really lead, and the project's instructions. All of it blocks.

use std::{
    fmt::Write,
    fs,
    path::{Path, PathBuf},
};

use workspace::paths::{real_path, without_dots};

use crate::{Category, Failure};

const MAX_INSTRUCTIONS_KIB: u64 = 512;

pub fn real_directory(directory: &Path) -> Result<PathBuf, Failure> {
    let real = dunce::canonicalize(directory).ok().filter(|real| directory.is_absolute() && real.is_dir());
    real.ok_or_else(|| Failure::new(Category::BadDirectory, format!("{} is not a directory.", directory.display())))
}

/// Each path as opencode understands it, followed by where it leads if that differs. `None` if one can't be told.
pub fn resolve(paths: &[PathBuf], directory: &Path, home: Option<&Path>) -> Option<Vec<PathBuf>> {
    let mut resolved = Vec::new();
    for path in paths {
        let absolute = match path.strip_prefix("~") {
            Ok(rest) => home?.join(rest),
            Err(_) => directory.join(path),
        };
        let named = without_dots(&absolute);
        let real = real_path(&named).ok()?;
        resolved.extend([named, real]);
    }
    resolved.dedup();
    Some(resolved)
}

/// Every `AGENTS.md` from the repository's root down to `directory`. The guarded process reads nothing from the
/// project by itself, so they go into the prompt.
pub fn instructions(directory: &Path) -> Result<String, Failure> {
    let root = directory.ancestors().find(|ancestor| ancestor.join(".git").exists()).unwrap_or(directory);
    let levels: Vec<_> = directory.ancestors().take_while(|ancestor| ancestor.starts_with(root)).collect();
    let mut all = String::new();
    for file in levels.iter().rev().map(|level| level.join("AGENTS.md")) {
        // A link to another of the project's documents is common. A link to a secret must not get it read.
        let is_document = |real: &PathBuf| real.starts_with(root) && real.extension().is_some_and(|end| end == "md");
        let Some(real) = dunce::canonicalize(&file).ok().filter(|real| is_document(real) && real.is_file()) else {
            continue;
        };
        let unusable = |why: String| Failure::new(Category::BadDirectory, format!("{}: {why}", file.display()));
        if real.metadata().is_ok_and(|metadata| metadata.len() > MAX_INSTRUCTIONS_KIB << 10) {
            return Err(unusable(format!("larger than {MAX_INSTRUCTIONS_KIB} KiB")));
        }
        let bytes = fs::read(real).map_err(|error| unusable(error.to_string()))?;
        let _ = write!(all, "\n\nInstructions from {}:\n{}", file.display(), String::from_utf8_lossy(&bytes));
    }
    Ok(all)
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    fn tree() -> (tempfile::TempDir, PathBuf) {
        let temporary = tempfile::tempdir().unwrap();
        let root = real_directory(temporary.path()).unwrap();
        for directory in ["work/.git", "work/a/b", "outside/deep"] {
            fs::create_dir_all(root.join(directory)).unwrap();
        }
        (temporary, root)
    }

    #[test]
    fn paths_resolve_to_where_opencode_would_go() {
        let (_keep, root) = tree();
        symlink("../outside/deep", root.join("work/link")).unwrap();
        symlink("link/../unwritten", root.join("work/dangling")).unwrap();
        symlink("loop", root.join("work/loop")).unwrap();
        let resolve = |path: &str| resolve(&[path.into()], &root.join("work"), Some(&root.join("home")));
        for (path, expected) in [
            (".", vec!["work"]),
            ("new/file", vec!["work/new/file"]),
            ("~/../x", vec!["x"]),
            ("./~/x", vec!["work/~/x"]),
            ("link/../x", vec!["work/x"]),
            ("link/new", vec!["work/link/new", "outside/deep/new"]),
            ("dangling", vec!["work/dangling", "outside/unwritten"]),
        ] {
            assert_eq!(resolve(path), Some(expected.iter().map(|path| root.join(path)).collect()), "{path}");
        }
        assert_eq!(resolve("loop"), None);
    }

    #[test]
    fn instructions_come_from_the_projects_documents_only() {
        let (_keep, root) = tree();
        for (file, text) in [("AGENTS.md", "above"), ("work/RULES.md", "rules"), ("work/.env", "secret")] {
            fs::write(root.join(file), text).unwrap();
        }
        symlink("RULES.md", root.join("work/AGENTS.md")).unwrap();
        symlink("../.env", root.join("work/a/AGENTS.md")).unwrap();
        fs::write(root.join("work/a/b/AGENTS.md"), "nearest").unwrap();
        let text = instructions(&root.join("work/a/b")).unwrap();
        let bodies: Vec<_> = text.lines().filter(|line| !line.is_empty() && !line.ends_with(':')).collect();
        assert_eq!(bodies, ["rules", "nearest"]);
    }
}
