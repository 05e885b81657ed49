use thenar_core::DeviceOp;

use super::{Guest, Reply, wit};

impl wit::recording::Host for Guest {
    async fn start_recording(&mut self, video: bool, audio: bool, seconds: u32) -> Reply<String> {
        self.run_device_op(DeviceOp::StartRecording { video, audio, seconds }).await
    }

    async fn stop_recording(&mut self, id: Option<String>) -> Reply<String> {
        self.run_device_op(DeviceOp::StopRecording { id }).await
    }

    async fn list_recordings(&mut self) -> Reply<String> {
        self.run_device_op(DeviceOp::ListRecordings).await
    }
}
