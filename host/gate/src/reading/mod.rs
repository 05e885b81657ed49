//! Reading the screen, and what of it a skill may see.

pub mod app_names;
pub mod controls;
pub mod known_fields;
pub mod pictures;
pub mod pixels;
pub mod settings_pages;
pub mod sight;
pub mod snapshots;
pub mod view;
