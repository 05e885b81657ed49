use thenar_core::ViewOptions;

use super::wit::types::{Element, Screen};
use super::{Guest, Reply, wit};

impl wit::vision::Host for Guest {
    async fn read_text(&mut self, bounds: bool) -> Reply<Screen> {
        Ok(self.host().read_text(ViewOptions { bounds, ..ViewOptions::default() }).await?.into())
    }

    async fn locate(&mut self, description: String) -> Reply<Element> {
        Ok(self.host().locate(&description).await?.into())
    }
}
