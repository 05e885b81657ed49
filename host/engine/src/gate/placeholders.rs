//! What typing has shown of fields whose dump has no hint, kept for later screens and tasks.

use std::sync::Arc;

use thenar_core::Result;
use thenar_screen::{KnownField, Snapshot};

use super::{Seat, Seen};

const KEPT_FOR_A_PAGE: usize = 40;

fn subject(snapshot: &Snapshot) -> String {
    format!("fields {}/{}", snapshot.app(), snapshot.activity())
}

impl Seat {
    fn known_fields(&self, snapshot: &Snapshot) -> Result<Vec<KnownField>> {
        let kept = self.run.engine.store.learned(&self.run.device.name, &subject(snapshot))?;
        Ok(kept.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default())
    }

    pub(super) fn recall_fields(&self, snapshot: &mut Snapshot) -> Result<()> {
        if snapshot.hierarchy.has_fields_without_hints() {
            let known = self.known_fields(snapshot)?;
            snapshot.hierarchy.recall_fields(&known);
        }
        Ok(())
    }

    /// Keeps what is now known of a field on the last screen, and gives that screen with it.
    pub(super) fn learn_field(&mut self, seen: Seen, field: KnownField) -> Result<Seen> {
        if !seen.snapshot.hierarchy.has_fields_without_hints() {
            return Ok(seen);
        }
        let mut known = self.known_fields(&seen.snapshot)?;
        known.retain(|other| (&other.id, &other.placeholder) != (&field.id, &field.placeholder));
        known.push(field);
        known.drain(..known.len().saturating_sub(KEPT_FOR_A_PAGE));
        let json = serde_json::json!(known).to_string();
        self.run.engine.store.learn(&self.run.device.name, &subject(&seen.snapshot), &json)?;
        let mut snapshot = Snapshot::clone(&seen.snapshot);
        snapshot.hierarchy.recall_fields(&known);
        let revised = Seen { snapshot: Arc::new(snapshot), ..seen };
        self.history.last_mut().into_iter().chain(&mut self.last).for_each(|last| *last = revised.clone());
        Ok(revised)
    }
}
