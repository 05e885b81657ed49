//! Keeps secrets and passwords out of what a task stores.
//!
//! Whether text is a password shows only when its field has been found, and a task can end before
//! that. So text that may be typed is withheld from the start, and stored only once it has gone to
//! an ordinary field.

use std::collections::HashSet;
use std::sync::Mutex;

use serde_json::{Value, json};
use thenar_core::text::map_strings;
use thenar_core::{Capability, Task, locked};
use thenar_package::{FIELD_OF, Skill};
use thenar_screen::Mask;

pub const WITHHELD: &str = "[withheld]";
/// Replacing a shorter password inside other words would only garble them.
const MIN_EMBEDDED: usize = 4;

pub fn names_a_password(name: &str) -> bool {
    let ends_in_word = ["Pass", "Pin", "PIN", "Pwd", "Otp"].iter().any(|word| name.ends_with(word));
    let name = name.to_lowercase();
    let mut words = name.split(|c: char| !c.is_alphanumeric());
    ["password", "passwd", "passphrase", "passcode"].iter().any(|word| name.contains(word))
        || ends_in_word
        || words.any(|word| ["pass", "pw", "pwd", "pin", "otp"].contains(&word))
}

/// Whether a flow's steps, at any depth, type this input or pass it on as a skill's `text`.
fn is_typed_by(steps: &Value, input: &str) -> bool {
    match steps {
        Value::Array(steps) => steps.iter().any(|step| is_typed_by(step, input)),
        Value::Object(step) => {
            let is_typing = step.get("verb").is_some_and(|verb| verb == "type");
            let typed = step.get(if is_typing { "value" } else { "text" }).and_then(Value::as_str);
            let names_it = |text: &str| {
                text.contains(&format!("{{{input}}}"))
                    || text.contains(&format!("{{{input}{FIELD_OF}"))
            };
            let types_its_items = step.get("verb").is_some_and(|verb| verb == "for_each")
                && step["value"].as_str().is_some_and(names_it)
                && step["as"].as_str().is_some_and(|item| is_typed_by(&step["steps"], item));
            typed.is_some_and(names_it)
                || types_its_items
                || step.values().any(|inner| is_typed_by(inner, input))
        }
        _ => false,
    }
}

fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

#[derive(Default)]
struct Texts {
    passwords: Vec<String>,
    /// It may be meant for a password field.
    suspected: HashSet<String>,
    /// Its input's name or schema says that it is a password.
    declared: HashSet<String>,
    /// It is withheld inside other text too.
    embedded: Vec<String>,
    /// It has gone to an ordinary field.
    harmless: HashSet<String>,
}

pub struct Redactor {
    /// Hides the operator's secrets, from skills too.
    pub mask: Mask,
    texts: Mutex<Texts>,
}

impl Redactor {
    pub fn new(mask: Mask) -> Self {
        Self { mask, texts: Mutex::default() }
    }

    /// Gives whether it is new.
    pub(crate) fn add_password(&self, password: &str) -> bool {
        let passwords = &mut locked(&self.texts).passwords;
        if password.is_empty()
            || self.mask.apply(password) == Mask::SHOWN
            || passwords.iter().any(|known| known == password)
        {
            return false;
        }
        // A called skill's output is JSON text, in which it may be escaped.
        let escaped = json!(password).to_string();
        passwords.extend([escaped[1..escaped.len() - 1].into(), password.into()]);
        true
    }

    pub(crate) fn suspect(&self, text: &str) {
        let mut texts = locked(&self.texts);
        if !text.is_empty() && !texts.harmless.contains(text) {
            texts.suspected.insert(text.into());
        }
    }

    /// The text is for an ordinary field, and so is each input that it was made of. A password that
    /// only happens to be a part of it stays suspected.
    pub(crate) fn clear(&self, typed: &str) {
        let Texts { suspected, declared, harmless, .. } = &mut *locked(&self.texts);
        let is_part =
            |text: &String| typed == text || typed.contains(text) && !declared.contains(text);
        harmless.extend(suspected.extract_if(is_part));
        harmless.insert(typed.into());
    }

    fn suspect_value(&self, value: &Value) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.suspect_value(item)),
            Value::Object(fields) => fields.values().for_each(|field| self.suspect_value(field)),
            _ => self.suspect(&text_of(value).unwrap_or_default()),
        }
    }

    /// What the steps that `ui.steps` is given may type, at any depth.
    fn suspect_steps(&self, steps: &Value) {
        for step in steps.as_array().into_iter().flatten() {
            self.suspect_value(&step["type"]);
            self.suspect_value(&step["for_each"]);
            self.suspect_steps(&step["steps"]);
            self.suspect_steps(&step["else"]);
        }
    }

    pub(crate) fn has_passwords(&self) -> bool {
        !locked(&self.texts).passwords.is_empty()
    }

    fn suspect_password(&self, value: &Value) {
        self.suspect_value(value);
        locked(&self.texts).declared.extend(text_of(value));
    }

    /// For a task whose input is prose. Gives whether any text is still suspected.
    pub(crate) fn withhold_suspects_everywhere(&self) -> bool {
        let Texts { suspected, embedded, .. } = &mut *locked(&self.texts);
        embedded.extend(suspected.iter().filter(|text| text.len() >= MIN_EMBEDDED).cloned());
        !embedded.is_empty()
    }

    /// Suspects the inputs, at any depth, whose names say that they are typed.
    pub(crate) fn suspect_by_name(&self, input: &Value) {
        for (name, value) in input.as_object().into_iter().flatten() {
            if names_a_password(name) {
                self.suspect_password(value);
            } else if name == "text" {
                self.suspect_value(value);
            } else if name == "steps" {
                self.suspect_steps(value);
            }
            self.suspect_by_name(value);
        }
        for item in input.as_array().into_iter().flatten() {
            self.suspect_by_name(item);
        }
    }

    /// Suspects the inputs that this skill is likely to type.
    pub fn suspect_inputs(&self, skill: &Skill, input: &Value) {
        if !skill.has(Capability::Text) {
            return;
        }
        self.suspect_by_name(input);
        let steps = skill.program().ok().flatten().unwrap_or_default();
        for (name, schema) in skill.inputs() {
            if schema["format"] == "password" || schema["writeOnly"] == true {
                self.suspect_password(&input[name]);
            } else if is_typed_by(&steps, name) {
                self.suspect_value(&input[name]);
            }
        }
    }

    /// The text without secrets and known passwords.
    pub fn scrub(&self, text: &str) -> String {
        let mut scrubbed = self.mask.apply(text);
        let texts = locked(&self.texts);
        for password in &texts.passwords {
            if password.len() >= MIN_EMBEDDED || password == text {
                scrubbed = scrubbed.replace(password, Mask::SHOWN);
            }
        }
        for suspect in &texts.embedded {
            scrubbed = scrubbed.replace(suspect, WITHHELD);
        }
        scrubbed
    }

    /// Like [`Redactor::scrub`], and text that is still suspected is withheld.
    pub fn scrub_input_text(&self, text: &str) -> String {
        let scrubbed = self.scrub(text);
        if scrubbed == text && self.is_suspected(text) { WITHHELD.into() } else { scrubbed }
    }

    fn is_suspected(&self, text: &str) -> bool {
        locked(&self.texts).suspected.contains(text)
    }

    pub fn scrub_input(&self, input: &mut Value) {
        match input {
            Value::String(text) => *text = self.scrub_input_text(text),
            Value::Number(number) if self.is_suspected(&number.to_string()) => {
                *input = self.scrub_input_text(&number.to_string()).into();
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub_input(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.scrub_input(field)),
            _ => {}
        }
    }

    /// For a skill that has not yet shown what it does with its input.
    pub(crate) fn withhold_all(&self, input: &mut Value) {
        let texts = locked(&self.texts);
        let withhold = |text: &str| {
            let is_safe = text.is_empty() || text == Mask::SHOWN || texts.harmless.contains(text);
            if is_safe { text.into() } else { WITHHELD.into() }
        };
        map_strings(input, &withhold);
    }

    pub fn scrub_task(&self, task: &mut Task) {
        let scrub = |text: &str| self.scrub(text);
        self.scrub_input(&mut task.input);
        map_strings(&mut task.output, &scrub);
        task.error = task.error.take().map(|error| error.map_text(scrub));
        for check in &mut task.checks {
            check.condition = scrub(&check.condition);
        }
        for line in &mut task.logs {
            line.message = scrub(&line.message);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typed_text_is_withheld_until_its_field_is_known() {
        let redactor = Redactor::new(Mask::default());
        let login = json!({"new_password": "hunter22", "pin": 4711});
        let input = json!({"target": "Name", "text": "Ana", "login": login});
        let stored = || {
            let mut stored = input.clone();
            redactor.scrub_input(&mut stored);
            stored
        };
        redactor.suspect_by_name(&input);
        let hidden = json!({"new_password": WITHHELD, "pin": WITHHELD});
        assert_eq!(stored(), json!({"target": "Name", "text": WITHHELD, "login": hidden}));

        redactor.clear("Dear Ana of room 4711");
        redactor.add_password("hunter22");
        let hidden = json!({"new_password": "[secret]", "pin": WITHHELD});
        assert_eq!(stored(), json!({"target": "Name", "text": "Ana", "login": hidden}));
    }
}
