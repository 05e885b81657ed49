//! What the REST routes and the workbench's have in common.

pub mod extract;
pub mod refusal;
pub mod reply;
