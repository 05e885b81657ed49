use thenar_core::DeviceOp;

use super::{Guest, Reply, wit};

impl wit::info::Host for Guest {
    async fn device_info(&mut self) -> Reply<String> {
        self.run_device_op(DeviceOp::Info).await
    }
}
