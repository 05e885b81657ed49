//! Taps, swipes and text.

use std::time::Duration;

use thenar_core::text::{quote, shorten};
use thenar_core::{
    Action, Change, Direction, Error, Gesture, Outcome, PhoneCalls, Result, Spot, code,
};
use thenar_screen::{FocusedField, Point, Rect, Tree, View};

use super::looking::{PACE, not_found};
use super::state::{LOOKUP, Run};
use crate::maestro::command::{ScrollSearch, Swipe, Tap};
use crate::maestro::matching::{Search, shown_text};
use crate::maestro::selector::Selector;

const FOCUSED_FIELD: &str = "role=field focused=true";
/// A page that has just opened may take a moment to give its field the focus.
const FOCUS_COMES: Duration = Duration::from_secs(3);
const SCROLL_SEARCH: Duration = Duration::from_secs(20);
const MAX_CENTRING_SCROLLS: u32 = 5;

/// `X,Y` in pixels or `X%,Y%`, from the area's top left corner.
fn offset_in(area: Rect, written: &str) -> Result<[i32; 2]> {
    let along = |part: &str, side: i32| {
        let number: f64 = part.trim().trim_end_matches('%').parse().ok()?;
        let pixels = if written.contains('%') { f64::from(side) * number / 100.0 } else { number };
        // The far edge itself is just outside.
        (0.0..=f64::from(side)).contains(&pixels).then_some((pixels as i32).min(side - 1))
    };
    let offset = written
        .split_once(',')
        .and_then(|(x, y)| Some([along(x, area.width())?, along(y, area.height())?]));
    offset.ok_or_else(|| {
        let message = format!("{} is no point within {area}", quote(&shorten(written, 40)));
        Error::invalid(message).hint("Write 50%,25% or 540,600.")
    })
}

fn percent_of(display: Rect, [x, y]: [i32; 2]) -> [i32; 2] {
    [display.width() * x / 100, display.height() * y / 100]
}

/// A finger goes straight from `start` to a tenth short of the display's edge.
fn end_of_swipe(display: Rect, [x, y]: [i32; 2], direction: Direction) -> [i32; 2] {
    let [left, top] = percent_of(display, [10, 10]);
    let [right, bottom] = percent_of(display, [90, 90]);
    match direction {
        Direction::Up => [x, top],
        Direction::Down => [x, bottom],
        Direction::Left => [left, y],
        Direction::Right => [right, y],
    }
}

/// Whether the view has come far enough towards the middle, from the side that is scrolled to.
fn is_near_centre(view: &View, display: Rect, towards: Direction) -> bool {
    let Point { x, y } = view.bounds.centre();
    let [near_x, near_y] = percent_of(display, [30, 30]);
    let [far_x, far_y] = percent_of(display, [70, 70]);
    match towards {
        Direction::Down => y < far_y,
        Direction::Up => y > near_y,
        Direction::Right => x < far_x,
        Direction::Left => x > near_x,
    }
}

/// Nothing was sent, since the screen was no longer as it had been read.
fn has_moved_on(error: &Error) -> bool {
    let codes = [code::TARGET_NOT_FOUND, code::TARGET_COVERED, code::SCREEN_CHANGED];
    error.outcome == Outcome::Rejected && codes.contains(&error.code.as_str())
}

impl Run<'_> {
    /// Gives the spot, and where on the display that is now.
    async fn aim(
        &self,
        selector: &Selector,
        point: Option<&str>,
        deadline: Duration,
    ) -> Result<(Spot, [i32; 2])> {
        if selector.is_empty() {
            let at = offset_in(self.tree(deadline).await?.display, point.unwrap_or_default())?;
            return Ok((Spot::Point(at), at));
        }
        let (_, View { key, bounds, .. }) = self.wait_for_target(selector, deadline).await?;
        let Some(point) = point else {
            return Ok((Spot::CentreOf(key), [bounds.centre().x, bounds.centre().y]));
        };
        let [across, down] = offset_in(bounds, point)?;
        Ok((Spot::Inside(key, [across, down]), [bounds.left + across, bounds.top + down]))
    }

    async fn filled_point(&mut self, point: Option<&String>) -> Result<Option<String>> {
        match point {
            Some(point) => self.scripts.fill(point).await.map(Some),
            None => Ok(None),
        }
    }

    pub async fn tap(&mut self, tap: &Tap, wait: Duration) -> Result<()> {
        let selector = self.filled(&tap.selector).await?;
        let point = self.filled_point(tap.point.as_ref()).await?;
        let name = if selector.is_empty() {
            point.clone().unwrap_or_default()
        } else {
            selector.to_string()
        };
        let press =
            |spot| self.gate.act(Action::PressView { spot, press: tap.press, name: name.clone() });
        let deadline = self.deadline(wait);
        let at = loop {
            let (spot, at) = self.aim(&selector, point.as_deref(), deadline).await?;
            match press(spot).await {
                Ok(_) => break at,
                Err(error) if has_moved_on(&error) && self.gate.clock() < deadline => {
                    tokio::time::sleep(PACE * 3).await;
                }
                Err(error) => return Err(error),
            }
        };
        // The first tap may have changed the view's text.
        for _ in 1..tap.times {
            press(Spot::Point(at)).await?;
        }
        Ok(())
    }

    async fn ends_of(
        &mut self,
        swipe: &Swipe,
        tree: &Tree,
        wait: Duration,
    ) -> Result<[[i32; 2]; 2]> {
        let display = tree.display;
        let (start, direction) = match swipe {
            Swipe::Between(start, end) => {
                let start = offset_in(display, &self.scripts.fill(start).await?)?;
                return Ok([start, offset_in(display, &self.scripts.fill(end).await?)?]);
            }
            Swipe::Towards(direction) => {
                let start = match direction {
                    Direction::Up => [50, 50],
                    Direction::Down => [50, 20],
                    Direction::Left => [90, 50],
                    Direction::Right => [10, 50],
                };
                (percent_of(display, start), direction)
            }
            Swipe::From { selector, point, direction } => {
                let selector = self.filled(selector).await?;
                let point = self.filled_point(point.as_ref()).await?;
                (self.aim(&selector, point.as_deref(), self.deadline(wait)).await?.1, direction)
            }
        };
        Ok([start, end_of_swipe(display, start, *direction)])
    }

    pub async fn swipe(&mut self, swipe: &Swipe, ms: u32, wait: Duration) -> Result<()> {
        let tree = self.tree(self.deadline(wait)).await?;
        let [[x, y], to] = self.ends_of(swipe, &tree, wait).await?;
        // One from the very edge would be the system's gesture, which no policy could judge.
        let inner = tree.away_from_edges;
        let from = [x.min(inner.right - 1).max(inner.left), y.min(inner.bottom - 1).max(inner.top)];
        if from != [x, y] {
            self.warn("the swipe started further from the display's edge than it says".into());
        }
        self.gate.act(Action::Gesture(Gesture::Stroke { from, to, ms })).await.map(drop)
    }

    pub async fn scroll(&self, direction: Direction) -> Result<Change> {
        self.gate.act(Action::Scroll { direction, within: None }).await
    }

    /// It goes on at the end of a list, which may be loading more.
    pub async fn scroll_until_visible(&mut self, search: &ScrollSearch) -> Result<()> {
        let selector = self.filled(&search.selector).await?;
        let timeout = self.milliseconds(search.timeout.as_deref(), SCROLL_SEARCH).await?;
        let deadline = self.gate.clock().saturating_add(timeout);
        let mut centring_scrolls = 0;
        loop {
            let tree = self.tree(deadline).await?;
            let found = Search::visible(&tree.views).find(&selector)?.first().copied();
            let is_late = self.gate.clock() >= deadline;
            if let Some(view) = found {
                let may_centre =
                    search.centres && centring_scrolls < MAX_CENTRING_SCROLLS && !is_late;
                if !may_centre || is_near_centre(view, tree.display, search.direction) {
                    return Ok(());
                }
                centring_scrolls += 1;
                // A whole scroll could carry it off the other side.
                let direction = search.direction.opposite();
                self.gate.act(Action::Swipe { direction, within: None, percent: 25 }).await?;
            } else if is_late {
                self.note_missing(&selector, &tree);
                return Err(not_found(&selector, &tree));
            } else if !self.scroll(search.direction).await?.changed {
                tokio::time::sleep(PACE * 5).await;
            }
        }
    }

    async fn focused_field(&self) -> Result<FocusedField> {
        let deadline = self.gate.clock() + FOCUS_COMES;
        let (_, field) = self.look_until(deadline, |tree| Ok(tree.focused_field.clone())).await?;
        field.ok_or_else(|| {
            Error::new(code::TARGET_NOT_FOUND, "no field has the focus")
                .hint("Tap the field first.")
        })
    }

    /// Maestro does not read a field back, and a flow may type too much on purpose.
    async fn type_leniently(&self, action: Action) -> Result<()> {
        match self.gate.act(action).await {
            Err(error) if error.is(code::NOT_VERIFIED) => self.warn(error.message),
            typed => drop(typed?),
        }
        Ok(())
    }

    pub async fn input(&self, text: String) -> Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        self.focused_field().await?;
        if let Some(name) = self.settings.secret_in(&text) {
            let action = Action::TypeSecret { target: FOCUSED_FIELD.into(), name };
            return self.gate.act(action).await.map(drop);
        }
        self.type_leniently(Action::Append { target: FOCUSED_FIELD.into(), text }).await
    }

    /// From the end of the field.
    pub async fn erase(&self, count: usize) -> Result<()> {
        let field = self.tree(self.deadline(LOOKUP)).await?.focused_field;
        let Some(FocusedField { length: length @ 1.., text }) = field else { return Ok(()) };
        let text = match text {
            _ if count >= length => String::new(),
            Some(text) => text.chars().take(length - count).collect(),
            None => {
                return Err(Error::new(code::UNSUPPORTED, "a password can only be erased whole"));
            }
        };
        self.type_leniently(Action::Type { target: FOCUSED_FIELD.into(), text }).await
    }

    pub async fn copy_text(&mut self, selector: &Selector, wait: Duration) -> Result<()> {
        let selector = self.filled(selector).await?;
        let (_, view) = self.wait_for_target(&selector, self.deadline(wait)).await?;
        if shown_text(&view).is_empty() {
            return Err(Error::new(code::NOT_VERIFIED, format!("{selector} has no text to copy")));
        }
        self.scripts.copied_text = Some(shown_text(&view).into());
        Ok(())
    }
}
