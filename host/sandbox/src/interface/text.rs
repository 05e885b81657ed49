use thenar_core::Action;

use super::wit::types::Change;
use super::{Guest, Reply, wit};

impl wit::text::Host for Guest {
    async fn type_text(&mut self, target: String, text: String) -> Reply<Change> {
        self.act(Action::Type { target, text }).await
    }

    async fn append_text(&mut self, target: String, text: String) -> Reply<Change> {
        self.act(Action::Append { target, text }).await
    }

    async fn type_secret(&mut self, target: String, name: String) -> Reply<Change> {
        self.act(Action::TypeSecret { target, name }).await
    }
}
