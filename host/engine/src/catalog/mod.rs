//! The skills that can be run: built in, installed, or in a file that the operator names.

pub mod entry;
pub mod index;
mod install;
pub mod loaded;
pub(crate) mod remote;
pub mod tools;
