use thenar_core::Chore;

use super::{Guest, Reply, wit};

impl wit::recording::Host for Guest {
    async fn start_recording(&mut self, video: bool, audio: bool, seconds: u32) -> Reply<String> {
        self.attend(Chore::StartRecording { video, audio, seconds }).await
    }

    async fn stop_recording(&mut self, id: Option<String>) -> Reply<String> {
        self.attend(Chore::StopRecording { id }).await
    }

    async fn list_recordings(&mut self) -> Reply<String> {
        self.attend(Chore::ListRecordings).await
    }
}
