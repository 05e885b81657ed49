//! The layout that `docs/architecture.md` promises.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::rig::root;

type Imports = BTreeMap<String, BTreeSet<String>>;

/// `a::{b, c::d}` gives `a::b` and `a::c::d`. Only the first brace is opened, which is all that
/// rustfmt leaves.
fn paths_in(text: &str) -> Vec<String> {
    let end = text.find(|c: char| !c.is_alphanumeric() && !"_:".contains(c)).unwrap_or(text.len());
    let (start, rest) = text.split_at(end);
    match rest.strip_prefix('{').and_then(|rest| rest.split_once('}')) {
        Some((names, _)) => {
            names.split(',').map(|name| format!("{start}{}", name.trim())).collect()
        }
        None => vec![start.into()],
    }
}

/// Which file of a crate names which other. The crate's root is the module "".
fn imports_of(source: &Path) -> Imports {
    let mut files = BTreeMap::new();
    for file in walkdir::WalkDir::new(source).into_iter().flatten() {
        let name = file.path().strip_prefix(source).unwrap().to_str().unwrap();
        if let Some(module) = name.strip_suffix(".rs") {
            let module = module.trim_end_matches("/mod").replace('/', "::");
            let text = std::fs::read_to_string(file.path()).unwrap();
            files.insert(if module == "lib" { String::new() } else { module }, text);
        }
    }
    let owner_of = |path: &str| {
        let is_inside = |module: &&String| format!("{path}::").starts_with(&format!("{module}::"));
        files
            .keys()
            .filter(is_inside)
            .max_by_key(|module| module.len())
            .cloned()
            .unwrap_or_default()
    };
    let mut imports = Imports::new();
    for (module, text) in &files {
        let code = text.split("#[cfg(test)]").next().unwrap().lines();
        let code: String = code.filter(|line| !line.trim().starts_with("//")).collect();
        let parent =
            module.rsplit_once("::").map_or(String::new(), |(parent, _)| format!("{parent}::"));
        let named = imports.entry(module.clone()).or_default();
        for (start, prefix) in [("crate::", ""), ("super::", &parent)] {
            for path in code.split(start).skip(1).flat_map(paths_in) {
                named.insert(owner_of(&format!("{prefix}{path}")));
            }
        }
        // A module uses its own parts by their bare names.
        for other in files.keys() {
            let inner = other.strip_prefix(module).unwrap_or_default().trim_start_matches("::");
            if !inner.is_empty() && code.contains(&format!("{inner}::")) {
                named.insert(other.clone());
            }
        }
        named.remove(module);
    }
    imports
}

/// Takes away the modules that import nothing until none is left, or only circles are.
fn in_or_above_circles(mut imports: Imports) -> Imports {
    loop {
        let left: BTreeSet<String> = imports.keys().cloned().collect();
        imports.retain(|_, named| !named.is_disjoint(&left));
        if imports.len() == left.len() {
            return imports;
        }
    }
}

#[test]
fn no_modules_import_each_other() {
    for name in [
        "config",
        "device",
        "engine",
        "fleet",
        "gate",
        "lab",
        "machine",
        "readiness",
        "server",
        "testing",
    ] {
        let mut imports = imports_of(&root().join(format!("host/{name}/src")));
        assert_eq!(in_or_above_circles(imports.clone()), Imports::new(), "{name}");

        // One import the other way round must be found.
        let (importer, named) = imports.iter().rfind(|(_, named)| !named.is_empty()).unwrap();
        let (importer, imported) = (importer.clone(), named.first().unwrap().clone());
        imports.get_mut(&imported).unwrap().insert(importer);
        assert!(!in_or_above_circles(imports).is_empty(), "{name}");
    }
}

#[test]
fn no_crate_depends_on_what_it_must_not_know() {
    for (name, unknown) in [
        ("device", "android gate package policy"),
        ("android", "engine gate policy"),
        ("gate", "android engine sandbox"),
        ("engine", "android emulator fleet readiness sandbox video"),
        ("store", "android device"),
        ("testing", "android sandbox"),
        ("author", "android"),
        ("config", "android device engine"),
        ("emulator", "engine store"),
        ("fleet", "engine package policy"),
        ("lab", "android"),
        ("machine", "sandbox server"),
        ("market", "android device sandbox"),
        ("ocr", "android device policy"),
        ("package", "sandbox"),
        ("planner", "android"),
        ("sandbox", "android store"),
        ("server", "android"),
        ("video", "engine package policy"),
        ("virtual-phone", "android screen"),
    ] {
        let manifest =
            std::fs::read_to_string(root().join(format!("host/{name}/Cargo.toml"))).unwrap();
        for other in unknown.split(' ') {
            assert!(!manifest.contains(&format!("thenar-{other}.")), "{name} depends on {other}");
        }
    }
}
