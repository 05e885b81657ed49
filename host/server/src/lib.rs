//! MCP, REST and the workbench: thin adapters over the task service.
//! Internal: it has no stable API.

// Each group of modules imports only the groups below it.
mod serve;
mod stdio;

mod guard;
mod learned_folder;
mod mcp;
mod rest;

mod workbench;

mod http;

mod client;
mod revocation;

mod shared;

mod parked;
mod presence;
mod private;
mod report;

mod sessions;

pub use mcp::{Access, McpOptions, ResultForm, ToolSet};
pub use presence::{running, sign_in_link};
pub use private::PhoneChoice;
pub use report::report;
pub use serve::Server;
pub use stdio::serve_stdio;
