//! The steps that each come to a call of the host's.

use std::time::Duration;

use thenar_sdk::{self as phone, Change, Element, Failure, Result, Search, Value, json};

use crate::Run;
use crate::step::Step;

fn not_found(target: &str) -> Failure {
    Failure::new("TARGET_NOT_FOUND", format!("nothing on the screen matches {target}"))
}

/// The host's own words for what it saw instead, from a wait that has run out.
fn instead(timed_out: &Failure) -> String {
    let details: Value = serde_json::from_str(&timed_out.details).unwrap_or_default();
    let words = details["expected"].as_str().zip(details["saw"].as_str());
    words.map(|(expected, saw)| format!("; expected {expected}, saw {saw}")).unwrap_or_default()
}

fn read(step: &Step, target: &str) -> Result<Value> {
    let text = |element: &Element| match step.line {
        None => Ok(element.text.clone()),
        Some(line) => element.labels.get(line - 1).cloned().ok_or_else(|| {
            Failure::new(
                "TARGET_NOT_FOUND",
                format!("{target} has no line {line}, only {}", element.labels.len()),
            )
        }),
    };
    let mut found = phone::find(target)?;
    found.retain(|element| !element.is_partial());
    match found.as_slice() {
        all if step.all => Ok(all.iter().filter_map(|element| text(element).ok()).collect()),
        [only] => text(only).map(Value::from),
        [] => Err(not_found(target)),
        several => Err(Failure::new(
            "TARGET_AMBIGUOUS",
            format!("{} elements match {target}", several.len()),
        )
        .with_hint("Add nth=1 to read the first, or all = true to read them all.")),
    }
}

impl Run {
    fn wait(&mut self, condition: &str, patience: Duration) -> Result<()> {
        self.screen = Some(phone::wait_until(condition, patience)?);
        Ok(())
    }

    pub fn holds(&mut self, condition: &str, patience: Duration) -> Result<bool> {
        match self.wait(condition, patience) {
            Err(failure) if failure.code == "WAIT_TIMED_OUT" => Ok(false),
            other => other.map(|()| true),
        }
    }

    fn expect(&mut self, condition: &str, patience: Duration) -> Result<()> {
        match self.wait(condition, patience) {
            Err(failure) if failure.code == "WAIT_TIMED_OUT" => {
                let message =
                    format!("this does not hold on the screen: {condition}{}", instead(&failure));
                Err(Failure { code: "NOT_VERIFIED".into(), message, ..failure })
            }
            other => other,
        }
    }

    /// Fills a target in and gives it time to show. If it does not, the action's own error lists
    /// what does.
    fn awaited(&mut self, step: &Step, template: &str) -> Result<String> {
        let target = self.values.target(template)?;
        if step.wait_ms.is_some() && !self.holds(&target, step.patience())? && step.optional {
            return Err(not_found(&target));
        }
        Ok(target)
    }

    fn type_in(&mut self, step: &Step) -> Result<Change> {
        let text = self.values.text(step.text())?;
        let field = self.awaited(step, step.into.as_deref().unwrap_or(phone::FOCUSED_FIELD))?;
        let change = match step.verb.as_str() {
            "secret" => phone::type_secret(&field, step.text())?,
            _ if step.append => phone::append_text(&field, &text)?,
            _ => phone::type_text(&field, &text)?,
        };
        if step.submit { phone::press_key("action") } else { Ok(change) }
    }

    /// `None` for a step that is no action on the screen.
    fn act(&mut self, step: &Step) -> Result<Option<Change>> {
        let value = step.text();
        let within = step.within.as_deref().map(|within| self.values.target(within)).transpose()?;
        let within = within.as_deref();
        let change = match step.verb.as_str() {
            "open" => phone::open_app(&self.values.text(value)?, !step.resume),
            "open_settings" => phone::open_settings(&self.values.text(value)?),
            "tap" => match step.count {
                None | Some(1) => phone::tap(&self.awaited(step, value)?),
                Some(count) => phone::multi_tap(&self.awaited(step, value)?, count),
            },
            "long_press" => phone::long_press(&self.awaited(step, value)?),
            "type" | "secret" => self.type_in(step),
            "key" => phone::press_key(&self.values.text(value)?),
            "swipe" => phone::swipe(&self.values.text(value)?, within, 60),
            "scroll" => phone::scroll(&self.values.text(value)?, within),
            "scroll_to" => phone::scroll_to(
                &self.values.target(value)?,
                Search { within, ..Search::default() },
            ),
            "set" => {
                let percent = self.values.number(&step.percent)?.round();
                // The host refuses the rest of what is out of range.
                if percent < 0.0 {
                    return Err(Failure::new("INVALID_ARGUMENT", "percent must be from 0 to 100"));
                }
                phone::set_slider(&self.awaited(step, value)?, percent as u32)
            }
            "drag" => {
                let to = self.values.target(step.to.as_str().unwrap_or_default())?;
                phone::drag(&self.awaited(step, value)?, &to)
            }
            "pinch" => phone::pinch(within, self.values.number(&step.value)?),
            "stroke" => {
                let at = |place: usize| step.value[place].as_i64().unwrap_or_default() as i32;
                phone::swipe_between(
                    [at(0), at(1)],
                    [at(2), at(3)],
                    step.duration_ms.unwrap_or(300),
                )
            }
            _ => return Ok(None),
        };
        change.map(Some)
    }

    fn set_state(&self, step: &Step, app: Option<&str>) -> Result<Value> {
        let value = match &step.to {
            Value::String(text) => self.values.text(text)?,
            other => other.to_string(),
        };
        phone::set_state(&self.values.text(step.text())?, &value, app, step.restore)
    }

    /// Gives what `as` may keep.
    fn report(&mut self, step: &Step) -> Result<Value> {
        let value = step.text();
        let app = step.app.as_deref().map(|app| self.values.text(app)).transpose()?;
        match step.verb.as_str() {
            "wait" => self.wait(&self.values.target(value)?, step.patience()).map(Value::from),
            "expect" => self.expect(&self.values.target(value)?, step.patience()).map(Value::from),
            "read" => read(step, &self.awaited(step, value)?),
            "call" => {
                phone::call(value, self.values.json(step.input.as_ref().unwrap_or(&json!({})))?)
            }
            "info" => phone::device_info(),
            "notifications" => {
                let limit = step.value.as_u64().unwrap_or_default() as u32;
                Ok(phone::list_notifications(app.as_deref(), limit)?["notifications"].take())
            }
            "clipboard" => Ok(phone::read_clipboard()?["text"].take()),
            "set_clipboard" => phone::set_clipboard(&self.values.text(value)?),
            "add_media" => phone::add_media(&self.values.text(value)?, step.restore),
            verb => {
                // These change the screen, and do not give it.
                self.screen = None;
                match verb {
                    "wake" => phone::wake(),
                    "open_notification" => phone::open_notification(&self.values.text(value)?),
                    "set_state" => self.set_state(step, app.as_deref()),
                    _ => Err(Failure::new("SKILL_FAILED", format!("there is no step {verb}"))),
                }
            }
        }
    }

    pub fn call_host(&mut self, step: &Step) -> Result<()> {
        match self.act(step)? {
            Some(change) => self.screen = Some(change.screen),
            None => {
                let report = self.report(step)?;
                self.values.keep(step.r#as.as_deref(), report);
            }
        }
        Ok(())
    }
}
