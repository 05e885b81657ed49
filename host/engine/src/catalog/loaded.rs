//! A package from outside, checked and not yet run.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use thenar_core::{Component, Error, Result, code};
use thenar_gate::Origin;
use thenar_package::{Manifest, Package};
use thenar_store::Provenance;

use crate::catalog::entry::{Entry, PackageTerms, in_memory};

pub struct Loaded {
    pub manifest: Manifest,
    pub skills: Vec<Arc<Entry>>,
    /// Set by whoever has checked it.
    pub provenance: Provenance,
    file: Arc<dyn Component>,
}

impl Loaded {
    /// Errors call the file `name`.
    pub fn new(name: &str, bytes: Vec<u8>) -> Result<Self> {
        let package = Package::read(name, &bytes)?;
        package.manifest.check_not_reserved()?;
        package.manifest.check("skill.toml")?;
        package.check_code()?;
        Ok(Self::of(package.manifest, in_memory(bytes)))
    }

    /// A package with no component, for a runtime that has its code by other means.
    pub fn without_code(manifest: Manifest) -> Self {
        let file = in_memory(manifest.text.clone().into_bytes());
        Self::of(manifest, file)
    }

    fn of(manifest: Manifest, file: Arc<dyn Component>) -> Self {
        let skills = PackageTerms::new(manifest.clone(), file.clone(), Origin::File).into_entries();
        Self { skills, manifest, provenance: Provenance::default(), file }
    }

    pub fn component(&self) -> Arc<dyn Component> {
        self.file.clone()
    }

    pub fn read(path: &Path) -> Result<Self> {
        Self::new(&path.to_string_lossy(), Self::read_unchecked(path)?)
    }

    /// The file's bytes, up to one more than a package may have.
    pub fn read_unchecked(path: &Path) -> Result<Vec<u8>> {
        if path.is_dir() {
            return Err(Error::invalid(format!("{} is a folder, not a package", path.display()))
                .hint("Build it first: thenar skill build DIR"));
        }
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| {
                file.take(thenar_package::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)
            })
            .map_err(|cause| {
                Error::new(
                    code::SKILL_NOT_FOUND,
                    format!("{} cannot be read: {cause}", path.display()),
                )
            })?;
        Ok(bytes)
    }

    pub fn digest(&self) -> &str {
        self.file.digest()
    }

    pub fn bytes(&self) -> Result<Vec<u8>> {
        self.file.bytes()
    }

    /// The skill of that name, or with none the only skill.
    pub fn skill(&self, name: Option<&str>) -> Result<Arc<Entry>> {
        let names = self.skills.iter().map(|entry| &entry.skill.name);
        match (self.skills.as_slice(), name) {
            ([only], None) => Ok(only.clone()),
            (_, None) => {
                let message = format!("{} holds several skills", self.manifest.package.name);
                Err(Error::invalid(message).suggest("", names))
            }
            (skills, Some(name)) => skills
                .iter()
                .find(|entry| entry.skill.name == name)
                .cloned()
                .ok_or_else(|| Error::unknown(code::SKILL_NOT_FOUND, "skill", name, names)),
        }
    }
}
