//! Compiles a component once, and keeps the code.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;
use std::path::{Path, PathBuf};

use thenar_core::text::shorten;
use thenar_core::{Component, Error, Result, code, sha256};
use wasmtime::component::{Component as Compiled, HasSelf, Linker};
use wasmtime::{Config, Engine};

use crate::guest::Guest;
use crate::{Ready, bindings};

/// Each build of a Python or JavaScript skill leaves tens of megabytes, under two names.
const KEPT_STRAYS: usize = 16;

pub(crate) fn prune(cache: &Path, wanted: &[&str]) {
    let is_stray = |name: &str| {
        name.ends_with(".cwasm") && !wanted.iter().any(|digest| name.starts_with(digest))
    };
    let files = cache.read_dir().into_iter().flatten().flatten();
    let mut strays: Vec<_> =
        files.filter(|file| is_stray(&file.file_name().to_string_lossy())).collect();
    strays.sort_by_cached_key(|file| {
        std::cmp::Reverse(file.metadata().and_then(|about| about.modified()).ok())
    });
    for file in strays.iter().skip(KEPT_STRAYS) {
        let _ = std::fs::remove_file(file.path());
        let _ = std::fs::remove_file(checksum_path(&file.path()));
    }
}

fn checksum_path(code: &Path) -> PathBuf {
    code.with_extension("crc32")
}

/// It only has to notice damage, since nobody else can write the folder, and it is on the way to
/// every first task. So it is a fast checksum and no digest.
fn checksum_of(code: &Path) -> std::io::Result<String> {
    let mut file = std::fs::File::open(code)?;
    let mut checksum = crc32fast::Hasher::new();
    let mut block = vec![0; 1 << 16];
    loop {
        match file.read(&mut block)? {
            0 => return Ok(format!("{:08x}", checksum.finalize())),
            length => checksum.update(&block[..length]),
        }
    }
}

fn link(code: &Path, other_name: &Path) -> std::io::Result<()> {
    std::fs::copy(checksum_path(code), checksum_path(other_name))?;
    std::fs::hard_link(code, other_name)
}

pub(crate) struct Compiler {
    linker: Linker<Guest>,
    cache: PathBuf,
    /// Differs between builds of wasmtime whose code differs.
    compatibility: u64,
}

impl Compiler {
    pub fn new(cache: PathBuf) -> Result<Self> {
        let build = || -> wasmtime::Result<Linker<Guest>> {
            let mut linker = Linker::new(&Engine::new(Config::new().epoch_interruption(true))?);
            wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
            bindings::Skill::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
            Ok(linker)
        };
        let linker = build().map_err(|cause| {
            Error::new(code::INTERNAL, format!("the sandbox cannot start: {cause:#}"))
        })?;
        let mut hasher = DefaultHasher::new();
        linker.engine().precompile_compatibility_hash().hash(&mut hasher);
        Ok(Self { linker, cache, compatibility: hasher.finish() })
    }

    #[allow(unsafe_code, reason = "wasmtime cannot check compiled code")]
    fn read_cache(&self, file: &Path) -> Option<Compiled> {
        if checksum_of(file).ok()? != std::fs::read_to_string(checksum_path(file)).ok()? {
            return None;
        }
        // SAFETY: only `write_cache` writes this file, whole and never in place, in a folder
        // private to the user, and it still has the checksum that `write_cache` gave it.
        unsafe { Compiled::deserialize_file(self.linker.engine(), file) }.ok()
    }

    fn write_cache(&self, file: &Path, compiled: &Compiled) -> wasmtime::Result<()> {
        let next = tempfile::NamedTempFile::new_in(&self.cache)?;
        std::fs::write(&next, compiled.serialize()?)?;
        next.as_file().sync_all()?;
        std::fs::write(checksum_path(file), checksum_of(next.path())?)?;
        next.persist(file)?;
        Ok(())
    }

    fn cache_path(&self, digest: &str) -> PathBuf {
        self.cache.join(format!("{digest}-{:016x}.cwasm", self.compatibility))
    }

    /// Code is also kept under the digest of the code alone, so that packages which differ only in
    /// their manifests are compiled once. A cache that cannot be written only slows the next start.
    fn compile(&self, package: &[u8], file: &Path) -> wasmtime::Result<Compiled> {
        let code = thenar_package::without_manifest(package);
        let shared = self.cache_path(&sha256(code));
        let compiled = match self.read_cache(&shared) {
            Some(compiled) => compiled,
            None => {
                let compiled = Compiled::new(self.linker.engine(), code)?;
                let _ = self.write_cache(&shared, &compiled);
                compiled
            }
        };
        if shared != file && link(&shared, file).is_err() {
            let _ = self.write_cache(file, &compiled);
        }
        Ok(compiled)
    }

    pub fn load(&self, component: &dyn Component) -> Result<Ready> {
        let invalid = |cause: wasmtime::Error| {
            Error::new(
                code::INVALID_PACKAGE,
                format!("the component cannot run: {}", shorten(&format!("{cause:#}"), 400)),
            )
        };
        let file = self.cache_path(component.digest());
        let compiled = match self.read_cache(&file) {
            Some(compiled) => compiled,
            None => self.compile(&component.bytes()?, &file).map_err(invalid)?,
        };
        self.linker.instantiate_pre(&compiled).and_then(Ready::new).map_err(invalid)
    }
}
