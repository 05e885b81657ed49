use thenar_core::Action;

use super::{Guest, Reply, wit};

impl wit::point::Host for Guest {
    async fn tap_point(
        &mut self,
        x: u32,
        y: u32,
        picture: Option<String>,
    ) -> Reply<wit::types::Change> {
        self.act(Action::TapPoint { x, y, picture }).await
    }
}
