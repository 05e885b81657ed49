//! Wires the parts of thenar together for one data folder, and gives the gate what it needs of this
//! machine: its phones, its keyring and its APKs.
//! Internal: it has no stable API. It knows nothing of wasmtime, HTTP or the command line.

mod apks;
mod demo;
mod devices;
mod folders;
mod local_site;
mod machine;
pub mod os_keyring;
mod performance;
mod secrets;
mod site;
mod takeover;

pub use apks::{Apks, Overwrite};
pub use demo::{Scene, demo};
pub use devices::Devices;
pub use machine::{Machine, Parts};
pub use performance::{Comparison, compare};
pub use secrets::Secrets;
pub use site::{Activity, DeviceCall, DeviceList, Site, SiteKind};
pub use takeover::{release, take_over};
