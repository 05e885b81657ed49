//! Waiting for a view to come or to go.

use std::time::Duration;

use thenar_core::{Error, Result, code};
use thenar_screen::{Tree, View};

use super::state::Run;
use crate::maestro::matching::{Search, describe, shown_text};
use crate::maestro::selector::Selector;
use crate::outcome::{MissingTarget, TargetKind};
use crate::source::Passage;

pub const PACE: Duration = Duration::from_millis(100);
/// A view must stay away for this long, since it may be on its way.
const ABSENT_FOR: Duration = Duration::from_millis(500);

pub fn not_found(selector: &Selector, tree: &Tree) -> Error {
    if tree.is_missing {
        let message =
            format!("the phone gives no tree, so it is unknown whether a view is {selector}");
        return Error::new(code::SCREEN_UNREADABLE, message);
    }
    let saw = Search::visible(&tree.views).closest(selector);
    Error::new(code::TARGET_NOT_FOUND, format!("no view is {selector}"))
        .detail("expected", selector.to_string())
        .detail("saw", saw.unwrap_or_else(|| "nothing like it".into()))
}

impl Run<'_> {
    /// The screen now. While it is moving or changing apps, this waits until the deadline.
    pub async fn tree(&self, deadline: Duration) -> Result<Tree> {
        loop {
            let is_passing =
                |error: &Error| error.is(code::SCREEN_UNREADABLE) || error.is(code::SCREEN_CHANGED);
            match self.gate.tree().await {
                Err(error) if is_passing(&error) && self.gate.clock() < deadline => {
                    tokio::time::sleep(PACE).await;
                }
                read => return read,
            }
        }
    }

    /// Looks at least once, and gives the last tree with what `find` found in it.
    pub async fn look_until<T>(
        &self,
        deadline: Duration,
        find: impl Fn(&Tree) -> Result<Option<T>>,
    ) -> Result<(Tree, Option<T>)> {
        loop {
            let is_last = self.gate.clock() >= deadline;
            let tree = self.tree(deadline).await?;
            let found = find(&tree)?;
            if found.is_some() || is_last {
                return Ok((tree, found));
            }
            tokio::time::sleep(PACE).await;
        }
    }

    pub async fn wait_for(&self, selector: &Selector, deadline: Duration) -> Result<View> {
        let first = |tree: &Tree| {
            Ok(Search::visible(&tree.views).find(selector)?.first().copied().cloned())
        };
        let (tree, found) = self.look_until(deadline, first).await?;
        found.ok_or_else(|| not_found(selector, &tree))
    }

    /// For a view that is to be acted on. One under the keyboard will do, which the gate then closes.
    pub async fn wait_for_target(
        &self,
        selector: &Selector,
        deadline: Duration,
    ) -> Result<(Tree, View)> {
        let first = |tree: &Tree| {
            let mut found = Search::visible(&tree.views).find(selector)?;
            if found.is_empty() {
                found = Search::all(&tree.views).find(selector)?;
            }
            Ok(found.first().copied().cloned())
        };
        match self.look_until(deadline, first).await? {
            (tree, Some(view)) => Ok((tree, view)),
            (tree, None) => {
                self.note_missing(selector, &tree);
                Err(not_found(selector, &tree))
            }
        }
    }

    /// Notes what a repair could change: the selector's one text or id.
    pub fn note_missing(&self, selector: &Selector, tree: &Tree) {
        let (kind, pattern) = match (&selector.text, &selector.id) {
            (Some(text), None) => (TargetKind::MaestroText, text),
            (None, Some(id)) => (TargetKind::MaestroId, id),
            _ => return,
        };
        let mut candidates: Vec<String> = Vec::new();
        for view in &tree.views {
            let id = view.id.rsplit('/').next().unwrap_or_default();
            candidates
                .push(if kind == TargetKind::MaestroId { id } else { shown_text(view) }.into());
        }
        candidates.retain(|name| !name.is_empty());
        let under_way = &mut self.record().under_way;
        if let Some((place, _)) = under_way.steps.last() {
            let passage = Passage { source: place.source.clone(), span: pattern.span.clone() };
            under_way.missing = Some(MissingTarget::new(kind, passage, candidates));
        }
    }

    pub async fn wait_for_absence(&self, selector: &Selector, deadline: Duration) -> Result<()> {
        let mut absent_since = None;
        loop {
            let now = self.gate.clock();
            let tree = self.tree(deadline).await?;
            let seen = Search::visible(&tree.views).find(selector)?.first().copied();
            if seen.is_none() && !tree.is_missing {
                if now >= *absent_since.get_or_insert(now) + ABSENT_FOR {
                    return Ok(());
                }
            } else if now < deadline {
                absent_since = None;
            } else if let Some(view) = seen {
                return Err(Error::new(code::NOT_VERIFIED, format!("a view is still {selector}"))
                    .detail("expected", format!("no {selector}"))
                    .detail("saw", describe(view, selector)));
            } else {
                let message =
                    format!("the phone gives no tree, so nothing shows that {selector} is gone");
                return Err(Error::new(code::SCREEN_UNREADABLE, message));
            }
            tokio::time::sleep(PACE).await;
        }
    }
}
