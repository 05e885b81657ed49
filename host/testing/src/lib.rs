//! Runs an app's suites and Maestro flows on phones, and reports on them.
//! Internal: it has no stable API. It knows nothing of the driver.

// Each group of modules imports only the groups below it.

mod html;
mod repair;
mod scheduler;

mod attempt;

mod discovery;

mod flow_case;
mod own_case;

mod maestro;
mod phone;

mod baseline;
mod outcome;
mod settings;
mod source;

pub use discovery::{CheckedFile, Plan, Tags, check};
pub use html::html;
pub use outcome::{CaseResult, CaseStatus, Failure, Repair, Results};
pub use phone::Operator;
pub use scheduler::Runner;
pub use settings::{Baselines, Consent, Settings};
