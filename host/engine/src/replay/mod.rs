//! All that passes between a guest and the host is written down during a task, so that the guest
//! can be run again with no phone.

pub mod host;
pub mod log;
pub mod rerun;
