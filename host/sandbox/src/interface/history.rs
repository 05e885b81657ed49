use super::{Guest, Reply, wit};

impl wit::history::Host for Guest {
    async fn payments(&mut self) -> Reply<u32> {
        Ok(self.host().payments().await?)
    }
}
