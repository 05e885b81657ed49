//! A pool of phones on several machines, over NATS JetStream. A lab distributes whole tasks: the
//! gate, policy, secrets and journal stay on the node that has the phone.
//! Internal: it has no stable API. It knows nothing of the driver or the command line.

// Each group of modules imports only the groups below it.
mod front;
mod node;
mod setup;

mod bucket;
mod files;
mod permissions;

mod broker;

mod choice;
mod messages;
mod names;

mod member;

pub use front::Lab;
pub use member::{Member, Role};
pub use node::{Node, NodeOptions, suites_folder};
pub use setup::{LabFiles, Setup};
