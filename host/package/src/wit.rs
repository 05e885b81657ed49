//! The WIT that this build carries.

use include_dir::{Dir, include_dir};
use thenar_core::Capability;

use crate::Manifest;

static WIT: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../wit");
pub const WORLD: &str = "skill";

/// Each file's name and text. With a manifest, the world imports only what its coded skills declare.
pub fn files(manifest: Option<&Manifest>) -> Vec<(String, String)> {
    let wanted = |line: &&str| {
        let imported = line.trim().strip_prefix("import ").and_then(|name| name.trim_end_matches(';').parse().ok());
        imported.zip(manifest).is_none_or(|(capability, manifest): (Capability, _)| manifest.imports(capability))
    };
    let text = |file: &include_dir::File<'_>| {
        file.contents_utf8().unwrap_or_default().split_inclusive('\n').filter(wanted).collect()
    };
    WIT.files().map(|file| (file.path().to_string_lossy().into(), text(file))).collect()
}
