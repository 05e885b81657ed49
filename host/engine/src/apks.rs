//! The only APKs that a skill or an agent can name: those in the operator's folders.

use std::io::Read;
use std::path::{Component, Path, PathBuf};

use serde_json::json;
use thenar_android::apk::{Apk, MAX_BYTES};
use thenar_core::text::{one_line, quote, shorten};
use thenar_core::{Error, Result, code};
use thenar_store::{Actor, write_private};

use crate::Engine;

const HOW: &str =
    "The operator can run: thenar apk add FILE, or list a folder under apps.build_folders in config.toml.";

fn read(name: &str, path: &Path) -> Result<(Apk, Vec<u8>)> {
    let unreadable = |cause: std::io::Error| Error::invalid(format!("{name} cannot be read: {cause}"));
    let about = path.metadata().map_err(unreadable)?;
    if !about.is_file() || about.len() > MAX_BYTES {
        return Err(Error::new(code::INVALID_APK, format!("{name} is not a file of at most {} MiB", MAX_BYTES >> 20)));
    }
    let mut content = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut content))
        .map_err(unreadable)?;
    Ok((Apk::read(name, &content)?, content))
}

fn is_apk(path: &Path) -> bool {
    path.extension().is_some_and(|kind| kind.eq_ignore_ascii_case("apk"))
}

/// `inner` in `folder`, if it is there and no step on the way leads out or is a link.
fn inside(folder: &Path, inner: &Path) -> Option<PathBuf> {
    inner.components().try_fold(folder.to_owned(), |path, part| match part {
        Component::Normal(name) => {
            Some(path.join(name)).filter(|path| path.symlink_metadata().is_ok_and(|about| !about.is_symlink()))
        }
        _ => None,
    })
}

impl Engine {
    fn apk_folders(&self) -> Vec<PathBuf> {
        std::iter::once(self.store.home().join("apks")).chain(self.config.apps.build_folders.clone()).collect()
    }

    /// The names of the APKs at the top of the operator's folders.
    pub fn apk_names(&self) -> Vec<String> {
        let entries =
            self.apk_folders().into_iter().flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
        let files = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()) && is_apk(&entry.path()));
        let mut names: Vec<String> = files.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort();
        names
    }

    /// What is described is what is given, so the file cannot change in between. It blocks.
    pub fn apk(&self, name: &str) -> Result<(Apk, Vec<u8>)> {
        let (path, shown) = (Path::new(name), quote(&shorten(&one_line(name), 120)));
        let within = |folder: &PathBuf| inside(folder, path.strip_prefix(folder).unwrap_or(path));
        let mut found: Vec<PathBuf> = self.apk_folders().iter().filter(|_| is_apk(path)).filter_map(within).collect();
        found.dedup();
        match found.as_slice() {
            [only] => read(&shown, only),
            // It does not say whether some other path exists.
            [] => Err(Error::invalid(format!(
                "{shown} is not an .apk file in apks/ or in a build folder, or it is a link"
            ))
            .hint(
                match self.apk_names().into_iter().find(|known| path.file_name() == Some(known.as_ref())) {
                    Some(known) => format!("For the one in the operator's folders, say {}.", quote(&one_line(&known))),
                    None => HOW.into(),
                },
            )),
            _ => Err(Error::invalid(format!("{shown} is in more than one of the operator's folders"))
                .hint("Give its whole path.")),
        }
    }

    /// Copies a file into `apks/`, and gives its name there. Only the operator may call this.
    pub fn add_apk(&self, file: &Path, replace: bool, caller: &str) -> Result<(String, Apk)> {
        let (apk, content) = read(&file.to_string_lossy(), file)?;
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let name = if is_apk(file) { name.into_owned() } else { format!("{name}.apk") };
        // A new build of the same app is what is usually meant.
        if let Some((other, _)) =
            read(&name, &self.apk_folders()[0].join(&name)).ok().filter(|(other, _)| other.app != apk.app && !replace)
        {
            return Err(Error::new(code::CONFLICT, format!("apks/{name} is another app, {}", other.app))
                .hint("Rename the file, or add --replace."));
        }
        write_private(&self.apk_folders()[0].join(&name), &content)?;
        self.store.audit(
            &Actor::operator(caller),
            "apk",
            json!({"name": name, "app": apk.app, "sha256": apk.sha256}),
        )?;
        Ok((name, apk))
    }

    /// Deletes a file in `apks/`, never one in a build folder. Only the operator may call this.
    pub fn remove_apk(&self, name: &str, caller: &str) -> Result<()> {
        let missing = || Error::new(code::NOT_FOUND, format!("{} is not in apks/", quote(&one_line(name))));
        let path = inside(&self.apk_folders()[0], Path::new(name)).filter(|path| is_apk(path)).ok_or_else(missing)?;
        std::fs::remove_file(&path).map_err(|cause| Error::storage(path.display(), cause))?;
        self.store.audit(&Actor::operator(caller), "apk_remove", json!({"name": name}))
    }
}
