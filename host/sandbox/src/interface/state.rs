use thenar_core::DeviceOp;

use super::{Guest, Reply, wit};

impl wit::state::Host for Guest {
    async fn wake(&mut self) -> Reply<String> {
        self.run_device_op(DeviceOp::Wake).await
    }

    async fn set_state(
        &mut self,
        name: String,
        value: String,
        app: Option<String>,
        restore: bool,
    ) -> Reply<String> {
        self.run_device_op(DeviceOp::SetState { name: name.parse()?, value, app, restore }).await
    }

    async fn set_clipboard(&mut self, text: String) -> Reply<String> {
        self.run_device_op(DeviceOp::SetClipboard { text }).await
    }
}
