//! The package file: a component with one custom section that holds the manifest.

use thenar_core::{Capability, Error, Result, code, text};

use wasm_encoder::{ComponentSection, CustomSection};
use wasmparser::{Chunk, Parser, Payload};

use crate::Manifest;

pub const MAX_BYTES: usize = 64 << 20;
pub const SECTION: &str = "thenar-manifest";

/// What a package file declares.
#[derive(Debug)]
pub struct Package {
    pub manifest: Manifest,
    /// The names of the component's imports.
    pub imports: Vec<String>,
    exports_run: bool,
}

/// What the outermost component holds.
#[derive(Default)]
pub(crate) struct Sections<'a> {
    pub manifests: Vec<&'a [u8]>,
    imports: Vec<String>,
    exports_run: bool,
}

pub(crate) fn invalid(name: &str, why: impl std::fmt::Display) -> Error {
    Error::new(code::INVALID_PACKAGE, format!("{name} {why}"))
}

pub(crate) fn sections<'a>(name: &str, mut bytes: &'a [u8]) -> Result<Sections<'a>> {
    if bytes.len() > MAX_BYTES {
        return Err(invalid(name, format_args!("is larger than {} MiB", MAX_BYTES >> 20)));
    }
    if !Parser::is_component(bytes) {
        let what = if Parser::is_core_wasm(bytes) {
            "is a bare module, not a package"
        } else {
            "is not a WebAssembly component"
        };
        return Err(invalid(name, what)
            .hint("Make a package with thenar skill build, or thenar skill pack."));
    }
    let broken = |why: &dyn std::fmt::Display| invalid(name, format_args!("is damaged: {why}"));
    let mut found = Sections::default();
    let mut parser = Parser::new(0);
    loop {
        let Chunk::Parsed { consumed, payload } =
            parser.parse(bytes, true).map_err(|cause| broken(&cause))?
        else {
            return Err(broken(&"it is cut short"));
        };
        bytes = &bytes[consumed..];
        match payload {
            Payload::CustomSection(section) if section.name() == SECTION => {
                found.manifests.push(section.data())
            }
            Payload::ComponentExportSection(section) => {
                found.exports_run |=
                    section.into_iter().flatten().any(|export| export.name.name == "run");
            }
            Payload::ComponentImportSection(section) => {
                for import in section {
                    let import = import.map_err(|cause| broken(&cause))?;
                    if !matches!(import.ty, wasmparser::ComponentTypeRef::Type(_)) {
                        found.imports.push(import.name.name.to_owned());
                    }
                }
            }
            Payload::ModuleSection { unchecked_range, .. }
            | Payload::ComponentSection { unchecked_range, .. } => {
                bytes =
                    bytes.get(unchecked_range.len()..).ok_or_else(|| broken(&"it is cut short"))?;
            }
            Payload::End(_) => return Ok(found),
            _ => {}
        }
    }
}

/// The component that a package was made of, if its manifest is at the end, where `pack` puts it.
/// Otherwise the whole package.
pub fn without_manifest(package: &[u8]) -> &[u8] {
    let Some(manifest) = sections("", package).ok().and_then(|mut found| found.manifests.pop())
    else {
        return package;
    };
    let is_last = manifest.as_ptr_range().end == package.as_ptr_range().end;
    let mut section = Vec::new();
    CustomSection { name: SECTION.into(), data: manifest.into() }.append_to_component(&mut section);
    match package.strip_suffix(section.as_slice()) {
        Some(code) if is_last => code,
        _ => package,
    }
}

/// WASI imports are allowed, because the host gives them nothing but clocks and random bytes.
fn is_wasi(import: &str) -> bool {
    let package = import.strip_prefix("wasi:").and_then(|rest| rest.split('/').next());
    import.contains("@0.2.")
        && matches!(package, Some("cli" | "clocks" | "filesystem" | "io" | "random" | "sockets"))
}

impl Package {
    /// Errors call the file `name`.
    pub fn read(name: &str, bytes: &[u8]) -> Result<Self> {
        let Sections { manifests, imports, exports_run } = sections(name, bytes)?;
        match manifests.as_slice() {
            [manifest] => Ok(Self {
                manifest: Manifest::parse("skill.toml", manifest)?,
                imports,
                exports_run,
            }),
            [] => Err(invalid(name, "has no manifest").hint("Add one with: thenar skill pack")),
            _ => Err(invalid(name, "has more than one manifest")),
        }
    }

    /// Refuses a component that imports what none of its skills declares, or lacks code that one
    /// needs.
    pub fn check_code(&self) -> Result<()> {
        let first_coded_skill = self.manifest.skills.iter().find(|skill| skill.steps.is_none());
        if let Some(skill) = first_coded_skill
            && !self.exports_run
        {
            return Err(invalid(
                &skill.name,
                "has no steps, and its component does not export run",
            )
            .hint("Give it steps, or build the component for the world thenar:skill/skill."));
        }
        for import in self.imports.iter().filter(|import| !is_wasi(import)) {
            let interface = import
                .strip_prefix("thenar:skill/")
                .and_then(|rest| Some(rest.split_once("@1.")?.0));
            let package = &self.manifest.package.name;
            match interface.map(|interface| (interface, interface.parse::<Capability>())) {
                Some(("types" | "log" | "history", _)) => {}
                Some((_, Ok(capability))) if self.manifest.imports(capability) => {}
                Some((_, Ok(capability))) => {
                    let skill = first_coded_skill.unwrap_or(&self.manifest.skills[0]);
                    let hint = skill.how_to_allow(&format!("\"{capability}\""), "capabilities");
                    let message = format!(
                        "{package} imports \"{capability}\", which its manifest does not declare"
                    );
                    return Err(Error::new(code::CAPABILITY_DENIED, message).hint(hint));
                }
                Some((_, Err(_))) | None => {
                    let import = text::quote(&text::shorten(import, 100));
                    return Err(Error::new(
                        code::CAPABILITY_DENIED,
                        format!("{package} imports {import}, which thenar does not offer"),
                    ));
                }
            }
        }
        Ok(())
    }
}
