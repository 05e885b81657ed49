//! Conditions, and whether a task is verified. The host decides; a guest's word counts for nothing.

pub mod crashes;
pub mod failure;
pub mod verdict;
pub mod verify;
