//! One file for each file in `wit/`. They convert types; the engine's gate decides everything.

mod bundle;
mod call;
mod clipboard;
mod gesture;
mod history;
mod info;
mod inspect;
mod install;
mod keys;
mod launch;
mod lifecycle;
mod log;
mod logs;
mod media;
mod metrics;
mod notifications;
mod observe;
mod point;
mod recording;
mod screenshot;
mod setup;
mod state;
mod swipe;
mod tap;
mod text;
mod types;
mod verify;
mod vision;

use thenar_core::{Action, DeviceOp};

use crate::bindings::thenar::skill as wit;
use crate::guest::Guest;

type Reply<T> = Result<T, wit::types::Failure>;

impl Guest {
    async fn run_device_op(&mut self, op: DeviceOp) -> Reply<String> {
        Ok(self.host().run_device_op(op).await?.to_string())
    }

    async fn act(&mut self, action: Action) -> Reply<wit::types::Change> {
        Ok(self.host().act(action).await?.into())
    }
}
