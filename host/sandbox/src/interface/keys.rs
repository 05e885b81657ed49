use thenar_core::Action;

use super::{Guest, Reply, wit};

impl wit::keys::Host for Guest {
    async fn press_key(&mut self, key: String) -> Reply<wit::types::Change> {
        self.act(Action::Key(key.parse()?)).await
    }
}
