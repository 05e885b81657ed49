use thenar_core::DeviceOp;

use super::{Guest, Reply, wit};

impl wit::notifications::Host for Guest {
    async fn list_notifications(&mut self, app: Option<String>, limit: u32) -> Reply<String> {
        self.run_device_op(DeviceOp::ListNotifications { app, limit }).await
    }

    async fn open_notification(&mut self, id: String) -> Reply<String> {
        self.run_device_op(DeviceOp::OpenNotification { id }).await
    }
}
