//! What works, what does not, and how to fix it. Nothing here reads a screen's content or sends
//! input.
//! Internal: it has no stable API.

mod finding;
mod host;
mod phone;

pub use finding::{Finding, Health};
pub use host::{Readiness, readiness};
pub use phone::{Inspection, inspect, retry_helper};
