//! Steps that do not go through the screen: managing apps, diagnosis, rotation and recordings.

mod app_changes;
mod app_facts;
mod confirmation;
pub mod diagnosis;
pub mod operation;
mod prepared;
mod recording;
pub mod rotation;
