//! Steps that are not aimed at the skill's screen: managing apps, the phone's state, diagnosis and
//! recordings.

mod app_changes;
pub(crate) mod app_facts;
mod confirmation;
pub mod diagnosis;
mod notifications;
pub mod operation;
mod phone_facts;
mod phone_state;
mod prepared;
mod recording;
pub mod restoration;
pub mod rotation;
