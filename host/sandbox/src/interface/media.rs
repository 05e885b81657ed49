use thenar_core::DeviceOp;

use super::{Guest, Reply, wit};

impl wit::media::Host for Guest {
    async fn add_media(&mut self, file: String, restore: bool) -> Reply<String> {
        self.run_device_op(DeviceOp::AddMedia { file, restore }).await
    }
}
