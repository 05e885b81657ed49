//! Changing the phone as a whole: waking it, its settings, its clipboard and its media.

use std::sync::Arc;

use serde_json::{Value, json};
use thenar_core::text::{quote, shorten};
use thenar_core::{Capability, Error, Result, StateName, code};
use thenar_device::{Command, DarkMode, Feature, Phone, Setting};
use thenar_policy::Guard;

use crate::device_ops::app_facts::not_installed;
use crate::device_ops::confirmation::confirm;
use crate::device_ops::prepared::{Job, Orientation, PreparedOp, StateChange, Wanted};
use crate::device_ops::restoration::{Lasting, Undo, is_noted, note_change};
use crate::device_ops::rotation;
use crate::reading::app_names;
use crate::reading::pixels::in_background;
use crate::stages::Journaled;
use crate::state::call::Call;
use crate::state::verifier::Proof;

const MAX_CLIPBOARD_CHARS: usize = 10_000;

fn lasting(restore: bool) -> Lasting {
    if restore { Lasting::ForTheTask } else { Lasting::ForGood }
}

fn prepared(change: StateChange, app: &str, doing: String, guard: Guard) -> PreparedOp {
    let until = if change.lasting == Lasting::ForTheTask { " until its task ends" } else { "" };
    PreparedOp::new(Job::ChangeState(change), app, doing + until).guarded_by(guard)
}

async fn is_ready(phone: &dyn Phone) -> Result<bool> {
    let windows = phone.windows().await?;
    Ok(windows.awake == Some(true) && windows.locked == Some(false))
}

pub(crate) async fn prepare_wake(call: &mut Call<'_>) -> Result<PreparedOp> {
    let change = StateChange {
        wanted: Wanted::Awake,
        lasting: Lasting::ForGood,
        is_needless: is_ready(call.phone()).await?,
        condition: "it is awake and unlocked".into(),
        report: json!({"awake": true, "locked": false}),
    };
    Ok(prepared(change, "", "wake the phone and dismiss its lock screen".into(), Guard::PhoneState))
}

pub(crate) async fn prepare_clipboard(call: &mut Call<'_>, text: &str) -> Result<PreparedOp> {
    let characters = text.chars().count();
    if characters > MAX_CLIPBOARD_CHARS {
        return Err(Error::invalid(format!(
            "the text is longer than {MAX_CLIPBOARD_CHARS} characters"
        )));
    }
    call.require_feature(Feature::Clipboard).await?;
    let change = StateChange {
        wanted: Wanted::Clipboard(text.into()),
        lasting: Lasting::ForGood,
        is_needless: false,
        condition: "the clipboard holds the text".into(),
        report: json!({"characters": characters}),
    };
    let doing =
        format!("put {} on the clipboard", quote(&shorten(&call.task.redactor.scrub(text), 200)));
    Ok(PreparedOp {
        also: vec![Capability::Clipboard],
        ..prepared(change, "", doing, Guard::PhoneState)
    })
}

pub(crate) async fn prepare_media(
    call: &mut Call<'_>,
    file: &str,
    restore: bool,
) -> Result<PreparedOp> {
    let source = call.task.services.media.clone();
    let path = file.to_owned();
    let content = in_background(move || source.read(&path)).await?;
    let name =
        std::path::Path::new(file).file_name().unwrap_or_default().to_string_lossy().into_owned();
    let report = json!({
        "path": call.phone().media_path(&name),
        "bytes": content.len(),
        "sha256": thenar_core::sha256(&content),
    });
    let change = StateChange {
        condition: format!("{} is among its media", quote(&name)),
        wanted: Wanted::Media { name, content: Arc::new(content) },
        lasting: lasting(restore),
        is_needless: false,
        report: report.clone(),
    };
    Ok(PreparedOp {
        impact: report,
        ..prepared(change, "", format!("copy {} to the phone", quote(file)), Guard::Media)
    })
}

fn wrong_value(name: StateName, value: &str) -> Error {
    let takes = match name {
        StateName::DarkMode | StateName::AirplaneMode => "on or off",
        StateName::FontScale => "a number from 0.5 to 3",
        StateName::Orientation => "portrait, landscape or auto",
        StateName::Language => "a tag such as de-DE, or system",
        StateName::Location => "a latitude and a longitude such as 52.52,13.405, or off",
    };
    Error::invalid(format!("{name} takes {takes}, not {}", quote(&shorten(value, 60))))
}

fn is_language_tag(text: &str) -> bool {
    let mut parts = text.split('-');
    let is_language = |part: &str| {
        (2..=3).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_alphabetic())
    };
    let is_subtag = |part: &str| {
        (2..=8).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_alphanumeric())
    };
    text.len() <= 35 && parts.next().is_some_and(is_language) && parts.all(is_subtag)
}

fn setting_of(name: StateName, value: &str, app: &str) -> Option<Setting> {
    let is_on = match value {
        "on" | "true" => Some(true),
        "off" | "false" => Some(false),
        _ => None,
    };
    let number = |text: &str, least: f64, most: f64| {
        text.trim().parse().ok().filter(|number| (least..=most).contains(number))
    };
    Some(match name {
        StateName::DarkMode => Setting::DarkMode(if is_on? { DarkMode::On } else { DarkMode::Off }),
        StateName::AirplaneMode => Setting::AirplaneMode(is_on?),
        StateName::FontScale => Setting::FontScale(number(value, 0.5, 3.0)?),
        StateName::Language if value == "system" => {
            Setting::Language { app: app.into(), tags: String::new() }
        }
        StateName::Language if is_language_tag(value) => {
            Setting::Language { app: app.into(), tags: value.into() }
        }
        StateName::Location if value == "off" => Setting::Location(None),
        StateName::Location => {
            let (latitude, longitude) = value.split_once(',')?;
            Setting::Location(Some([
                number(latitude, -90.0, 90.0)?,
                number(longitude, -180.0, 180.0)?,
            ]))
        }
        StateName::Language | StateName::Orientation => return None,
    })
}

/// The app whose language is meant. Empty for the settings of the whole phone.
async fn app_of(call: &mut Call<'_>, name: StateName, app: Option<&str>) -> Result<String> {
    match (name, app) {
        (StateName::Language, Some(app)) => {
            let app = app_names::package_named(call, app).await?;
            call.phone().package(&app).await?.ok_or_else(|| not_installed(&app))?;
            Ok(app)
        }
        (StateName::Language, None) => {
            Err(Error::invalid("language needs the app whose language it is"))
        }
        (_, Some(_)) => {
            Err(Error::invalid(format!("{name} is a setting of the whole phone, and takes no app")))
        }
        (_, None) => Ok(String::new()),
    }
}

pub(crate) async fn prepare_setting(
    call: &mut Call<'_>,
    name: StateName,
    value: &str,
    app: Option<&str>,
    restore: bool,
) -> Result<PreparedOp> {
    let app = app_of(call, name, app).await?;
    let wanted = match (name, value) {
        (StateName::Orientation, "portrait") => Wanted::Orientation(Some(Orientation::Portrait)),
        (StateName::Orientation, "landscape") => Wanted::Orientation(Some(Orientation::Landscape)),
        (StateName::Orientation, "auto") => Wanted::Orientation(None),
        _ => {
            let new = setting_of(name, value, &app).ok_or_else(|| wrong_value(name, value))?;
            call.require_feature(new.feature()).await?;
            Wanted::Setting { old: call.phone().setting(&new).await?, new }
        }
    };
    let cuts_adb = matches!(wanted, Wanted::Setting { new: Setting::AirplaneMode(true), .. })
        && call.task.device.is_on_network();
    let subject = if app.is_empty() { name.to_string() } else { format!("the {name} of {app}") };
    let is_needless = match &wanted {
        // To make a passing change last is a change too.
        Wanted::Setting { new, old } => new.is_shown_as(old) && (restore || !is_noted(call, new)),
        _ => false,
    };
    let change = StateChange {
        is_needless,
        wanted,
        lasting: lasting(restore),
        condition: format!("{subject} is {value}"),
        report: json!({"name": name, "value": value}),
    };
    let guard = if cuts_adb { Guard::Disconnect } else { Guard::PhoneState };
    let also = if name == StateName::Orientation { vec![Capability::Setup] } else { Vec::new() };
    Ok(PreparedOp { also, ..prepared(change, &app, format!("set {subject} to {value}"), guard) })
}

pub(crate) async fn send(
    call: &mut Call<'_>,
    step: &mut Journaled,
    change: &StateChange,
) -> Result<()> {
    if change.is_needless {
        return Ok(());
    }
    call.screens.current = None;
    let command = match &change.wanted {
        Wanted::Orientation(orientation) => {
            return rotation::send(call, step, *orientation, change.lasting).await;
        }
        Wanted::Awake => {
            step.send(call.session(), &Command::Wake).await?;
            Command::DismissLock
        }
        Wanted::Clipboard(text) => Command::SetClipboard(text.clone()),
        Wanted::Setting { new, old } => {
            note_change(call, Undo::Set(old.clone()), change.lasting)?;
            Command::Set(new.clone())
        }
        Wanted::Media { name, content } => {
            note_change(call, Undo::RemoveMedia(name.clone()), change.lasting)?;
            Command::AddMedia { name: name.clone(), content: content.clone() }
        }
    };
    step.send(call.session(), &command).await.map(drop)
}

async fn confirm_awake(call: &mut Call<'_>, condition: String) -> Result<()> {
    let phone = call.phone();
    let confirmed = confirm(call, condition, || is_ready(phone)).await;
    if confirmed.is_err() && phone.windows().await?.locked == Some(true) {
        return Err(Error::new(code::LOCKED, "the lock screen asks for a credential")
            .hint("Unlock the phone by hand."));
    }
    confirmed
}

pub(crate) async fn confirm_change(call: &mut Call<'_>, change: &StateChange) -> Result<Value> {
    let phone = call.phone();
    let condition = change.condition.clone();
    match &change.wanted {
        _ if change.is_needless => call.note_confirmed(condition, call.proof_of_unchanged()),
        Wanted::Awake => confirm_awake(call, condition).await?,
        Wanted::Clipboard(text) => {
            if call.session().clipboard().await? != *text {
                return Err(Error::new(
                    code::NOT_VERIFIED,
                    format!("the phone does not show that {condition}"),
                ));
            }
            call.note_confirmed(condition, Proof::Counts);
        }
        Wanted::Setting { new, .. } => {
            confirm(call, condition, || async { Ok(new.is_shown_as(&phone.setting(new).await?)) })
                .await?
        }
        Wanted::Orientation(Some(orientation)) => {
            rotation::wait_for_turn(call, *orientation).await?
        }
        Wanted::Orientation(None) => {
            confirm(call, condition, || async { Ok(phone.rotation().await?.automatic == Some(1)) })
                .await?
        }
        Wanted::Media { name, .. } => confirm(call, condition, || phone.has_media(name)).await?,
    }
    Ok(change.report.clone())
}
