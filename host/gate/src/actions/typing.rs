//! Planning what is typed where.

use std::sync::Arc;

use thenar_core::text::{quote, shorten};
use thenar_core::{Capability, Effect, Error, Result, apps, code};
use thenar_device::{Feature, Privacy};
use thenar_policy::{Guard, Request};
use thenar_screen::{Role, Screen};

use crate::actions::plan::{Plan, PlannedInput, PlannedText, touch_point};
use crate::reading::controls::control;
use crate::reading::known_fields;
use crate::redactor::names_a_password;
use crate::state::call::Call;

pub(crate) const MAX_CHARS: usize = 10_000;

#[derive(Clone, Copy)]
pub(crate) enum TextSource<'a> {
    Given(&'a str),
    /// It goes after what the field holds.
    Appended(&'a str),
    /// The operator's secret of this name.
    Secret(&'a str),
}

/// The value of a secret that this skill may have typed into this app.
async fn secret_value(call: &Call<'_>, name: &str, app: &str) -> Result<String> {
    let services = &call.task.services;
    if services.videos.live(call.device_name())?.iter().any(|recording| recording.video) {
        return Err(Error::new(
            code::POLICY_DENIED,
            "the screen is being recorded, and would show the secret",
        )
        .hint("Stop the recording first."));
    }
    let shown = quote(&shorten(name, 64));
    for granted in call.authority.skills() {
        let skill = &granted.skill;
        if !skill.secrets.iter().any(|named| named == name || named == "*") {
            let message = format!("{} does not name the secret {shown}", skill.name);
            return Err(Error::new(code::CAPABILITY_DENIED, message)
                .hint(skill.how_to_allow(&shown, "secrets")));
        }
    }
    let skill = call.authority.name_of(call.authority.principal());
    let how = format!("The operator can run: thenar secret set NAME --app {app} --skill {skill}");
    let Some(secret) = call.store().secrets.list()?.into_iter().find(|secret| secret.name == name)
    else {
        return Err(
            Error::new(code::SECRET_UNAVAILABLE, format!("there is no secret {shown}")).hint(how)
        );
    };
    let digest = call.authority.principal().digest();
    if secret.app != app || !call.store().secrets.is_for(name, skill, digest)? {
        let message = format!("the secret {shown} is not for {skill} in {app}");
        return Err(Error::new(code::POLICY_DENIED, message).hint(how));
    }
    let value = services.secrets.value(&secret).await?;
    if call.task.redactor.mask.apply(&value) == value {
        let message = format!("the secret {shown} was set after the task began");
        return Err(Error::new(code::SECRET_UNAVAILABLE, message).hint("Start the task again."));
    }
    Ok(value)
}

/// Another app than this one that a third party's skill has read.
pub(crate) fn read_elsewhere(call: &Call<'_>, app: &str, text: &str) -> Option<String> {
    for (value, source) in &call.reads.redacted_values {
        if text.contains(value) && !apps::same(source, app) {
            return Some(source.clone());
        }
    }
    call.authority.third_party()?;
    call.reads.apps_read.iter().find(|other| !apps::same(other, app)).cloned()
}

/// Refuses a field's whole text if a redacted value would be part of an address in it. Opening that
/// would send the value to a server of the model's choosing.
pub(crate) fn check_no_value_in_link(call: &Call<'_>, whole_text: &str) -> Result<()> {
    let has_domain = |word: &str| {
        let ends = word.split('.').skip(1);
        ends.into_iter().any(|end| end.chars().take_while(|c| c.is_alphabetic()).count() >= 2)
    };
    let is_link =
        |word: &str| word.contains('/') || word.contains(['?', '&']) && word.contains('=');
    for (value, _) in &call.reads.redacted_values {
        // The value's own dots and spaces say nothing.
        let marked = whole_text.replace(value, "\0");
        let mut holders = marked.split_whitespace().filter(|word| word.contains('\0'));
        // An address bar takes spaces into an address that has begun.
        let first = marked.split_whitespace().next().unwrap_or_default();
        let follows_address = marked.contains('\0') && (first.contains("://") || has_domain(first));
        if follows_address || holders.any(|word| is_link(word) || has_domain(word)) {
            return Err(Error::new(code::POLICY_DENIED, "a redacted value is never put in a link"));
        }
    }
    Ok(())
}

/// Whether policy would let the plan's text go into this other field unasked.
pub(crate) fn may_take_instead(
    call: &Call<'_>,
    plan: &Plan,
    screen: &Screen,
    field: usize,
) -> bool {
    let request = Request { field: Some(control(screen, field)), ..plan.request.clone() };
    call.authority.guards(&request).is_ok_and(|guards| guards.is_empty())
        && !screen.elements[field].masked
        && call.authority.decide(&request).is_ok_and(|decision| decision.effect == Effect::Allow)
}

pub(crate) async fn plan_text(
    call: &mut Call<'_>,
    screen: &Arc<Screen>,
    index: usize,
    source: TextSource<'_>,
) -> Result<Plan> {
    let field = &screen.elements[index];
    if field.role != Role::Field {
        return Err(Error::invalid(format!(
            "the target is a {}, not a field",
            field.role.as_str()
        ))
        .hint("If it opens a field, tap it first."));
    }
    let is_secret = matches!(source, TextSource::Secret(_));
    let text = match source {
        TextSource::Given(text) | TextSource::Appended(text) => text.to_owned(),
        TextSource::Secret(name) => secret_value(call, name, &field.package).await?,
    };
    let kept = if matches!(source, TextSource::Appended(_)) { screen.raw_text(index) } else { "" };
    let appends = !kept.is_empty();
    if kept.chars().chain(text.chars()).nth(MAX_CHARS).is_some() {
        return Err(Error::invalid(format!("the text is longer than {MAX_CHARS} characters")));
    }
    let mut plan = Plan::on_screen(
        call,
        screen,
        Capability::Text,
        Some(index),
        &[],
        PlannedInput::UnderKeyboard,
    );
    plan.request.field = Some(control(screen, index));
    let app = if screen.snapshot.from_settings { apps::SETTINGS } else { &field.package };
    plan.request.read_elsewhere = read_elsewhere(call, app, &text);
    check_no_value_in_link(call, &format!("{kept}{text}"))?;
    let is_sensitive = call.authority.guards(&plan.request)?.contains(&Guard::SensitiveField);

    // After "Show password" the phone no longer says what the field is for.
    let is_named_so = names_a_password(&field.id) || names_a_password(&field.describe());
    let is_password = field.password
        || is_sensitive && (is_named_so || known_fields::has_held_password(call, screen, index)?);
    // Part of a secret would no longer be recognised, and so no longer hidden.
    if appends && (is_password || field.masked) {
        return Err(Error::new(
            code::POLICY_DENIED,
            "nothing may be appended to a secret or a password",
        )
        .hint("Replace its whole text instead."));
    }
    if appends && !text.chars().all(|c| c.is_ascii_graphic() || c == ' ') {
        call.require_feature(Feature::AppendAnyText).await?;
    }
    if let TextSource::Given(text) | TextSource::Appended(text) = source {
        if is_password {
            call.task.hide_password(text)?;
            call.store().passwords.remember(text)?;
        } else {
            call.task.redactor.clear(text);
            call.actions.may_have_typed = true;
        }
    }
    // Such a password is refused by a driver that could type it only by a way that is logged.
    let privacy = if is_secret || field.password && !text.is_ascii() {
        Privacy::Secret
    } else if is_sensitive {
        Privacy::Private
    } else {
        Privacy::Open
    };
    call.session().check_text(&text, privacy).await?;
    if field.focused && !field.disabled {
        plan.input =
            PlannedInput::Text(PlannedText { tap: None, text, privacy, is_password, appends });
    } else if let Some(point) = touch_point(call, screen, index)? {
        plan.input = PlannedInput::Text(PlannedText {
            tap: Some(point),
            text,
            privacy,
            is_password,
            appends,
        });
    }
    Ok(plan)
}
