use thenar_core::Action;

use super::wit::types::Change;
use super::{Guest, Reply, wit};

impl wit::launch::Host for Guest {
    async fn open_app(&mut self, app: String, from_start: bool) -> Reply<Change> {
        self.act(Action::OpenApp { app, from_start }).await
    }

    async fn open_settings(&mut self, panel: String) -> Reply<Change> {
        self.act(Action::OpenSettings { panel }).await
    }
}
