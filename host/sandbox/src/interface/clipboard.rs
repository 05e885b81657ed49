use thenar_core::DeviceOp;

use super::{Guest, Reply, wit};

impl wit::clipboard::Host for Guest {
    async fn read_clipboard(&mut self) -> Reply<String> {
        self.run_device_op(DeviceOp::ReadClipboard).await
    }
}
