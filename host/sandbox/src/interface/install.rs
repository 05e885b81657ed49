use thenar_core::DeviceOp;

use super::{Guest, Reply, wit};

impl wit::install::Host for Guest {
    async fn install_app(&mut self, apk: String) -> Reply<String> {
        self.run_device_op(DeviceOp::Install { apk }).await
    }
}
