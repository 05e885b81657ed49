//! What the gate remembers during a task, split by job, and the [`call::Call`] that lends it all to
//! one call of a guest's.

pub mod action_history;
pub mod budget;
pub mod call;
pub mod read_grants;
pub mod screen_cache;
pub mod verifier;
