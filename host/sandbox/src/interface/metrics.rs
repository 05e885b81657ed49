use thenar_core::Chore;

use super::{Guest, Reply, wit};

impl wit::metrics::Host for Guest {
    async fn measure(&mut self) -> Reply<String> {
        self.attend(Chore::Measure).await
    }
}
