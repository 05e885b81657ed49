//! Runs an app's suites and Maestro flows on phones, and reports on them.
//! Internal: it has no stable API. It knows nothing of the driver.

// Each group of modules imports only the groups below it.

mod html;
mod received;
mod repair;
mod scheduler;

mod attempt;
mod sending;

mod discovery;

mod flow_case;
mod own_case;

mod maestro;
mod phone;

mod baseline;
mod outcome;
mod parcel;
mod settings;
mod source;

pub use discovery::{CheckedFile, Plan, Tags, check};
pub use html::html;
pub use outcome::{CaseResult, CaseStatus, Failure, Repair, Results};
pub use parcel::{CaseReport, SentCase};
pub use phone::{Operator, TaskStarter, put_questions};
pub use received::Receiver;
pub use scheduler::Runner;
pub use sending::{CaseOrder, RemotePhones};
pub use settings::{Baselines, Confinement, Consent, Settings};
