//! Typing where the tree has no field. Only the keyboard shows that a tap has reached one.

use std::sync::Arc;

use thenar_android::{Input, Privacy, Typing};
use thenar_core::text::quote;
use thenar_core::{Action, Capability, Change, Check, CheckSource, Error, Outcome, Result, code};
use thenar_policy::Guard;
use thenar_screen::{Point, Role, Screen, ocr_key};

use super::judge::control;
use super::plan::{Plan, Send};
use super::read_back::begun;
use super::{Gate, Seat};
use crate::locked;

/// What a drawn field holds beyond the text that was read there is not known, so this much more is deleted.
const UNSEEN_CHARS: usize = 60;

impl Gate {
    pub(super) fn plan_drawn_text(
        &self,
        seat: &Seat,
        screen: &Arc<Screen>,
        index: usize,
        action: &Action,
    ) -> Result<Plan> {
        let Action::Type { text, .. } = action else {
            return Err(Error::new(code::POLICY_DENIED, "a secret is typed only into a field that the tree shows")
                .hint("OCR could misread it there, and then it would not be hidden."));
        };
        if text.len() > 1_000 || !text.chars().all(|c| c.is_ascii_graphic() || c == ' ') {
            return Err(Error::new(
                code::UNSUPPORTED_TEXT,
                "a drawn field takes up to 1,000 characters of printable ASCII",
            ));
        }
        let point = self.aim(screen, index)?.filter(|_| screen.snapshot.windows.keyboard != Some(true));
        let send = point.map_or(Send::Uncover, |point| Send::DrawnText { point, text: text.clone() });
        // It may be a button after all, so it is judged as one too.
        let mut plan =
            self.plan_on(seat, screen, Capability::Text, Some(index), &screen.pressed_with(Some(index), point), send);
        let (mut field, own) = (control(screen, index), screen.elements[index].bounds);
        let caption = screen.content().filter(|(_, other)| {
            other.ocr && other.bounds.top < own.top && other.bounds.grown(0, own.height() * 3).overlaps(own)
        });
        field.labels.extend(caption.filter_map(|(_, other)| other.name()).map(Into::into));
        (plan.request.field, plan.request.read_elsewhere) = (Some(field), self.read_elsewhere(seat, screen.app()));
        if self.guards(&plan.request)?.contains(&Guard::SensitiveField) {
            self.run.forget(text)?;
        }
        Ok(plan)
    }

    pub(super) async fn send_drawn_text(
        &self,
        seat: &mut Seat,
        plan: &Plan,
        point: Point,
        text: &str,
    ) -> Result<Change> {
        let (Some(before), Some(element)) = (&plan.screen, plan.element()) else {
            return Err(Error::new(code::INTERNAL, "this plan types nothing"));
        };
        let is_sensitive = self.guards(&plan.request)?.contains(&Guard::SensitiveField);
        let failed = |code, why: &str| Error::new(code, why).outcome(Outcome::Failed);
        seat.send(&Input::Tap(point), Some(element)).await?;
        let (seen, _) = seat.settle(Some(before)).await?;
        let tapped = self.sight_of(seat, &seen)?;
        // Many engines hand the typing to a native field.
        let native = tapped.focused().filter(|index| tapped.elements[*index].role == Role::Field);
        let acceptable = native.is_none_or(|field| is_sensitive || self.may_take_instead(plan, &tapped, field));
        if seen.snapshot.windows.keyboard != Some(true) || tapped.app() != before.app() || !acceptable {
            return Err(failed(
                code::SCREEN_CHANGED,
                "the text was tapped, but no keyboard came up for it, so nothing was typed",
            ));
        }
        let old = native
            .map_or(element.describe().chars().count() + UNSEEN_CHARS, |field| tapped.raw_text(field).chars().count());
        seat.last = None;
        let privacy = if is_sensitive { Privacy::Private } else { Privacy::Open };
        let typing = Input::Text(Typing { text: text.into(), old, at_once: false, privacy });
        seat.send(&typing, Some(element)).await.map_err(begun)?;
        let (seen, settled) = seat.settle(Some(&tapped)).await?;
        let (after, near) = (
            self.reveal(seat, &seen)?,
            element.bounds.grown(seen.snapshot.display().width(), element.bounds.height() * 3),
        );
        let shows = |(index, other): (usize, &thenar_screen::Element)| match other.ocr {
            // The cursor can be read as a stroke.
            true => {
                other.bounds.overlaps(near) && ocr_key(after.raw_text(index).trim_end_matches('|')) == ocr_key(text)
            }
            false => other.focused && other.role == Role::Field && after.raw_text(index) == text,
        };
        if !text.is_empty() && after.content().any(shows) {
            let condition = format!("{} shows what was typed, as OCR reads it", quote(&element.describe()));
            locked(&self.own).read_back =
                Some((seat.sent + 1, Check { condition, source: CheckSource::Host, passed: true, counted: true }));
        } else if !text.is_empty() && !is_sensitive {
            return Err(failed(code::NOT_VERIFIED, "the text was sent, but OCR does not read it there"));
        }
        self.change(Some(before), &after, settled)
    }
}
