//! Giving a field the focus, sending it text, and reading that back.

use std::sync::Arc;

use thenar_core::text::{quote, shorten};
use thenar_core::{Error, Outcome, Result, apps, code};
use thenar_device::{Command, Feature, Input, Privacy, Typing};
use thenar_screen::{Element, KnownField, Role, Screen};

use crate::actions::plan::{Plan, PlannedText, send};
use crate::actions::typing::{MAX_CHARS, may_take_instead};
use crate::reading::snapshots::{self, Aftermath};
use crate::reading::{known_fields, sight};
use crate::stages::Journaled;
use crate::state::call::Call;
use crate::state::verifier::Proof;

/// Typed, and deleted again, to learn whether a field that is to be emptied is empty already.
const TRIAL_LETTER: &str = "1";

/// A field on one screen.
#[derive(Clone)]
pub(crate) struct Field {
    pub screen: Arc<Screen>,
    pub index: usize,
}

impl Field {
    fn element(&self) -> &Element {
        &self.screen.elements[self.index]
    }

    fn length(&self) -> usize {
        self.screen.raw_text(self.index).chars().count().min(MAX_CHARS)
    }

    /// Its text, if that may be a placeholder.
    fn unproven_text(&self) -> Option<&str> {
        self.screen.unproven_text(self.index)
    }

    fn has_focus(&self) -> bool {
        self.screen.focused() == Some(self.index)
    }

    fn is_boxes(&self) -> bool {
        self.screen.boxes(self.index).len() > 1
    }

    /// The same field on a later screen.
    fn on(&self, later: &Arc<Screen>) -> Option<Self> {
        let successor =
            || if later.is_new_page_after(&self.screen) { None } else { later.focused() };
        let index = later.same_field(&self.screen, self.index).or_else(successor)?;
        Some(Self { screen: later.clone(), index })
            .filter(|field| field.element().role == Role::Field)
    }

    fn replacement(&self, text: &str, old: usize, privacy: Privacy) -> Typing {
        Typing {
            text: text.into(),
            old,
            // Only keys move on from one box to the next.
            at_once: !(self.is_boxes() && text.is_ascii()),
            has_free_centre: self.screen.has_free_centre(self.index),
            privacy,
        }
    }

    /// The command that replaces `old` characters with `text`.
    fn typing(&self, text: &str, old: usize, privacy: Privacy) -> Command {
        Command::Input(Input::Text(self.replacement(text, old, privacy)))
    }
}

/// What a field's text turned out to be, where the dump could not tell.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Trial {
    NotNeeded,
    WasPlaceholder,
    WasValue,
    /// The trial letter changed nothing.
    Inconclusive,
}

/// Whether what a field shows after all its `old` text was deleted is its placeholder, and not a
/// rest of that text.
fn is_placeholder(shown: &str, old: &str) -> bool {
    let mut old_letters = old.chars().chain(TRIAL_LETTER.chars());
    let is_rest = shown
        .chars()
        .filter(|c| c.is_alphanumeric())
        .all(|c| old_letters.any(|letter| letter == c));
    shown.contains(char::is_alphabetic) && !is_rest
}

/// Makes sure that a tap gave the focus to the field that policy judged. Gives it as it is now.
async fn confirm_focus(
    call: &mut Call<'_>,
    plan: &Plan,
    target: &Field,
    privacy: Privacy,
) -> Result<Field> {
    let is_ordinary = privacy == Privacy::Open && call.authority.guards(&plan.request)?.is_empty();
    let before = &target.screen;
    let seen = snapshots::settle(call, Some(before)).await?.seen;
    call.screens.current = None;
    let now = sight::sight_of(call, &seen)?;
    let same = now.same_field(before, target.index);
    // A search bar hands over to a field that was not there before.
    let took_over = |focused: usize| {
        is_ordinary
            && same.is_none()
            && before.same_field(&now, focused).is_none()
            && may_take_instead(call, plan, &now, focused)
    };
    let is_acceptable = |focused: &usize| {
        let field = &now.elements[*focused];
        field.role == Role::Field
            && apps::same(&field.package, &plan.request.app)
            && (same == Some(*focused) || took_over(*focused))
    };
    let Some(index) = now.focused().filter(is_acceptable) else {
        let message = "the field was tapped but did not take the focus, so nothing was typed";
        return Err(Error::new(code::SCREEN_CHANGED, message));
    };
    Ok(Field { screen: now, index })
}

/// Replaces text that may be a placeholder. A Delete in an empty field can remove a recipient or a
/// digit before it, so one letter goes first: a placeholder gives way to it, and a value does not.
async fn replace_unproven(
    call: &mut Call<'_>,
    step: &mut Journaled,
    field: &Field,
    planned: &PlannedText,
) -> Result<Trial> {
    let PlannedText { ref text, privacy, .. } = *planned;
    let (letter, rest) = text.split_at_checked(1).unwrap_or((TRIAL_LETTER, ""));
    // Set at once, it would replace a value just as it does a placeholder.
    let by_key = Typing { at_once: false, ..field.replacement(letter, 0, privacy) };
    step.send(call.session(), &Command::Input(Input::Text(by_key))).await?;
    // Nobody else sees this screen, which can show a part of a secret.
    let screen = Arc::new(Screen::whole(Arc::new(call.session().read().await?)));
    let lost = || Error::new(code::SCREEN_CHANGED, "the field went away after its first letter");
    let tried = field.on(&screen).ok_or_else(lost)?;
    let trial = if screen.field_holds(tried.index, letter) {
        Trial::WasPlaceholder
    } else if tried.unproven_text() == field.unproven_text() {
        Trial::Inconclusive
    } else {
        Trial::WasValue
    };
    // A driver that sets a field's whole text cannot add the rest to the letter.
    let adds_by_keys = field.is_boxes() || !call.session().abilities().types_any_text;
    let command = if trial == Trial::WasPlaceholder && !text.is_empty() && adds_by_keys {
        field.typing(rest, 0, privacy)
    } else if tried.has_focus() {
        field.typing(text, tried.length(), privacy)
    } else {
        return Err(lost());
    };
    send(call, step, command, Some(field.element())).await?;
    Ok(trial)
}

/// Why the field is not verified. A secret that went wrong is wiped, and ends the task.
async fn mismatch(
    call: &mut Call<'_>,
    step: &mut Journaled,
    after: Option<Field>,
    privacy: Privacy,
) -> Error {
    let message = match after.as_ref().map(Field::element) {
        None => "the text was sent, but the field is gone, so it could not be read back".into(),
        Some(element)
            if !element.password && privacy != Privacy::Secret && call.authority.observes() =>
        {
            format!("the field holds {} instead", quote(&shorten(&element.value, 200)))
        }
        Some(_) => "the field does not hold what was typed".into(),
    };
    let error = Error::new(code::NOT_VERIFIED, message).outcome(Outcome::Failed);
    if privacy == Privacy::Secret {
        // A changed secret is not recognised, and so not hidden. Nobody may look at it.
        call.screens.current = None;
        call.task.control.stop(error.clone());
        if let Some(field) = after.filter(Field::has_focus)
            && let Err(unwiped) =
                step.send(call.session(), &field.typing("", field.length(), Privacy::Open)).await
        {
            return unwiped;
        }
    }
    error
}

/// Dots or a placeholder that were there before do not show that anything was typed.
fn proof_of_typing(before: &Field, after: &Field, trial: Trial) -> Proof {
    let is_password = before.element().password;
    let old = before.unproven_text().unwrap_or(before.screen.raw_text(before.index));
    let now = after.unproven_text().unwrap_or(after.screen.raw_text(after.index));
    // A password's last letter turns into a dot by itself.
    let were_dots = is_password && before.unproven_text().is_none();
    let is_unchanged =
        !old.is_empty() && (now == old || were_dots && now.chars().count() == old.chars().count());
    if is_unchanged && (is_password || trial == Trial::Inconclusive) {
        Proof::Inconclusive
    } else {
        Proof::Counts
    }
}

/// Adds to a field that has the focus and shows some text.
async fn append(
    call: &mut Call<'_>,
    step: &mut Journaled,
    field: &Field,
    planned: &PlannedText,
) -> Result<Aftermath> {
    let PlannedText { ref text, privacy, .. } = *planned;
    let shown = field.screen.raw_text(field.index);
    let whole = format!("{shown}{text}");
    // A field that groups its digits, as in "$4,071", groups them anew.
    let digits: String = shown.chars().filter(char::is_ascii_digit).collect();
    let ungrouped =
        if field.screen.field_holds(field.index, &digits) { digits + text } else { whole.clone() };
    let may_be_empty = field.unproven_text().is_some();
    // Other drivers change some characters as they read them, so their text is not written back.
    let command = if !may_be_empty && call.has_feature(Feature::AppendAnyText).await? {
        field.typing(&whole, field.length(), privacy)
    } else {
        step.send(call.session(), &Command::Input(Input::MoveToEnd)).await?;
        if call.session().abilities().checks_target {
            call.session().read().await?;
        }
        Command::Input(Input::Text(Typing {
            at_once: false,
            ..field.replacement(text, 0, privacy)
        }))
    };
    send(call, step, command, Some(field.element())).await?;
    let aftermath = snapshots::settle(call, Some(&field.screen)).await?;
    let screen = sight::sight_of(call, &aftermath.seen)?;
    let after = field.on(&screen);
    let was_placeholder = |after: &Field| {
        may_be_empty
            && screen.field_holds(after.index, text)
            && after.unproven_text() != field.unproven_text()
    };
    if !after.as_ref().is_some_and(|after| {
        [&whole, &ungrouped].iter().any(|wanted| screen.field_holds(after.index, wanted))
            || was_placeholder(after)
    }) {
        return Err(mismatch(call, step, after, privacy).await);
    }
    let proof = if text.is_empty() { Proof::Inconclusive } else { Proof::Counts };
    call.note_confirmed(
        format!("{} ends with what was typed", quote(&field.element().describe())),
        proof,
    );
    Ok(aftermath)
}

/// Types into a field that has the focus.
async fn fill(
    call: &mut Call<'_>,
    step: &mut Journaled,
    field: &Field,
    planned: &PlannedText,
) -> Result<Aftermath> {
    let PlannedText { ref text, privacy, is_password, .. } = *planned;
    if planned.appends {
        return append(call, step, field, planned).await;
    }
    let element = field.element();
    let hint = field.screen.hint(field.index);
    let unproven = field.unproven_text();
    // Words that repeat the field's id need no trial, unless they could pass for what is typed.
    let needs_trial =
        !element.password && unproven.is_some_and(|shown| shown != hint || shown == text);
    let trial = if needs_trial {
        replace_unproven(call, step, field, planned).await?
    } else {
        send(call, step, field.typing(text, field.length(), privacy), Some(element)).await?;
        Trial::NotNeeded
    };

    let mut aftermath = snapshots::settle(call, Some(&field.screen)).await?;
    let screen = sight::sight_of(call, &aftermath.seen)?;
    let Some(after) = field.on(&screen) else {
        // A code is often submitted with its last digit. That is no failure, and no proof either.
        if (field.is_boxes() || privacy != Privacy::Open) && screen.app() == field.screen.app() {
            return Ok(aftermath);
        }
        return Err(mismatch(call, step, None, privacy).await);
    };
    if is_password {
        known_fields::watch_passwords(call, &screen, Some(after.index))?;
    }
    let shown = after.unproven_text();
    let old = unproven.unwrap_or(field.screen.raw_text(field.index));
    let is_its_placeholder = |shown: &str| {
        if trial == Trial::WasPlaceholder { shown == old } else { is_placeholder(shown, old) }
    };
    let emptied_to = shown.filter(|shown| text.is_empty() && is_its_placeholder(shown));
    if emptied_to.is_none() && !screen.field_holds(after.index, text) {
        return Err(mismatch(call, step, Some(after.clone()), privacy).await);
    }

    let proof = proof_of_typing(field, &after, trial);
    let how = if element.password { ", by its length" } else { "" };
    call.note_confirmed(format!("{} holds what was typed{how}", quote(&element.describe())), proof);
    if proof == Proof::Counts {
        let was_placeholder = trial == Trial::WasPlaceholder || element.password && shown.is_none();
        let placeholder =
            emptied_to.or(if was_placeholder { unproven } else { None }).unwrap_or(hint);
        let may_be_remembered = privacy == Privacy::Open && !text.is_empty();
        let value =
            if may_be_remembered { shown.or(Some(screen.raw_text(after.index))) } else { None };
        aftermath.seen = known_fields::learn_placeholder(
            call,
            aftermath.seen,
            KnownField::new(&element.id, placeholder, value),
        )?;
    }
    Ok(aftermath)
}

pub(crate) async fn send_text(
    call: &mut Call<'_>,
    step: &mut Journaled,
    plan: &Plan,
    target: Field,
    planned: &PlannedText,
) -> Result<Aftermath> {
    let Some(point) = planned.tap else { return fill(call, step, &target, planned).await };
    send(call, step, Command::Input(Input::Tap(point)), plan.element()).await?;
    let focused = confirm_focus(call, plan, &target, planned.privacy).await?;
    fill(call, step, &focused, planned).await
}
