//! The package file: a component with one custom section that holds the manifest.

use std::borrow::Cow;

use thenar_core::{Capability, Error, Result, code, text};
use wasm_encoder::{ComponentSection, CustomSection};
use wasmparser::{Chunk, Parser, Payload};

use crate::Manifest;

pub const MAX_BYTES: usize = 64 << 20;
const SECTION: &str = "thenar-manifest";

/// What a package file declares.
#[derive(Debug)]
pub struct Package {
    pub manifest: Manifest,
    /// The names of the component's imports.
    pub imports: Vec<String>,
}

fn invalid(name: &str, why: impl std::fmt::Display) -> Error {
    Error::new(code::INVALID_PACKAGE, format!("{name} {why}"))
}

/// The manifests and imports of the outermost component.
fn sections<'a>(name: &str, mut bytes: &'a [u8]) -> Result<(Vec<&'a [u8]>, Vec<String>)> {
    if bytes.len() > MAX_BYTES {
        return Err(invalid(name, format_args!("is larger than {} MiB", MAX_BYTES >> 20)));
    }
    if !Parser::is_component(bytes) {
        let what = if Parser::is_core_wasm(bytes) {
            "is a bare module, not a package"
        } else {
            "is not a WebAssembly component"
        };
        return Err(invalid(name, what).hint("Make a package with thenar skill build, or thenar skill pack."));
    }
    let broken = |why: &dyn std::fmt::Display| invalid(name, format_args!("is damaged: {why}"));
    let (mut manifests, mut imports, mut parser) = (Vec::new(), Vec::new(), Parser::new(0));
    loop {
        let Chunk::Parsed { consumed, payload } = parser.parse(bytes, true).map_err(|cause| broken(&cause))? else {
            return Err(broken(&"it is cut short"));
        };
        bytes = &bytes[consumed..];
        match payload {
            Payload::CustomSection(section) if section.name() == SECTION => manifests.push(section.data()),
            Payload::ComponentImportSection(section) => {
                for import in section {
                    let import = import.map_err(|cause| broken(&cause))?;
                    if !matches!(import.ty, wasmparser::ComponentTypeRef::Type(_)) {
                        imports.push(import.name.name.to_owned());
                    }
                }
            }
            Payload::ModuleSection { unchecked_range, .. } | Payload::ComponentSection { unchecked_range, .. } => {
                bytes = bytes.get(unchecked_range.len()..).ok_or_else(|| broken(&"it is cut short"))?;
            }
            Payload::End(_) => return Ok((manifests, imports)),
            _ => {}
        }
    }
}

impl Package {
    /// Errors call the file `name`.
    pub fn read(name: &str, bytes: &[u8]) -> Result<Self> {
        let (manifests, imports) = sections(name, bytes)?;
        match manifests.as_slice() {
            [manifest] => Ok(Self { manifest: Manifest::parse("skill.toml", manifest)?, imports }),
            [] => Err(invalid(name, "has no manifest").hint("Add one with: thenar skill pack")),
            _ => Err(invalid(name, "has more than one manifest")),
        }
    }

    /// Refuses a component that imports what none of its skills declares.
    pub fn check_imports(&self) -> Result<()> {
        // WASI is linked with nothing behind it.
        for import in self.imports.iter().filter(|import| !import.starts_with("wasi:")) {
            let interface = import.strip_prefix("thenar:skill/").and_then(|rest| rest.split('@').next());
            let package = &self.manifest.package.name;
            match interface.map(|interface| (interface, interface.parse::<Capability>())) {
                Some(("types" | "log", _)) => {}
                Some((_, Ok(capability))) if self.manifest.skills.iter().any(|skill| skill.has(capability)) => {}
                Some((_, Ok(capability))) => {
                    return Err(Error::new(
                        code::CAPABILITY_DENIED,
                        format!("{package} imports \"{capability}\", which its manifest does not declare"),
                    )
                    .hint(format!("Its author can add \"{capability}\" to capabilities in skill.toml.")));
                }
                _ => {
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

/// Makes a package of a component, or of a core module that carries its WIT world. Errors call it `name`.
pub fn pack(name: &str, wasm: &[u8], manifest: &Manifest) -> Result<Vec<u8>> {
    let mut component = match Parser::is_core_wasm(wasm) {
        true => wit_component::ComponentEncoder::default()
            .module(wasm)
            .and_then(|encoder| encoder.validate(true).encode())
            .map_err(|cause| invalid(name, format_args!("cannot be made a component: {cause:#}")))?,
        false => wasm.to_vec(),
    };
    if !sections(name, &component)?.0.is_empty() {
        return Err(invalid(name, "has a manifest already").hint("Pack the file that the compiler wrote."));
    }
    CustomSection { name: Cow::Borrowed(SECTION), data: Cow::Borrowed(manifest.text.as_bytes()) }
        .append_to_component(&mut component);
    Package::read(name, &component)?.check_imports()?;
    Ok(component)
}
