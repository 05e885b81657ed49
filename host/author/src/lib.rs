//! For those who write skills: scaffolding, learning, building and testing. Internal: it has no stable API.

mod files;
mod language;
mod learn;
mod project;
mod scaffold;
mod suite;
mod toolchain;
mod trial;

pub use language::Language;
pub use learn::{Learned, learn};
pub use project::Project;
pub use scaffold::{names_for, scaffold};
pub use suite::{Case, Suite};
pub use trial::{Bench, Trial};
