use thenar_core::{Action, Search};

use super::wit::swipe::Collection;
use super::wit::types::Change;
use super::{Guest, Reply, wit};

fn search(
    target: String,
    direction: Option<String>,
    within: Option<String>,
    max_scrolls: u32,
) -> thenar_core::Result<Search> {
    Ok(Search {
        target,
        direction: direction.as_deref().map(str::parse).transpose()?,
        within,
        max_scrolls,
    })
}

impl wit::swipe::Host for Guest {
    async fn swipe(
        &mut self,
        direction: String,
        within: Option<String>,
        percent: u32,
    ) -> Reply<Change> {
        self.act(Action::Swipe { direction: direction.parse()?, within, percent }).await
    }

    async fn scroll(&mut self, direction: String, within: Option<String>) -> Reply<Change> {
        self.act(Action::Scroll { direction: direction.parse()?, within }).await
    }

    async fn scroll_to(
        &mut self,
        target: String,
        direction: Option<String>,
        within: Option<String>,
        max_scrolls: u32,
    ) -> Reply<Change> {
        Ok(self.host().scroll_to(search(target, direction, within, max_scrolls)?).await?.into())
    }

    async fn collect(
        &mut self,
        target: String,
        direction: Option<String>,
        within: Option<String>,
        max_scrolls: u32,
    ) -> Reply<Collection> {
        let found = self.host().collect(search(target, direction, within, max_scrolls)?).await?;
        let elements = found.elements.into_iter().map(Into::into).collect();
        Ok(Collection {
            elements,
            complete: found.complete,
            change: found.change.into(),
            extra: Vec::new(),
        })
    }
}
