//! For those who write skills: scaffolding, building and testing. Internal: it has no stable API.

mod files;
mod language;
mod project;
mod scaffold;
mod suite;
mod toolchain;
mod trial;

pub use language::Language;
pub use project::Project;
pub use scaffold::{names_for, scaffold};
pub use suite::{Case, Suite};
pub use trial::{Bench, Trial};
