//! Skills that are granted on a lab's nodes. They can be listed and asked for here, and not run.

use serde::{Deserialize, Serialize};
use thenar_store::Secret;

#[derive(Clone, Serialize, Deserialize)]
pub struct RemotePackage {
    pub name: String,
    pub digest: String,
    pub manifest: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RemoteSkills {
    pub packages: Vec<RemotePackage>,
    /// Their names and apps, for the descriptions of tools.
    pub secrets: Vec<Secret>,
}
