use thenar_core::{Action, Gesture};

use super::wit::types::Change;
use super::{Guest, Reply, wit};

impl wit::gesture::Host for Guest {
    async fn set_slider(&mut self, target: String, percent: u32) -> Reply<Change> {
        self.act(Action::Gesture(Gesture::SetSlider { target, percent })).await
    }

    async fn drag(&mut self, target: String, to: String) -> Reply<Change> {
        self.act(Action::Gesture(Gesture::Drag { target, to })).await
    }

    async fn pinch(&mut self, target: Option<String>, scale: f64) -> Reply<Change> {
        self.act(Action::Gesture(Gesture::Pinch { target, scale })).await
    }

    async fn multi_tap(&mut self, target: String, count: u32) -> Reply<Change> {
        self.act(Action::Gesture(Gesture::MultiTap { target, count })).await
    }

    async fn swipe_between(
        &mut self,
        from_x: i32,
        from_y: i32,
        to_x: i32,
        to_y: i32,
        ms: u32,
    ) -> Reply<Change> {
        self.act(Action::Gesture(Gesture::Stroke { from: [from_x, from_y], to: [to_x, to_y], ms }))
            .await
    }
}
