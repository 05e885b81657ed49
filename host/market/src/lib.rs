//! Audits, signatures, installs and markets. Internal: it has no stable API.

mod address;
pub mod audit;
mod change;
mod client;
mod files;
mod index;
mod lock;
mod market_admin;
mod offer;
mod registry;
mod registry_login;
pub mod signature;
mod site;
mod source;

pub use change::Change;
pub use client::{Client, Wanted};
pub use files::{read_package, signature_path};
pub use index::{Listing, Permissions, newest, version};
pub use lock::{Lock, LockCounts};
pub use market_admin::{Admitted, MarketAdmin, MarketSummary};
pub use offer::Offer;
pub use site::SiteLinks;

/// The publisher of packages that need no signature, and that no market lists.
pub const LOCAL: &str = "local";
