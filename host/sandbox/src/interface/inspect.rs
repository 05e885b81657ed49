use thenar_core::DeviceOp;

use super::{Guest, Reply, wit};

impl wit::inspect::Host for Guest {
    async fn list_apps(&mut self, filter: String, kind: String, limit: u32) -> Reply<String> {
        self.run_device_op(DeviceOp::ListApps { filter, kind, limit }).await
    }

    async fn inspect_app(&mut self, app: String) -> Reply<String> {
        self.run_device_op(DeviceOp::Inspect { app }).await
    }
}
