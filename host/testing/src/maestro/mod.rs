//! Maestro's flows: reading them, and running them through the gate with Maestro's meaning.

pub mod command;
mod fields;
mod http;
pub mod loader;
mod matching;
mod options;
mod parser;
mod permissions;
mod random;
pub mod run;
pub mod script;
mod selector;
pub mod workspace;
mod yaml;
