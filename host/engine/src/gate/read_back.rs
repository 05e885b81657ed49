//! Sending text to a field that has the focus, and reading it back.

use std::sync::Arc;

use thenar_android::{Input, Privacy, Typing};
use thenar_core::text::{quote, shorten};
use thenar_core::{Change, Check, CheckSource, Error, Outcome, Result, code};
use thenar_screen::{KnownField, Role, Screen};

use super::plan::{Plan, Send};
use super::typing::MAX_CHARS;
use super::{Gate, Seat};
use crate::locked;

/// Typed, and deleted again, to learn whether a field that is to be emptied is empty already.
const TRIAL_LETTER: &str = "1";

/// A field on one screen.
#[derive(Clone)]
pub(super) struct Field {
    pub screen: Arc<Screen>,
    pub index: usize,
}

impl Field {
    fn length(&self) -> usize {
        self.screen.raw_text(self.index).chars().count().min(MAX_CHARS)
    }

    fn is_boxes(&self) -> bool {
        self.screen.boxes(self.index).len() > 1
    }

    /// The same field on a later screen.
    fn on(&self, later: &Arc<Screen>) -> Option<Self> {
        let took_over = || later.focused().filter(|_| !later.is_new_page_after(&self.screen));
        let index = later.same_field(&self.screen, self.index).or_else(took_over)?;
        (later.elements[index].role == Role::Field).then(|| Self { screen: later.clone(), index })
    }

    fn typing(&self, text: &str, old: usize, privacy: Privacy) -> Input {
        // Only keys move on from one box to the next.
        let at_once = self.screen.has_free_centre(self.index) && !(self.is_boxes() && text.is_ascii());
        Input::Text(Typing { text: text.into(), old, at_once, privacy })
    }
}

/// What a field's text turned out to be, where the dump could not tell.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Found {
    Placeholder,
    Value,
    /// The trial letter changed nothing.
    Unknown,
}

/// Input has been sent already.
pub(super) fn begun(error: Error) -> Error {
    if error.outcome == Outcome::Rejected { error.outcome(Outcome::Failed) } else { error }
}

/// Whether what a field shows after all its `old` text was deleted is its placeholder, and not a rest of that text.
fn is_placeholder(shown: &str, old: &str) -> bool {
    let mut old_letters = old.chars().chain(TRIAL_LETTER.chars());
    let is_rest = shown.chars().filter(|c| c.is_alphanumeric()).all(|c| old_letters.any(|letter| letter == c));
    shown.contains(char::is_alphabetic) && !is_rest
}

impl Gate {
    /// Replaces text that may be a placeholder. A Delete in an empty field can remove a recipient or a digit before
    /// it, so one letter goes first: a placeholder gives way to it, and a value does not.
    async fn replace_unproven(&self, seat: &mut Seat, field: &Field, text: &str, privacy: Privacy) -> Result<Found> {
        let (letter, rest) = text.split_at_checked(1).unwrap_or((TRIAL_LETTER, ""));
        seat.lease.session.send(&field.typing(letter, 0, privacy)).await?;
        // Nobody else sees this screen, which can show a part of a secret.
        let tried = Arc::new(Screen::whole(Arc::new(seat.lease.session.read().await.map_err(begun)?)));
        let lost = || Error::new(code::SCREEN_CHANGED, "the field went away after its first letter");
        let tried = field.on(&tried).ok_or_else(lost).map_err(begun)?;
        let found = if tried.screen.field_holds(tried.index, letter) {
            Found::Placeholder
        } else if tried.screen.unproven_text(tried.index) == field.screen.unproven_text(field.index) {
            Found::Unknown
        } else {
            Found::Value
        };
        let typing = match found {
            Found::Placeholder if !text.is_empty() => field.typing(rest, 0, privacy),
            _ if tried.screen.focused() != Some(tried.index) => return Err(begun(lost())),
            _ => field.typing(text, tried.length(), privacy),
        };
        seat.send(&typing, field.screen.elements.get(field.index)).await.map_err(begun)?;
        Ok(found)
    }

    /// Why the field is not verified. A secret that went wrong is wiped, and ends the task.
    async fn mismatch(&self, seat: &mut Seat, after: Option<Field>, privacy: Privacy) -> Error {
        let message = match after.as_ref().map(|field| &field.screen.elements[field.index]) {
            None => "the text was sent, but the field is gone, so it could not be read back".into(),
            Some(element) if !element.password && privacy != Privacy::Secret && self.observes() => {
                format!("the field holds {} instead", quote(&shorten(&element.value, 200)))
            }
            Some(_) => "the field does not hold what was typed".into(),
        };
        let error = Error::new(code::NOT_VERIFIED, message).outcome(Outcome::Failed);
        if privacy == Privacy::Secret {
            // A changed secret is not recognised, and so not hidden. Nobody may look at it.
            seat.last = None;
            self.run.stop(error.clone());
            if let Some(field) = after.filter(|field| field.screen.focused() == Some(field.index))
                && let Err(unwiped) = seat.lease.session.send(&field.typing("", field.length(), Privacy::Open)).await
            {
                return begun(unwiped);
            }
        }
        error
    }

    async fn fill(
        &self,
        seat: &mut Seat,
        before: &Screen,
        field: &Field,
        text: &str,
        privacy: Privacy,
    ) -> Result<Change> {
        let (element, unproven) = (&field.screen.elements[field.index], field.screen.unproven_text(field.index));
        // Words that repeat the field's id need no trial, unless they could pass for what is typed.
        let needs_trial = unproven.is_some_and(|shown| shown != field.screen.hint(field.index) || shown == text);
        let found = if needs_trial && !element.password {
            Some(self.replace_unproven(seat, field, text, privacy).await?)
        } else {
            seat.send(&field.typing(text, field.length(), privacy), Some(element)).await?;
            None
        };
        let (seen, settled) = seat.settle(Some(&field.screen)).await?;
        let screen = self.sight_of(seat, &seen)?;
        let Some(after) = field.on(&screen) else {
            // A code is often submitted with its last digit. That is no failure, and proves nothing either.
            if (field.is_boxes() || privacy != Privacy::Open) && screen.app() == field.screen.app() {
                return self.change(Some(before), &*self.reveal(seat, &seen)?, settled);
            }
            return Err(self.mismatch(seat, None, privacy).await);
        };
        let shown = screen.unproven_text(after.index);
        let old = unproven.unwrap_or(field.screen.raw_text(field.index));
        let emptied_to = shown.filter(|shown| match found {
            Some(Found::Placeholder) => text.is_empty() && *shown == old,
            _ => text.is_empty() && is_placeholder(shown, old),
        });
        if emptied_to.is_none() && !screen.field_holds(after.index, text) {
            return Err(self.mismatch(seat, Some(after), privacy).await);
        }
        // Dots or a placeholder that were there before do not show that anything was typed.
        let now = shown.unwrap_or(screen.raw_text(after.index));
        // A password's last letter turns into a dot by itself.
        let were_dots = element.password && unproven.is_none();
        let is_unchanged = !old.is_empty() && (now == old || were_dots && now.chars().count() == old.chars().count());
        let counted = !(is_unchanged && (element.password || found == Some(Found::Unknown)));
        let how = if element.password { ", by its length" } else { "" };
        let condition = format!("{} holds what was typed{how}", quote(&element.describe()));
        locked(&self.own).read_back =
            Some((seat.sent + 1, Check { condition, source: CheckSource::Host, passed: true, counted }));
        let was_placeholder = found == Some(Found::Placeholder) || element.password && shown.is_none();
        let placeholder = emptied_to.or(unproven.filter(|_| was_placeholder)).unwrap_or(field.screen.hint(field.index));
        let value = (privacy == Privacy::Open && !text.is_empty()).then_some(now);
        let seen =
            if counted { seat.learn_field(seen, KnownField::new(&element.id, placeholder, value))? } else { seen };
        self.change(Some(before), &*self.reveal(seat, &seen)?, settled)
    }

    pub(super) async fn send_text(&self, seat: &mut Seat, plan: &Plan) -> Result<Change> {
        let (Send::Text { tap, text, privacy }, Some(before), Some(index)) = (&plan.send, &plan.screen, plan.element)
        else {
            return Err(Error::new(code::INTERNAL, "this plan types nothing"));
        };
        let target = Field { screen: before.clone(), index };
        let Some(point) = tap else { return self.fill(seat, before, &target, text, *privacy).await };
        seat.send(&Input::Tap(*point), plan.element()).await?;
        let focused = self.confirm_focus(seat, plan, &target, *privacy).await.map_err(begun)?;
        self.fill(seat, before, &focused, text, *privacy).await.map_err(begun)
    }
}
