//! Screenshots. What the skill may not see is painted over before anything else is done with one.

use std::sync::Arc;

use thenar_core::{Capability, Effect, Error, Picture, Result, code};
use thenar_screen::{Image, MAX_SIDE, Refs, Screen, Snapshot};

use super::spot::Frame;
use super::{Gate, Seat};

const MAX_PICTURES: u32 = 100;

pub(super) async fn in_background<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|cause| Error::new(code::INTERNAL, cause.to_string()))?
}

impl Seat {
    /// A PNG of the display, whole. The masks come from the hierarchy, and fit no other windows than its own.
    pub(super) async fn screenshot_of(&mut self, snapshot: &Snapshot) -> Result<Vec<u8>> {
        let png = self.lease.session.screenshot().await?;
        match self.lease.session.driver().windows().await? == snapshot.windows {
            true => Ok(png),
            false => {
                Err(Error::new(code::SCREEN_CHANGED, "the screen changed while its picture was taken")
                    .hint("Try again."))
            }
        }
    }
}

impl Gate {
    /// A screenshot of `screen`, which the phone must still show.
    pub(super) async fn masked(&self, seat: &mut Seat, screen: &Arc<Screen>) -> Result<Image> {
        let png = seat.screenshot_of(&screen.snapshot).await?;
        let (policy, beneath) =
            (self.run.engine.policy()?, seat.last.as_ref().and_then(|seen| seen.beneath.as_deref()));
        let pictured = |app: &str| {
            self.shows(seat, &policy, &screen.snapshot, beneath, app)
                && self.decide(&policy, &self.request_on(&screen.snapshot, Capability::Screenshot, app)).effect
                    != Effect::Deny
        };
        let shown: Vec<String> =
            screen.snapshot.packages().into_iter().filter(|app| pictured(app)).map(Into::into).collect();
        let screen = screen.clone();
        in_background(move || screen.masked(&png, &|app| shown.iter().any(|own| own == app))).await
    }

    /// Stores a screenshot of `screen`.
    pub(super) async fn picture(
        &self,
        seat: &mut Seat,
        screen: Arc<Screen>,
        max_side: u32,
        marks: Refs,
    ) -> Result<(Picture, Frame)> {
        let masked = self.masked(seat, &screen).await?;
        let draw = move || {
            screen.picture(&masked, max_side, &marks).map(|image| (Frame::new(&screen, &masked, &image), image))
        };
        let (frame, image) = in_background(draw).await?;
        let artifact = self.run.engine.store.add_artifact(&self.run.id, &self.task, image.media_type, &image.bytes)?;
        Ok((
            Picture {
                artifact: artifact.id,
                media_type: artifact.media_type,
                width: image.width,
                height: image.height,
            },
            frame,
        ))
    }

    /// Ends well if policy, and a person if need be, lets the app be pictured. Gives whether a person was asked.
    pub(super) async fn may_picture(&self, seat: &mut Seat, snapshot: &Snapshot) -> Result<bool> {
        let decision = self.judge_reading(seat, Capability::Screenshot, snapshot)?;
        if decision.effect == Effect::Deny {
            return Err(super::judge::denial("a screenshot", &decision));
        }
        self.ask_to_read(seat, Capability::Screenshot, snapshot).await
    }

    /// The screen now, once it may be pictured.
    pub(super) async fn screen_to_picture(&self, seat: &mut Seat) -> Result<Arc<Screen>> {
        seat.pictures += 1;
        seat.probed_at = None;
        if seat.pictures > MAX_PICTURES {
            return Err(Error::new(
                code::BUDGET_EXCEEDED,
                format!("a task may take {MAX_PICTURES} screenshots at most"),
            ));
        }
        let screen = self.own_screen(seat, false).await?;
        if !self.may_picture(seat, &screen.snapshot).await? {
            return Ok(screen);
        }
        Some(self.own_screen(seat, false).await?)
            .filter(|now| now.app() == screen.app())
            .ok_or_else(|| Error::new(code::SCREEN_CHANGED, "another app came to the front during the approval"))
    }

    pub(super) async fn capture(&self, seat: &mut Seat, max_side: Option<u32>, marks: bool) -> Result<Picture> {
        let screen = self.screen_to_picture(seat).await?;
        let marks = if marks { self.refs(&screen)? } else { Refs::new() };
        let (picture, frame) = self.picture(seat, screen, max_side.unwrap_or(MAX_SIDE).max(16), marks).await?;
        [&picture.artifact, "last"].into_iter().try_for_each(|name| self.keep_frame(name, &frame))?;
        Ok(picture)
    }
}
