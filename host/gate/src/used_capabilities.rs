//! Which capabilities each skill has drawn on, for a test run to compare with its manifest.

use std::collections::BTreeSet;
use std::sync::Mutex;

use thenar_core::{Capability, locked};

#[derive(Default)]
pub struct UsedCapabilities(Mutex<BTreeSet<(String, Capability)>>);

impl UsedCapabilities {
    pub(crate) fn add(&self, skill: &str, capability: Capability) {
        locked(&self.0).insert((skill.into(), capability));
    }

    pub fn contains(&self, skill: &str, capability: Capability) -> bool {
        locked(&self.0).contains(&(skill.into(), capability))
    }
}
