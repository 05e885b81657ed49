//! The WIT that this build carries.

use include_dir::{Dir, include_dir};
use thenar_core::Capability;

use crate::Manifest;

static WIT: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../wit");
pub const WORLD: &str = "skill";

/// Each file's name and text. With a manifest, the world imports only what its coded skills
/// declare.
pub fn files(manifest: Option<&Manifest>) -> Vec<(String, String)> {
    let keeps_line = |line: &&str| {
        let Some(manifest) = manifest else { return true };
        let Some(name) = line.trim().strip_prefix("import ") else { return true };
        let Ok(capability) = name.trim_end_matches(';').parse::<Capability>() else { return true };
        manifest.imports(capability)
    };
    let text = |file: &include_dir::File<'_>| {
        file.contents_utf8().unwrap_or_default().split_inclusive('\n').filter(keeps_line).collect()
    };
    WIT.files().map(|file| (file.path().to_string_lossy().into(), text(file))).collect()
}
