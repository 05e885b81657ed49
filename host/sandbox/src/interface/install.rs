use thenar_core::Chore;

use super::{Guest, Reply, wit};

impl wit::install::Host for Guest {
    async fn install_app(&mut self, apk: String) -> Reply<String> {
        self.attend(Chore::Install { apk }).await
    }
}
