//! From what a compiler wrote to a package.

use std::borrow::Cow;

use thenar_core::Result;
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wasm_encoder::{ComponentSection, CustomSection};
use wasmparser::{Parser, Payload};
use wit_component::{ComponentEncoder, StringEncoding};
use wit_parser::{Resolve, SourceMap};

use crate::file::{SECTION, invalid, sections};
use crate::{Manifest, Package, wit};

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// A module that does not say which world it is for is taken to be for thenar's.
fn component_of(module: &[u8]) -> Result<Vec<u8>, Failure> {
    let mut module = module.to_vec();
    let names_world = |part| {
        let Ok(Payload::CustomSection(section)) = part else { return false };
        section.name().starts_with("component-type")
    };
    if !Parser::new(0).parse_all(&module).any(names_world) {
        let mut sources = SourceMap::new();
        let mut resolve = Resolve::new();
        for (name, text) in wit::files(None) {
            sources.push_str(&name, text);
        }
        let package = resolve.push_group(sources.parse().map_err(|(_, cause)| cause)?)?;
        let world = resolve.select_world(&[package], Some(wit::WORLD))?;
        wit_component::embed_component_metadata(
            &mut module,
            &resolve,
            world,
            StringEncoding::UTF8,
        )?;
    }
    let encoded = ComponentEncoder::default().validate(true).module(&module).and_then(|encoder| {
        encoder
            .adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)?
            .encode()
    });
    encoded.map_err(|cause| format!("{cause:#}").into())
}

/// Makes a package of a component or a core module. Errors call it `name`.
pub fn pack(name: &str, wasm: &[u8], manifest: &Manifest) -> Result<Vec<u8>> {
    let mut component = if Parser::is_core_wasm(wasm) {
        component_of(wasm).map_err(|cause| {
            invalid(name, format_args!("cannot be made a component: {cause}"))
                .hint("It must export run, and import only thenar's interfaces and WASI.")
        })?
    } else {
        wasm.to_vec()
    };
    if !sections(name, &component)?.manifests.is_empty() {
        return Err(
            invalid(name, "has a manifest already").hint("Pack the file that the compiler wrote.")
        );
    }
    CustomSection { name: Cow::Borrowed(SECTION), data: Cow::Borrowed(manifest.text.as_bytes()) }
        .append_to_component(&mut component);
    Package::read(name, &component)?.check_code()?;
    Ok(component)
}

/// The package of a manifest whose skills are all flows: a component with nothing else in it.
pub fn pack_flows(manifest: &Manifest) -> Result<Vec<u8>> {
    pack(&manifest.package.name, &wasm_encoder::Component::new().finish(), manifest)
}
