//! The Android SDK's emulator: setting it up, copying a template, and the processes of one private
//! phone. Internal: it has no stable API. It knows nothing of tasks, keys or SQL.

mod console;
mod instance;
mod processes;
mod sdk;
mod setup;
mod template;

pub use instance::{Instance, Ports};
pub use processes::{end_marked, mark};
pub use sdk::Sdk;
pub use setup::Setup;
pub use template::Template;
