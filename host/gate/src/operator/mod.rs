//! The operator's three ways to a phone that are not skills. No manifest or policy limits a
//! person's use of their own phone, but their input is journaled like any other.

pub mod input;
pub mod inspector;
pub mod live_view;
