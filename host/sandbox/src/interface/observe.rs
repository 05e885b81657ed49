use thenar_core::ViewOptions;

use super::wit::types::{Element, Screen};
use super::{Guest, Reply, wit};

impl wit::observe::Host for Guest {
    async fn look(&mut self) -> Reply<Screen> {
        self.look_with(None, false, 0).await
    }

    async fn look_with(&mut self, since: Option<String>, bounds: bool, skip: u32) -> Reply<Screen> {
        Ok(self.host().look(ViewOptions { since, bounds, skip: skip as usize }).await?.into())
    }

    async fn find(&mut self, target: String) -> Reply<Vec<Element>> {
        Ok(self.host().find(&target).await?.into_iter().map(Into::into).collect())
    }

    async fn wait_until(&mut self, condition: String, timeout_ms: u32) -> Reply<Screen> {
        Ok(self.host().wait_until(&condition, timeout_ms).await?.into())
    }
}
