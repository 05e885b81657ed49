//! A lab as the place where the tasks of the CLI, MCP, REST and the test runner run. A front end
//! keeps nothing that another needs, so any of them can follow or cancel what one has started.

mod cases;
mod site;

mod service;

mod lab;

mod sessions;

mod tracker;

mod record;

mod link;

mod pool;

pub use lab::Lab;
