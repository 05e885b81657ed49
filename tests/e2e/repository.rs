//! What must stay in step inside the repository.

use crate::rig::root;

#[test]
fn every_error_code_is_documented() {
    let page = std::fs::read_to_string(root().join("docs/tasks.md")).unwrap();
    let missing: Vec<_> =
        thenar_core::code::ALL.iter().filter(|code| !page.contains(&format!("`{code}`"))).collect();
    assert!(missing.is_empty(), "{missing:?}");
}
