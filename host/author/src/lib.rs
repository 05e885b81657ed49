//! For those who write skills: scaffolding, learning, building and testing. Internal: it has no
//! stable API.

mod case;
mod files;
mod language;
mod learn;
mod project;
mod scaffold;
mod suite;
mod test_runner;
mod toolchain;

pub use case::{Case, SkillCall};
pub use language::Language;
pub use learn::{Learned, LearnedSummary, TypedText, last_successes, learn};
pub use project::{Project, read_manifest};
pub use scaffold::{Names, names_for, scaffold};
pub use suite::Suite;
pub use test_runner::{TestResult, TestRunner};
