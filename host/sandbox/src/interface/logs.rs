use thenar_core::DeviceOp;

use super::{Guest, Reply, wit};

impl wit::logs::Host for Guest {
    async fn capture_logs(
        &mut self,
        app: Option<String>,
        level: String,
        lines: u32,
    ) -> Reply<String> {
        self.run_device_op(DeviceOp::Logs { app, level, lines }).await
    }
}
