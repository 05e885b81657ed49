use thenar_core::Action;

use super::wit::types::Change;
use super::{Guest, Reply, wit};

impl wit::tap::Host for Guest {
    async fn tap_element(&mut self, target: String) -> Reply<Change> {
        self.act(Action::Tap { target, long: false }).await
    }

    async fn long_press(&mut self, target: String) -> Reply<Change> {
        self.act(Action::Tap { target, long: true }).await
    }
}
