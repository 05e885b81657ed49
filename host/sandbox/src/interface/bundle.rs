use thenar_core::DeviceOp;

use super::{Guest, Reply, wit};

impl wit::bundle::Host for Guest {
    async fn capture_bundle(&mut self, app: Option<String>) -> Reply<String> {
        self.run_device_op(DeviceOp::Bundle { app }).await
    }
}
