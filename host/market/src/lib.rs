//! Audits, signatures, installs and markets. Internal: it has no stable API.

pub mod audit;
mod change;
mod client;
mod files;
mod index;
mod lock;
mod market_admin;
mod offer;
mod registry;
pub mod signature;
mod site;
mod source;

pub use change::Change;
pub use client::{Client, Wanted};
pub use files::{read_package, signature_path};
pub use index::{Listing, Permissions, newest, version};
pub use lock::{Lock, LockCounts};
pub use market_admin::{MarketAdmin, MarketSummary};
pub use offer::Offer;

/// The publisher of packages that need no signature, and that no market lists.
pub const LOCAL: &str = "local";
