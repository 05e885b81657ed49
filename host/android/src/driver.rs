//! One way to read the screen and send it input.

use async_trait::async_trait;
use thenar_core::{Key, Result};
use thenar_device::{Abilities, Input};
use thenar_screen::Hierarchy;

pub(crate) const LONG_PRESS_MS: u32 = 800;
/// How long a drag moves, once it has held still. A list makes room only for what comes slowly.
pub(crate) const DRAG_MS: u32 = 1_500;
pub(crate) const KEY_MOVE_END: u32 = 123;

#[async_trait]
pub(crate) trait Driver: Send + Sync {
    fn abilities(&self) -> Abilities;
    /// `None` if the screen does not rest for long enough.
    async fn dump(&self) -> Result<Option<Hierarchy>>;
    /// Whether it can send this input to this display, as privately as that must be done.
    fn can_send(&self, input: &Input, display: u32) -> bool;
    /// Sends the input once. An error's outcome says whether it may have arrived.
    async fn send(&self, input: &Input, display: u32) -> Result<()>;
}

pub(crate) fn key_code(key: Key) -> u32 {
    match key {
        Key::Home => 3,
        Key::Back | Key::HideKeyboard => 4,
        Key::Up => 19,
        Key::Down => 20,
        Key::Left => 21,
        Key::Right => 22,
        Key::Center => 23,
        Key::VolumeUp => 24,
        Key::VolumeDown => 25,
        Key::Tab => 61,
        Key::Space => 62,
        Key::Enter | Key::Action => 66,
        Key::Delete => 67,
        Key::Menu => 82,
        Key::Escape => 111,
        Key::Recents => 187,
    }
}
