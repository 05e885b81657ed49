use thenar_core::Chore;

use super::{Guest, Reply, wit};

impl wit::inspect::Host for Guest {
    async fn list_apps(&mut self, filter: String, kind: String, limit: u32) -> Reply<String> {
        self.attend(Chore::ListApps { filter, kind, limit }).await
    }

    async fn inspect_app(&mut self, app: String) -> Reply<String> {
        self.attend(Chore::Inspect { app }).await
    }
}
