//! Packages: a component with its manifest inside. Nothing here runs a guest.
//! Internal: it has no stable API.

mod file;
mod flow;
mod input;
mod manifest;
mod pack;
mod scope;
pub mod wit;

pub use file::{MAX_BYTES, Package, SECTION, without_manifest};
pub use flow::{FIELD_OF, GivenSteps, STEPS_SKILL};
pub use manifest::{About, Limits, Manifest, Skill, check_publisher};
pub use pack::{pack, pack_flows};
pub use scope::Scope;

/// The publisher of the built-in skills.
pub const BUILT_IN: &str = "thenar";
