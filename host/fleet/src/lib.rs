//! Private phones: made, started, stopped and destroyed by any process, and held by one agent.
//! Internal: it has no stable API. It knows nothing of skills or policy.

mod connection;
mod expiry;
mod lifecycle;
mod registry;

pub use connection::{Connection, Departure};
pub use lifecycle::{DestroyReason, Fleet, Occupants};
pub use registry::{Address, Lifetime, Registry, check_key};
pub use thenar_emulator::Sdk;
