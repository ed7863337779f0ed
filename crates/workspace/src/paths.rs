//! Which paths lie inside a workspace, and which of those are protected.

use std::{
    fs, io,
    path::{Component, Path, PathBuf},
};

const LONGEST_PATH: usize = 4096;
const MOST_LINKS: u8 = 40;

/// Files and directories that hold secrets, at any depth. `*` stands for any part of one name.
const SECRET: &str = ".env .env.* .env-* .env_* *.env .envrc .dev.vars .netrc _netrc .npmrc .yarnrc.yml .pypirc \
    .pgpass .htpasswd .git-credentials .git/config .ssh .gnupg .aws .azure .kube .docker/config.json .config/gh \
    .config/gcloud opencode/auth.json opencode/opencode.db* credentials.json credentials.toml credentials.yaml \
    credentials.yml .credentials* secrets.json secrets.toml secrets.yaml secrets.yml .secrets id_rsa id_dsa id_ecdsa \
    id_ed25519 *.pem *.key *.p12 *.pfx *.jks *.keystore *.tfvars *.tfstate *.tfstate.backup";

/// Made to be shared, whatever [`SECRET`] says.
const TEMPLATES: &str = ".env.example .env.sample .env.template";

/// What instructs a later turn, or is run without anyone asking for it.
const STEERING: &str = ".git .gitattributes .gitmodules .githooks .husky .pre-commit-config.yaml .github/workflows \
    .gitlab-ci.yml .vscode .mcp.json agents.md agents.*.md claude.md claude.*.md .dsh .agents .claude .opencode \
    opencode.json opencode.jsonc";

/// From the least protected to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Ordinary,
    /// Inside; free to read, but protected from editing.
    Steering,
    /// Inside; protected from reading and editing.
    Secret,
    Outside,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Located {
    /// Absolute, with no link and no `..` left. It need not exist.
    pub real: PathBuf,
    pub standing: Standing,
}

/// Looks at the disk when it is made and when it is asked, so make one for each request.
#[derive(Clone, Debug)]
pub struct Workspace {
    root: PathBuf,
    dsh_home: PathBuf,
    /// Where the protected names at the top lead, if they are links.
    linked: Vec<Located>,
}

impl Workspace {
    /// Both paths are absolute. Nothing under `dsh_home` counts as inside.
    pub fn new(root: &Path, dsh_home: &Path) -> Self {
        let [root, dsh_home] = [root, dsh_home].map(|path| real_path(path).unwrap_or_else(|_| path.to_owned()));
        let links = fs::read_dir(&root).into_iter().flatten().flatten().filter_map(|entry| {
            entry.file_type().ok().filter(fs::FileType::is_symlink)?;
            Some(Located { real: real_path(&entry.path()).ok()?, standing: by_name(entry.file_name().as_ref()) })
        });
        Self { linked: links.collect(), root, dsh_home }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// `path` is absolute or starts at the root; `~` is an ordinary name. It is protected if either its name or what
    /// it leads to is.
    pub fn locate(&self, path: &Path) -> io::Result<Located> {
        let path = self.root.join(path);
        let (named, real) = (without_dots(&path), real_path(&path)?);
        // The system follows a link before `..`, and Node drops both unseen.
        if path != named && real_path(&named)? != real {
            return Err(io::Error::other("`..` after a link can mean two different files"));
        }
        let standing = match real.strip_prefix(&self.root) {
            Ok(inside) if self.root.is_absolute() && !real.starts_with(&self.dsh_home) => {
                let linked = self.linked.iter().filter(|link| real.starts_with(&link.real)).map(|link| link.standing);
                let named = named.strip_prefix(&self.root).map(by_name);
                linked.chain(named).fold(by_name(inside), Standing::max)
            }
            _ => Standing::Outside,
        };
        Ok(Located { real, standing })
    }
}

/// Goes by the name alone, for a path that need not be on disk, such as one in a diff.
pub fn is_secret(path: &Path) -> bool {
    by_name(path) == Standing::Secret
}

/// The secret files and all of `dsh_home`, as globs over absolute paths with `/`, to be matched in lower case.
/// The last that fits decides, and `!` makes an exception.
pub fn secret_globs(dsh_home: &Path) -> Vec<String> {
    let real = real_path(dsh_home).unwrap_or_else(|_| dsh_home.to_owned());
    let home = real.to_string_lossy().replace('\\', "/").replace(['*', '[', ']', '{', '}', '!'], "?");
    let files = SECRET.split_whitespace().map(|name| format!("**/{name}"));
    let templates = TEMPLATES.split_whitespace().map(|name| format!("!**/{name}"));
    let directories = SECRET.split_whitespace().map(|name| format!("**/{name}/**"));
    files.chain(templates).chain(directories).chain([format!("{home}/**")]).collect()
}

fn by_name(path: &Path) -> Standing {
    let mut names: Vec<_> = path.iter().map(|name| folded(&name.to_string_lossy())).collect();
    names.pop_if(|last| TEMPLATES.split_whitespace().any(|template| template == last));
    let is_in = |list: &str| {
        list.split_whitespace().any(|pattern| {
            let parts = pattern.split('/');
            names.windows(parts.clone().count()).any(|run| parts.clone().zip(run).all(|(part, name)| fits(part, name)))
        })
    };
    if is_in(SECRET) {
        Standing::Secret
    } else if is_in(STEERING) {
        Standing::Steering
    } else {
        Standing::Ordinary
    }
}

/// One spelling for all that macOS or Windows take as the same name, such as `.ENV`, `.env.` and `.env::$DATA`.
fn folded(name: &str) -> String {
    let file = name.split_once(':').map_or(name, |(file, _stream)| file);
    file.trim_end_matches(['.', ' ']).to_uppercase().to_lowercase()
}

fn fits(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => pattern == name,
    }
}

/// Takes `..` out of the text, as Node and opencode do before the system sees any link in a path.
pub fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, part| {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
        plain
    })
}

/// Where a write to `path` would land, also through a link whose target does not exist yet.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    if path.as_os_str().len() > LONGEST_PATH {
        return Err(io::Error::other(format!("the path is longer than {LONGEST_PATH} bytes")));
    }
    follow(path, &mut 0)
}

fn follow(path: &Path, links: &mut u8) -> io::Result<PathBuf> {
    if let Ok(real) = dunce::canonicalize(path) {
        return Ok(real);
    }
    let mut real = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(real.pop()),
            Component::Normal(name) => {
                let next = real.join(name);
                real = match fs::read_link(&next) {
                    Ok(_) if *links == MOST_LINKS => return Err(io::Error::other("its links go round in a circle")),
                    Ok(target) => {
                        *links += 1;
                        follow(&real.join(target), links)?
                    }
                    // This gives an existing name the case that it has on disk.
                    Err(_) => dunce::canonicalize(&next).unwrap_or(next),
                };
            }
            start => real.push(start),
        }
    }
    Ok(real)
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use super::{Standing::*, *};

    fn sample() -> (tempfile::TempDir, Workspace) {
        let top = tempfile::tempdir().unwrap();
        let root = top.path().join("work");
        for directory in ["work/src/deep", "work/state", "work/.git", "work-other", "elsewhere/deep"] {
            fs::create_dir_all(top.path().join(directory)).unwrap();
        }
        for (link, target) in [
            ("out", "../elsewhere/deep"),
            ("dangling", "../elsewhere/new.txt"),
            ("dangling-in", "src/new.txt"),
            ("chain", "dangling"),
            ("notes", "src/.env"),
            ("hooks", ".git/hooks"),
            ("deep", "src/deep"),
            ("circle", "circle"),
            (".env.local", "src/values"),
            ("AGENTS.md", "src/guide.md"),
            ("../shortcut", "work"),
        ] {
            symlink(target, root.join(link)).unwrap();
        }
        let workspace = Workspace::new(&top.path().join("shortcut"), &root.join("state"));
        (top, workspace)
    }

    #[test]
    fn a_path_stands_where_it_leads() {
        let (_top, workspace) = sample();
        for (standing, paths) in [
            (Ordinary, ". src/new/file.rs src/../a ../work/a ../shortcut/a dangling-in ~/a .env.example src/env.rs"),
            (Outside, ".. / ../work-other/a new/../../a out out/new/a dangling chain new/../out state state/new/a"),
            (Secret, ".env .ENV a/.env.prod .env. .env::$DATA notes .env.local src/values .ssh/.env.example a.PEM"),
            (Secret, ".git/config .env/a"),
            (Steering, ".git .GIT/hooks/a hooks/a a/agents.md AGENTſ.md src/guide.md .dsh/a .agents/a opencode.json"),
        ] {
            for path in paths.split(' ') {
                assert_eq!(workspace.locate(path.as_ref()).unwrap().standing, standing, "{path}");
            }
        }
        assert_eq!(workspace.locate("dangling-in".as_ref()).unwrap().real, workspace.root().join("src/new.txt"));
    }

    #[test]
    fn a_path_without_one_meaning_is_an_error() {
        let (_top, workspace) = sample();
        for path in ["circle", "out/../a", "deep/../../a", &"a/".repeat(LONGEST_PATH)] {
            assert!(workspace.locate(path.as_ref()).is_err(), "{path}");
        }
    }

    #[test]
    fn nothing_is_inside_a_workspace_in_dshs_home() {
        let (top, workspace) = sample();
        let inner = Workspace::new(workspace.root(), top.path());
        assert_eq!(inner.locate("src".as_ref()).unwrap().standing, Outside);
    }
}
