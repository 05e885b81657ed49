//! A folder with `skill.toml` in it, and how it becomes a package.

use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use thenar_core::{Error, Result, sha256};
use thenar_package::{Manifest, pack, pack_flows, wit};
use walkdir::WalkDir;

use crate::{Language, files, toolchain};

static SDKS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../sdk");
const SOURCES: [&str; 10] = ["py", "so", "js", "mjs", "cjs", "ts", "mts", "json", "c", "h"];

/// With the files that its steps include, whose paths start at its folder. Errors call it `name`.
pub fn read_manifest(name: &str, path: &Path) -> Result<Manifest> {
    Manifest::parse_with_files(name, &files::read(path)?, |included| {
        if !included.ends_with(".toml") || Path::new(included).has_root() {
            return Err(Error::invalid(format!(
                "{name} includes {}, which is not a relative path to a .toml file",
                thenar_core::text::quote(included)
            )));
        }
        files::read(&path.parent().unwrap_or(Path::new("")).join(included))
    })
}

pub struct Project {
    pub folder: PathBuf,
    pub manifest: Manifest,
}

impl Project {
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join("skill.toml");
        if !path.exists() {
            return Err(Error::invalid(format!("there is no skill.toml in {}", folder.display()))
                .hint("Start a skill with: thenar skill new DIR"));
        }
        let name = path.strip_prefix(".").unwrap_or(&path).to_string_lossy();
        let manifest = read_manifest(&name, &path)?;
        manifest.check_not_reserved()?;
        manifest.check(&name)?;
        Ok(Self { folder: folder.into(), manifest })
    }

    /// Where `skill build` puts the package.
    pub fn default_output(&self) -> PathBuf {
        let name = self.manifest.package.name.rsplit('/').next().unwrap_or_default();
        self.folder.join(format!("{name}.wasm"))
    }

    /// Writes the SDK and the WIT into `.thenar`, and gives their digest.
    pub(crate) fn write_sdk(&self, language: Language) -> Result<String> {
        // Python and JavaScript import all of their world, used or not, so theirs is narrowed to
        // the manifest. The other languages' linkers drop what is not used.
        let narrow_to = match language {
            Language::Python | Language::Js => Some(&self.manifest),
            Language::Rust | Language::C | Language::Flow | Language::Go => None,
        };
        let wit = wit::files(narrow_to)
            .into_iter()
            .map(|(name, text)| (Path::new("wit").join(name), text));
        let sdk = files::embedded(&SDKS, language.name()).into_iter().map(|(path, text)| {
            (
                Path::new("sdk").join(language.name()).join(path),
                text.replace("workspace = \"../../skills\"\n", ""),
            )
        });
        let all: Vec<(PathBuf, String)> = wit.chain(sdk).collect();
        for (path, text) in &all {
            files::write(&self.folder.join(".thenar").join(path), text)?;
        }
        Ok(sha256(format!("{all:?}")))
    }

    /// Changes when a source file or a library in the folder does.
    fn sources_digest(&self) -> String {
        let walk = WalkDir::new(&self.folder).follow_links(true).sort_by_file_name().into_iter();
        let entries = walk
            .filter_entry(|entry| entry.file_name() != ".thenar" && entry.file_name() != ".git")
            .flatten();
        let is_test = |name: &str| {
            name == "conftest.py" || name.starts_with("test_") && name.ends_with(".py")
        };
        let entries = entries.filter(|entry| !is_test(&entry.file_name().to_string_lossy()));
        let sources = entries.filter(|entry| {
            SOURCES.iter().any(|kind| entry.path().extension().is_some_and(|own| own == *kind))
        });
        let facts = sources.map(|entry| {
            let about = entry.metadata().ok().map(|about| (about.len(), about.modified().ok()));
            format!("{:?}\n", (entry.path().strip_prefix(&self.folder), about))
        });
        sha256(facts.collect::<String>())
    }

    /// Runs `compile` only if the SDK or the sources have changed, and gives the built file.
    ///
    /// These toolchains are slow, and each run gives other bytes, which the host would have to
    /// compile again.
    fn compile_if_changed(
        &self,
        sdk_digest: String,
        compile: impl FnOnce() -> Result<()>,
    ) -> Result<PathBuf> {
        let stamp = self.folder.join(".thenar/stamp");
        let wanted = sdk_digest + &self.sources_digest();
        let built = self.folder.join(toolchain::OUTPUT);
        if !built.exists() || files::read(&stamp).ok().as_deref() != Some(wanted.as_bytes()) {
            files::write(&stamp, "")?;
            compile()?;
            files::write(&stamp, wanted)?;
        }
        Ok(built)
    }

    /// Gives the package's bytes. The toolchain's messages go to standard error.
    pub fn build(&self) -> Result<Vec<u8>> {
        if !self.manifest.needs_code() {
            return pack_flows(&self.manifest);
        }
        let (main, language) = Language::of(&self.folder)?;
        let sdk = self.write_sdk(language)?;
        let built = match language {
            Language::Rust => toolchain::rust(&self.folder)?,
            Language::Go => toolchain::go(&self.folder)?,
            Language::Python => self.compile_if_changed(sdk, || toolchain::python(self))?,
            Language::Js => self.compile_if_changed(sdk, || toolchain::js(self, main))?,
            Language::C | Language::Flow => {
                self.compile_if_changed(sdk, || toolchain::c(&self.folder))?
            }
        };
        pack(&self.manifest.package.name, &files::read(&built)?, &self.manifest)
    }
}
