//! A phone's picture and sound, passed on to browsers over WebRTC as the phone encoded them.
//! Internal: it has no stable API. It sends no input, and knows nothing of who may watch.

mod h264;
mod screen;
mod sound;
mod streams;
mod viewer;

pub use streams::Streams;
pub use viewer::Viewer;
