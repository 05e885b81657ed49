//! The only APKs that a skill or an agent can name: those in the operator's folders.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::json;
use thenar_android::apk::{self, MAX_BYTES};
use thenar_config::Config;
use thenar_core::text::{one_line, quote, shorten};
use thenar_core::{Error, Result, code};
use thenar_device::Apk;
use thenar_gate::ApkSource;
use thenar_store::{Actor, AuditLog, write_private};

const HOW_TO_ADD: &str = "The operator can run: thenar apk add FILE, \
                          or list a folder under apps.build_folders in config.toml.";

fn read_file(name: &str, path: &Path) -> Result<(Apk, Vec<u8>)> {
    let unreadable =
        |cause: std::io::Error| Error::invalid(format!("{name} cannot be read: {cause}"));
    let metadata = path.metadata().map_err(unreadable)?;
    if !metadata.is_file() || metadata.len() > MAX_BYTES {
        let message = format!("{name} is not a file of at most {} MiB", MAX_BYTES >> 20);
        return Err(Error::new(code::INVALID_APK, message));
    }
    let mut content = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut content))
        .map_err(unreadable)?;
    Ok((apk::read(name, &content)?, content))
}

fn is_apk(path: &Path) -> bool {
    path.extension().is_some_and(|kind| kind.eq_ignore_ascii_case("apk"))
}

fn apk_inside(folder: &Path, inner: &Path) -> Option<PathBuf> {
    if is_apk(inner) { crate::folders::file_inside(folder, inner) } else { None }
}

/// Which file of the same name a new one may replace.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Overwrite {
    SameApp,
    Any,
}

pub struct Apks {
    /// `apks/` in the data folder.
    own_folder: PathBuf,
    build_folders: Vec<PathBuf>,
    audit: AuditLog,
}

impl Apks {
    pub(crate) fn new(home: &Path, config: &Config, audit: AuditLog) -> Self {
        Self {
            own_folder: home.join("apks"),
            build_folders: config.apps.build_folders.clone(),
            audit,
        }
    }

    fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.own_folder].into_iter().chain(&self.build_folders)
    }

    /// The names of the APKs at the top of the operator's folders.
    pub fn names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for entry in self.folders().flat_map(|folder| folder.read_dir()).flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_file()) && is_apk(&entry.path()) {
                names.extend(entry.file_name().into_string());
            }
        }
        names.sort();
        names
    }

    /// Copies a file into `apks/`, and gives its name there. Only the operator may call this.
    pub fn add(&self, file: &Path, overwrite: Overwrite, caller: &str) -> Result<(String, Apk)> {
        let (apk, content) = read_file(&file.to_string_lossy(), file)?;
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let name = if is_apk(file) { name.into_owned() } else { format!("{name}.apk") };
        let copy = self.own_folder.join(&name);
        if overwrite == Overwrite::SameApp
            && let Ok((other, _)) = read_file(&name, &copy)
            && other.app != apk.app
        {
            return Err(Error::new(
                code::CONFLICT,
                format!("apks/{name} is another app, {}", other.app),
            )
            .hint("Rename the file, or add --replace."));
        }
        write_private(&copy, &content)?;
        let detail = json!({"name": name, "app": apk.app, "sha256": apk.sha256});
        self.audit.append(&Actor::operator(caller), "apk", detail)?;
        Ok((name, apk))
    }

    /// Deletes a file in `apks/`, never one in a build folder. Only the operator may call this.
    pub fn remove(&self, name: &str, caller: &str) -> Result<()> {
        let Some(path) = apk_inside(&self.own_folder, Path::new(name)) else {
            return Err(Error::new(
                code::NOT_FOUND,
                format!("{} is not in apks/", quote(&one_line(name))),
            ));
        };
        std::fs::remove_file(&path).map_err(|cause| Error::storage(path.display(), cause))?;
        self.audit.append(&Actor::operator(caller), "apk_remove", json!({"name": name}))
    }

    /// It does not say whether some other path exists.
    fn hint_for_missing(&self, path: &Path) -> String {
        match self.names().into_iter().find(|known| path.file_name() == Some(known.as_ref())) {
            Some(known) => {
                format!("For the one in the operator's folders, say {}.", quote(&one_line(&known)))
            }
            None => HOW_TO_ADD.into(),
        }
    }
}

impl ApkSource for Apks {
    fn read(&self, name: &str) -> Result<(Apk, Vec<u8>)> {
        let path = Path::new(name);
        let shown = quote(&shorten(&one_line(name), 120));
        let within =
            |folder: &PathBuf| apk_inside(folder, path.strip_prefix(folder).unwrap_or(path));
        let mut found: Vec<PathBuf> = self.folders().filter_map(within).collect();
        found.dedup();
        match found.as_slice() {
            [only] => read_file(&shown, only),
            [] => {
                let why = "is not an .apk file in apks/ or in a build folder, or it is a link";
                Err(Error::invalid(format!("{shown} {why}")).hint(self.hint_for_missing(path)))
            }
            _ => {
                let message = format!("{shown} is in more than one of the operator's folders");
                Err(Error::invalid(message).hint("Give its whole path."))
            }
        }
    }
}
