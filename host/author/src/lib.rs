//! For those who write skills: scaffolding, learning, building and testing. Internal: it has no
//! stable API.

mod capabilities;
mod case;
mod files;
mod language;
mod learn;
mod project;
mod rename;
mod scaffold;
mod source_run;
mod sources;
mod startup;
mod suite;
mod test_runner;
mod toolchain;

pub use capabilities::capability_warnings;
pub use case::{Case, SkillCall};
pub use language::Language;
pub use learn::{Learned, LearnedSummary, TypedText, last_successes, learn};
pub use project::{Project, read_manifest};
pub use rename::rename;
pub use scaffold::{Names, names_for, scaffold};
pub use source_run::{Debugging, Interpreter};
pub use sources::SavedFiles;
pub use startup::check_starts;
pub use suite::Suite;
pub use test_runner::{TestResult, TestRunner};
