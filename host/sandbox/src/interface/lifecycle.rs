use thenar_core::DeviceOp;

use super::{Guest, Reply, wit};

impl wit::lifecycle::Host for Guest {
    async fn stop_app(&mut self, app: String) -> Reply<String> {
        self.run_device_op(DeviceOp::Stop { app }).await
    }

    async fn clear_data(&mut self, app: String) -> Reply<String> {
        self.run_device_op(DeviceOp::ClearData { app }).await
    }

    async fn uninstall_app(&mut self, app: String) -> Reply<String> {
        self.run_device_op(DeviceOp::Uninstall { app }).await
    }
}
