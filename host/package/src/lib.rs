//! Packages: a component with its manifest inside. Nothing here runs a guest.
//! Internal: it has no stable API.

mod file;
mod input;
mod manifest;
mod scope;

pub use file::{MAX_BYTES, Package, pack};
pub use manifest::{About, Limits, Manifest, Skill};
pub use scope::Scope;

/// The publisher of the built-in skills.
pub const BUILT_IN: &str = "thenar";
