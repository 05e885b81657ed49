//! What a finger does beyond a tap and a scroll.

use crate::{Change, Result, host, traced};

/// `percent` is from 0 to 100.
#[track_caller]
pub fn set_slider(target: &str, percent: u32) -> Result<Change> {
    traced(host::gesture::set_slider(target, percent))
}

/// Holds `target`, carries it to `to`, and lets go.
#[track_caller]
pub fn drag(target: &str, to: &str) -> Result<Change> {
    traced(host::gesture::drag(target, to))
}

/// On `target`, or else on the page. A `scale` above 1 zooms in.
#[track_caller]
pub fn pinch(target: Option<&str>, scale: f64) -> Result<Change> {
    traced(host::gesture::pinch(target, scale))
}

/// A double or triple tap.
#[track_caller]
pub fn multi_tap(target: &str, count: u32) -> Result<Change> {
    traced(host::gesture::multi_tap(target, count))
}

/// Each point is x and y, in the pixels that bounds count in.
#[track_caller]
pub fn swipe_between(from: [i32; 2], to: [i32; 2], duration_ms: u32) -> Result<Change> {
    traced(host::gesture::swipe_between(from[0], from[1], to[0], to[1], duration_ms))
}
