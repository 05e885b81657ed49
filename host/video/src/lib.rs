//! Recordings of the screen and its sound. Each has a process of its own, so that it outlasts the
//! task that starts it.
//! Internal: it has no stable API. It knows nothing of skills or policy.

mod media;
mod recorder;
mod worker;

pub use recorder::Videos;
pub use worker::{AdbRoute, VideoSources, record};
