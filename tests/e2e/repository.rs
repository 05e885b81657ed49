//! What must stay in step inside the repository.

use std::process::Command;

use crate::rig::root;

#[test]
fn the_built_in_packages_are_not_stale() {
    let listed = std::fs::read_to_string(root().join("skills/dist/sources.sha256")).unwrap();
    let patterns = ["wit", "sdk/rust", "skills/*.rs", "skills/*.toml", "skills/*.wasm"];
    let files = Command::new("git")
        .current_dir(root())
        .args(["ls-files", "--cached", "--others", "--exclude-standard"])
        .args(patterns)
        .output()
        .unwrap();
    let files = String::from_utf8(files.stdout).unwrap();
    // Outside a git checkout only the listed files can be compared.
    for file in files.lines().chain(listed.lines().map(|line| &line[66..])) {
        let line = format!("{}  {file}", thenar_core::sha256(std::fs::read(root().join(file)).unwrap()));
        assert!(listed.lines().any(|known| known == line), "{file} has changed: run skills/build");
    }
}

#[test]
fn every_error_code_is_documented() {
    let page = std::fs::read_to_string(root().join("docs/tasks.md")).unwrap();
    let missing: Vec<_> = thenar_core::code::ALL.iter().filter(|code| !page.contains(&format!("`{code}`"))).collect();
    assert!(missing.is_empty(), "{missing:?}");
}
