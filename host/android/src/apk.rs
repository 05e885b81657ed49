//! What an APK says of itself.

use std::io::{Cursor, Read};

use thenar_core::text::{one_line, shorten};
use thenar_core::{Error, Result, apps, code};
use thenar_device::Apk;

pub const MAX_BYTES: u64 = 512 << 20;
const MAX_UNPACKED: u128 = 4 << 30;
const MAX_MANIFEST: u64 = 4 << 20;
/// No real app's large file shrinks this many times.
const MAX_RATIO: u64 = 200;
const LARGE: u64 = 32 << 20;

/// Nothing is unpacked but the manifest, and that only up to a limit.
fn manifest_of(content: &[u8]) -> Result<Vec<u8>, String> {
    let mut zip = zip::ZipArchive::new(Cursor::new(content)).map_err(|_| {
        if content.starts_with(b"PK") {
            "it is cut short or damaged"
        } else {
            "it is not a ZIP file"
        }
    })?;
    let bomb = "it unpacks to far more than any app, as a compression bomb does";
    let mut total = 0;
    for index in 0..zip.len() {
        let entry = zip.by_index_raw(index).map_err(|_| "it is cut short or damaged")?;
        total += u128::from(entry.size());
        if total > MAX_UNPACKED
            || entry.size() > LARGE && entry.size() / entry.compressed_size().max(1) > MAX_RATIO
        {
            return Err(bomb.into());
        }
    }
    let entry = zip
        .by_name("AndroidManifest.xml")
        .map_err(|_| "it is a ZIP file with no AndroidManifest.xml")?;
    let mut manifest = Vec::new();
    entry
        .take(MAX_MANIFEST + 1)
        .read_to_end(&mut manifest)
        .map_err(|cause| format!("its manifest is damaged: {cause}"))?;
    if manifest.len() as u64 > MAX_MANIFEST { Err(bomb.into()) } else { Ok(manifest) }
}

fn describe(content: &[u8]) -> Result<Apk, String> {
    if content.len() as u64 > MAX_BYTES {
        return Err(format!("it is larger than {} MiB", MAX_BYTES >> 20));
    }
    let manifest = manifest_of(content)?;
    let root = apk_info::AXML::new(&mut manifest.as_slice(), None)
        .map_err(|_| "its manifest is not Android's compiled XML")?
        .root;
    let values = |name: &'static str| {
        root.attributes()
            .filter(move |attribute| attribute.name() == name)
            .map(|attribute| attribute.value())
    };
    // With two, the operator could be shown one and Android take the other.
    let app = match values("package").collect::<Vec<_>>().as_slice() {
        [only] if apps::is_id(only) && root.name() == "manifest" => (*only).to_owned(),
        _ => return Err("its manifest does not name one package".into()),
    };
    if values("split").any(|name| !name.is_empty()) {
        return Err("it is one split of an app, not a whole one".into());
    }
    let number = |text: &str| match text.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok(),
        None => text.parse().ok(),
    };
    Ok(Apk {
        app,
        version_name: values("versionName").next().map(|name| shorten(&one_line(name), 60)),
        version_code: values("versionCode").next().and_then(number),
        bytes: content.len() as u64,
        sha256: thenar_core::sha256(content),
    })
}

/// Errors call the file `name`.
pub fn read(name: &str, content: &[u8]) -> Result<Apk> {
    describe(content)
        .map_err(|why| Error::new(code::INVALID_APK, format!("{name} cannot be installed: {why}")))
}
