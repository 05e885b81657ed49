//! The screens that a task saw and the moves between them, kept to learn from and to replay.

pub mod recorder;
pub mod still;
pub mod trace;
