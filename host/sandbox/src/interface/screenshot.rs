use thenar_core::{Picture, ScreenshotOptions};

use super::{Guest, Reply, wit};

impl wit::screenshot::Host for Guest {
    async fn capture(
        &mut self,
        max_side: Option<u32>,
        marks: bool,
    ) -> Reply<wit::screenshot::Picture> {
        let Picture { artifact, media_type, width, height } =
            self.host().screenshot(ScreenshotOptions { max_side, marks }).await?;
        Ok(wit::screenshot::Picture { artifact, media_type, width, height, extra: Vec::new() })
    }
}
