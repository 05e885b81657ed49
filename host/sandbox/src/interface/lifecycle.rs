use thenar_core::Chore;

use super::{Guest, Reply, wit};

impl wit::lifecycle::Host for Guest {
    async fn stop_app(&mut self, app: String) -> Reply<String> {
        self.attend(Chore::Stop { app }).await
    }

    async fn clear_data(&mut self, app: String) -> Reply<String> {
        self.attend(Chore::ClearData { app }).await
    }

    async fn uninstall_app(&mut self, app: String) -> Reply<String> {
        self.attend(Chore::Uninstall { app }).await
    }
}
