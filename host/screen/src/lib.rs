//! What a phone shows: its hierarchy, the elements a skill sees, targets, and the compact view.
//! Internal: it has no stable API. It does no I/O.

mod clock;
mod condition;
mod coverage;
mod drawn;
mod element;
mod export;
mod field;
mod geometry;
mod hierarchy;
mod identity;
mod label;
mod list;
mod matching;
mod meaning;
mod picture;
mod placeholder;
mod print;
mod reach;
mod redact;
mod screen;
mod snapshot;
mod target;
mod title;
mod typed;
mod view;
mod windows;

pub use condition::{Condition, TemplateKind, names_in};
pub use drawn::{Phrase, Pixels, ocr_key};
pub use element::{Element, Role};
pub use geometry::{Point, Rect};
pub use hierarchy::{Hierarchy, MAX_BYTES, MAX_DEPTH, MAX_NODES};
pub use list::{List, Place, Shift};
pub use matching::{Matches, Purpose};
pub use meaning::{Context, Setting};
pub use picture::{Encoded, Image, MAX_SIDE};
pub use placeholder::KnownField;
pub use print::Print;
pub use reach::Reach;
pub use redact::{Mask, redact};
pub use screen::{Screen, Sight};
pub use snapshot::{Snapshot, Source};
pub use target::Target;
use thenar_core::text::fold;
pub use view::{Bounds, Refs, diff, page};
pub use windows::{Cover, CoverKind, Focus, Windows};
