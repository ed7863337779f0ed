//! Writing into a directory in which anything may be a link.
//! A link on the way is refused; and should one appear after that check, the directory's handle still confines the write.

use std::{
    fs,
    io::{self, Write},
    path::Path,
};

use cap_std::fs::{Dir, OpenOptions};

use super::{Error, Result, program};

pub enum Form {
    Link,
    File { executable: bool, private: bool },
}

pub struct Disk(Dir);

impl Disk {
    /// `root` was a real path when it was recorded, and must still be one.
    pub fn open(root: &Path) -> Result<Self> {
        let directory =
            Dir::open_ambient_dir(root, cap_std::ambient_authority()).map_err(|cause| Error::opening(root, cause))?;
        if dunce::canonicalize(root)? != root {
            return Err(Error::Redirected(root.to_owned()));
        }
        Ok(Self(directory))
    }

    /// Also removes the directories that this leaves empty.
    pub fn remove(&self, path: &Path) -> io::Result<()> {
        self.refuse_links(parent(path))?;
        self.0.remove_file(path)?;
        let _ = directories(parent(path)).try_for_each(|directory| self.0.remove_dir(directory));
        Ok(())
    }

    pub fn make_directory(&self, path: &Path) -> io::Result<()> {
        self.refuse_links(path)?;
        directories(path).next().map_or(Ok(()), |path| self.0.create_dir_all(path))
    }

    /// Fails if anything but an empty directory is there.
    pub fn create(&self, path: &Path, form: &Form, content: &[u8]) -> io::Result<()> {
        self.make_directory(parent(path))?;
        let _ = self.0.remove_dir(path);
        self.write_new(path, form, content, None)
    }

    /// By renaming, so that the file is never half written and a hard link to it is left alone.
    pub fn replace(&self, path: &Path, form: &Form, content: &[u8]) -> io::Result<()> {
        self.make_directory(parent(path))?;
        let old = self.0.symlink_metadata(path).ok().filter(cap_std::fs::Metadata::is_file);
        let draft = path.with_file_name(format!(".dsh-lark-{}", std::process::id()));
        let written = self.write_new(&draft, form, content, old.map(|old| old.permissions()));
        written.and_then(|()| self.0.rename(&draft, &self.0, path)).inspect_err(|_| drop(self.0.remove_file(&draft)))
    }

    fn write_new(&self, path: &Path, form: &Form, content: &[u8], old: Option<Permissions>) -> io::Result<()> {
        let &Form::File { executable, private } = form else {
            #[cfg(unix)]
            return self.0.symlink_contents(program::path(content), path);
            #[cfg(not(unix))]
            return self.0.symlink_file(program::path(content), path);
        };
        let mut file = self.0.open_with(path, OpenOptions::new().write(true).create_new(true))?;
        let permissions = old.map_or_else(|| file.metadata().map(|new| new.permissions()), Ok)?;
        file.set_permissions(adjusted(&permissions, executable, private))?;
        file.write_all(content)
    }

    fn refuse_links(&self, directory: &Path) -> io::Result<()> {
        if directories(directory).any(|step| self.0.symlink_metadata(step).is_ok_and(|found| found.is_symlink())) {
            return Err(io::Error::other(format!("{} is behind a link", directory.display())));
        }
        Ok(())
    }
}

type Permissions = cap_std::fs::Permissions;

#[cfg(unix)]
fn adjusted(permissions: &Permissions, executable: bool, private: bool) -> Permissions {
    use cap_std::fs::PermissionsExt;
    let plain = permissions.mode() & if private { 0o600 } else { 0o666 };
    Permissions::from_mode(if executable { plain | (plain & 0o444) >> 2 } else { plain })
}

#[cfg(not(unix))]
fn adjusted(permissions: &Permissions, _executable: bool, _private: bool) -> Permissions {
    permissions.clone()
}

#[cfg(unix)]
pub fn is_private(file: &fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(file) & 0o044 == 0
}

#[cfg(not(unix))]
pub fn is_private(_file: &fs::Metadata) -> bool {
    false
}

/// Whether no link lies between `root` and the last name of `path`.
pub fn is_direct(root: &Path, path: &Path) -> bool {
    directories(parent(path)).all(|step| !root.join(step).is_symlink())
}

fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// A relative directory and those above it.
fn directories(deepest: &Path) -> impl Iterator<Item = &Path> {
    deepest.ancestors().filter(|step| !step.as_os_str().is_empty())
}
