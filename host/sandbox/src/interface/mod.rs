//! One file for each file in `wit/`. They convert types; the engine's gate decides everything.

mod call;
mod keys;
mod launch;
mod log;
mod observe;
mod screenshot;
mod swipe;
mod tap;
mod text;
mod types;
mod verify;

use thenar_core::Action;

use crate::bindings::thenar::skill as wit;
use crate::guest::Guest;

type Reply<T> = Result<T, wit::types::Failure>;

impl Guest {
    async fn act(&mut self, action: Action) -> Reply<wit::types::Change> {
        Ok(self.host().act(action).await?.into())
    }
}
