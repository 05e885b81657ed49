use thenar_core::DeviceOp;

use super::{Guest, Reply, wit};

impl wit::setup::Host for Guest {
    async fn cold_launch(&mut self, app: String) -> Reply<String> {
        self.run_device_op(DeviceOp::ColdLaunch { app }).await
    }

    async fn open_link(&mut self, app: String, url: String) -> Reply<String> {
        self.run_device_op(DeviceOp::OpenLink { app, url }).await
    }

    async fn set_permission(
        &mut self,
        app: String,
        permission: String,
        granted: bool,
    ) -> Reply<String> {
        self.run_device_op(DeviceOp::Permission { app, permission, granted }).await
    }

    async fn rotate(&mut self, orientation: String) -> Reply<String> {
        self.run_device_op(DeviceOp::Rotate { orientation }).await
    }
}
