//! Taps on a place, not an element: a point in a screenshot, or what the vision model found.

use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::json;
use thenar_android::Input;
use thenar_core::text::{quote, shorten};
use thenar_core::{Action, Capability, ElementInfo, Error, Result, code};
use thenar_policy::Control;
use thenar_screen::{Encoded, Image, MAX_SIDE, Point, Print, Rect, Refs, Screen};

use super::picture::in_background;
use super::pixels::stale;
use super::plan::{Plan, Send};
use super::{Gate, Seat};
use crate::Config;

/// Models shrink a larger picture, and then count in pixels that the host does not know.
const MODEL_SIDE: u32 = 1_260;
const MAX_DESCRIPTION: usize = 500;
/// A place is another once this share of its surroundings looks otherwise. Less than that allows for a cursor.
const MAX_CHANGE: f64 = 0.08;
const SPOT: &str = "spot:";

/// The vision model.
#[async_trait]
pub trait Locator: std::marker::Send + Sync {
    /// Left, top, right and bottom, as shares of the picture. `None` if the model does not see it.
    async fn locate(&self, config: &Config, picture: &Encoded, description: &str) -> Result<Option<[f64; 4]>>;
}

/// What the display was like when a picture of it was handed out.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Frame {
    app: String,
    window: String,
    /// The picture's own width and height.
    size: (u32, u32),
    print: Print,
    /// For what the model found: where, in the display's pixels, and by what description.
    found: Option<([i32; 4], String)>,
}

fn window_of(screen: &Screen) -> String {
    screen.snapshot.windows.focus.as_ref().map(|focus| focus.window.clone()).unwrap_or_default()
}

impl Frame {
    pub fn new(screen: &Screen, image: &Image, picture: &Encoded) -> Self {
        let size = (picture.width, picture.height);
        Self { app: screen.app().into(), window: window_of(screen), size, print: Print::of(image), found: None }
    }
}

impl Gate {
    /// Only the same caller, with the same scope, on the same device, finds it again.
    pub(super) fn keep_frame(&self, name: &str, frame: &Frame) -> Result<()> {
        self.run.engine.store.keep_view(&self.view_key(&format!("frame {name}")), &json!(frame).to_string())
    }

    fn frame(&self, name: &str) -> Result<Option<Frame>> {
        let kept = self.run.engine.store.view(&self.view_key(&format!("frame {name}")))?;
        Ok(kept.and_then(|json| serde_json::from_str(&json).ok()))
    }

    /// A tap on `point`, once a new picture shows the same there as the frame does.
    async fn plan_spot(&self, seat: &mut Seat, frame: &Frame, point: Point, action: &Action) -> Result<Plan> {
        let screen = self.own_screen(seat, true).await?;
        if (screen.app(), window_of(&screen)) != (&frame.app, frame.window.clone()) {
            return Err(stale("the page in that picture"));
        }
        if !screen.is_free_at(point) {
            return Err(Error::new(
                code::TARGET_COVERED,
                "that point is outside the app's window, or the keyboard or another window lies over it",
            ));
        }
        let (now, reach) =
            (Print::of(&self.masked(seat, &screen).await?), frame.print.width.min(frame.print.height) / 18);
        if frame.print.change_in(&now, Rect::new(point.x, point.y, point.x + 1, point.y + 1).grown(reach, reach))
            > MAX_CHANGE
        {
            return Err(stale("what the picture showed at that point"));
        }
        let pressed = screen.pressed_with(screen.element_at(point), Some(point));
        let named = pressed.iter().copied().find(|index| {
            screen.elements[*index].name().is_some() && screen.elements[*index].role != thenar_screen::Role::Opaque
        });
        let input =
            if matches!(action, Action::Tap { long: true, .. }) { Input::LongPress(point) } else { Input::Tap(point) };
        let mut plan = self.plan_on(
            seat,
            &screen,
            action.capability(),
            named.or(pressed.first().copied()),
            &pressed,
            Send::Input(input),
        );
        // The description can add a reason to ask, and never takes one away.
        plan.request
            .pressed
            .extend(frame.found.iter().map(|(_, words)| Control { labels: vec![words.clone()], ..Control::default() }));
        Ok(plan)
    }

    pub(super) async fn plan_point(
        &self,
        seat: &mut Seat,
        action: &Action,
        (x, y): (u32, u32),
        picture: Option<&str>,
    ) -> Result<Plan> {
        let unknown = || {
            Error::new(
                code::NOT_FOUND,
                format!("this device has no recent screenshot{}", if picture.is_some() { " with that id" } else { "" }),
            )
            .hint("Take one with ui.screenshot.")
        };
        let frame = self.frame(picture.unwrap_or("last"))?.filter(|frame| frame.found.is_none()).ok_or_else(unknown)?;
        let (width, height) = frame.size;
        if x >= width || y >= height {
            return Err(Error::invalid(format!("({x}, {y}) is outside the picture, which is {width} by {height}")));
        }
        let scaled =
            |at: u32, size: u32, whole: i32| ((f64::from(at) + 0.5) * f64::from(whole) / f64::from(size)) as i32;
        let point = Point { x: scaled(x, width, frame.print.width), y: scaled(y, height, frame.print.height) };
        self.plan_spot(seat, &frame, point, action).await
    }

    /// The only place where a picture leaves this machine.
    async fn ask_model(&self, seat: &mut Seat, description: &str) -> Result<Frame> {
        let (engine, config) = (&self.run.engine, &self.run.engine.config);
        let Some(locator) =
            engine.locator.get().filter(|_| config.vision.base_url.is_some() || config.vision.name.is_some())
        else {
            return Err(Error::new(code::MODEL_UNAVAILABLE, "no vision model is configured")
                .hint("The operator can set base_url and name under [vision] in config.toml. Screenshots then go to that server."));
        };
        if !(1..=MAX_DESCRIPTION).contains(&description.trim().chars().count()) {
            return Err(Error::invalid(format!("a description is 1 to {MAX_DESCRIPTION} characters")));
        }
        let screen = self.screen_to_picture(seat).await?;
        let image = self.masked(seat, &screen).await?;
        let (mut frame, picture) = in_background(move || {
            let picture = screen.picture(&image, MODEL_SIDE.min(MAX_SIDE), &Refs::new())?;
            Ok((Frame::new(&screen, &image, &picture), picture))
        })
        .await?;
        let server = config.vision.base_url.as_deref().map(crate::Endpoint::shown);
        engine.store.audit(
            &self.actor(),
            "vision",
            json!({"app": frame.app, "server": server, "sha256": thenar_core::sha256(&picture.bytes)}),
        )?;
        let unseen = || {
            Error::new(
                code::TARGET_NOT_FOUND,
                format!("the vision model does not see {}", quote(&shorten(description, 80))),
            )
        };
        let [left, top, right, bottom] =
            locator.locate(config, &picture, &self.run.mask.apply(description)).await?.ok_or_else(unseen)?;
        let (width, height) = (f64::from(frame.print.width), f64::from(frame.print.height));
        frame.found = Some((
            [left * width, top * height, right * width, bottom * height].map(|at| at.round() as i32),
            description.into(),
        ));
        Ok(frame)
    }

    async fn plan_found(&self, seat: &mut Seat, frame: &Frame, action: &Action) -> Result<Plan> {
        let [left, top, right, bottom] = frame.found.as_ref().map(|(bounds, _)| *bounds).unwrap_or_default();
        self.plan_spot(seat, frame, Rect::new(left, top, right, bottom).centre(), action).await
    }

    pub(super) async fn locate_element(&self, seat: &mut Seat, description: &str) -> Result<ElementInfo> {
        self.require(Capability::Observe)?;
        let (frame, name) = (self.ask_model(seat, description).await?, thenar_core::new_id("s"));
        self.keep_frame(&name, &frame)?;
        let number = self.run.engine.store.refs(&self.run.device.name, &[&format!("{SPOT}{name}")])?[0];
        // It has no label: the description is the caller's word, not the screen's.
        let (labels, text, id, bounds) =
            (Vec::new(), String::new(), String::new(), frame.found.map(|(bounds, _)| bounds).unwrap_or_default());
        Ok(ElementInfo {
            target: format!("@e{number}"),
            role: "opaque".into(),
            labels,
            text,
            id,
            states: vec!["vision".into()],
            partial: false,
            bounds,
        })
    }

    /// The plan for a tap on a ref from [`Gate::locate_element`]. `None` for any other target.
    pub(super) async fn plan_located(&self, seat: &mut Seat, action: &Action, target: &str) -> Result<Option<Plan>> {
        let target = self.target(target)?;
        let Some(name) = target.identity().and_then(|identity| identity.strip_prefix(SPOT)) else { return Ok(None) };
        let frame = self.frame(name)?.ok_or_else(|| stale("what the vision model found"))?;
        self.plan_found(seat, &frame, action).await.map(Some)
    }

    /// Asks the model for a label that the tree and OCR have both missed, but only where the tree is blind.
    pub(super) async fn plan_by_sight(
        &self,
        seat: &mut Seat,
        action: &Action,
        screen: &Arc<Screen>,
        miss: Error,
    ) -> Result<Plan> {
        let (config, target) = (&self.run.engine.config, self.target(action.describe().1)?);
        let may = miss.is(code::TARGET_NOT_FOUND)
            && config.locate.fallback
            && config.vision.base_url.is_some()
            && screen.is_blind();
        let Some(label) = target.only_label().filter(|_| may) else { return Err(miss) };
        // After an approval the tap is planned again, and must be the same tap.
        let frame = match seat.found.take().filter(|(step, _)| *step == seat.steps) {
            Some((_, frame)) => frame,
            None => self
                .ask_model(seat, label)
                .await
                .map_err(|error| if error.is(code::TARGET_NOT_FOUND) { miss } else { error })?,
        };
        seat.found = Some((seat.steps, frame.clone()));
        self.plan_found(seat, &frame, action).await
    }
}
