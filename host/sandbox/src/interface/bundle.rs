use thenar_core::Chore;

use super::{Guest, Reply, wit};

impl wit::bundle::Host for Guest {
    async fn capture_bundle(&mut self, app: Option<String>) -> Reply<String> {
        self.attend(Chore::Bundle { app }).await
    }
}
