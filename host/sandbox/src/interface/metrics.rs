use thenar_core::DeviceOp;

use super::{Guest, Reply, wit};

impl wit::metrics::Host for Guest {
    async fn measure(&mut self) -> Reply<String> {
        self.run_device_op(DeviceOp::Measure).await
    }
}
