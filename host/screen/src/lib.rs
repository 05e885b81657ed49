//! What a phone shows: its hierarchy, the elements a skill sees, targets, and the compact view.
//! Internal: it has no stable API. It does no I/O.

mod condition;
mod drawn;
mod element;
mod export;
mod geometry;
mod hierarchy;
mod identity;
mod label;
mod matching;
mod meaning;
mod picture;
mod print;
mod reach;
mod redact;
mod screen;
mod target;
mod title;
mod view;
mod windows;

pub use condition::{Condition, names_in};
pub use drawn::{Phrase, Pixels, ocr_key};
pub use element::{Element, Role};
pub use geometry::{Point, Rect};
pub use hierarchy::{Hierarchy, MAX_BYTES, MAX_DEPTH, MAX_NODES};
pub use label::without_clocks;
pub use matching::{Matches, Purpose};
pub use picture::{Encoded, Image, MAX_SIDE};
pub use print::Print;
pub use reach::Reach;
pub use redact::{Mask, redact};
pub use screen::{Screen, Sight, Snapshot};
pub use target::Target;
use thenar_core::text::fold;
pub use view::{Refs, diff, page};
pub use windows::{Cover, CoverKind, Focus, Windows};
