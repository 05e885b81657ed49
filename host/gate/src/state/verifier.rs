//! What must hold when one skill ends, and what the host has seen for itself.

use serde_json::Value;
use thenar_core::{Check, CheckSource, Error, Result, code};
use thenar_package::Skill;
use thenar_screen::Condition;

pub type Conditions = Vec<(Condition, CheckSource)>;

/// The caller's conditions, and the manifest's for this input. One about an input that was left out
/// is skipped.
pub fn conditions(skill: &Skill, input: &Value, expected: Vec<Condition>) -> Result<Conditions> {
    let mut all: Conditions =
        expected.into_iter().map(|condition| (condition, CheckSource::Caller)).collect();
    for condition in skill.expected_by(input)? {
        all.push((Condition::parse(&condition)?, CheckSource::Caller));
    }
    for template in &skill.postconditions {
        if Condition::inputs_of(template)?.iter().all(|name| !input[name].is_null()) {
            let value_of = |name: &str| {
                Ok(input[name].as_str().map_or_else(|| input[name].to_string(), Into::into))
            };
            all.push((Condition::from_template(template, value_of)?, CheckSource::Manifest));
        }
    }
    Ok(all)
}

/// Whether something that the host saw proves that the step did anything.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Proof {
    Counts,
    /// It may have held before.
    Inconclusive,
}

#[derive(Default)]
pub(crate) struct Verifier {
    /// The caller's and the manifest's.
    pub required: Conditions,
    /// Those that the skill last offered to `finish-verify`.
    pub offered: Conditions,
    /// A model's conditions that have failed.
    pub unmet: Vec<Condition>,
    pub is_finished: bool,
    /// The host's own check of a step, such as reading a field back, with the count of steps sent.
    host_check: Option<(u32, Check)>,
    /// The name of a verified skill that this one called, with the count of steps sent.
    pub verified_callee: Option<(u32, String)>,
}

impl Verifier {
    pub fn new(required: Conditions) -> Self {
        Self { required, ..Self::default() }
    }

    pub fn check_not_finished(&self) -> Result<()> {
        if self.is_finished {
            return Err(Error::new(
                code::ALREADY_FINISHED,
                "the skill may not act after finish-verify",
            ));
        }
        Ok(())
    }

    pub fn set_host_check(&mut self, steps_sent: u32, condition: String, proof: Proof) {
        let check = Check {
            condition,
            source: CheckSource::Host,
            passed: true,
            counted: proof == Proof::Counts,
        };
        self.host_check = Some((steps_sent, check));
    }

    /// It holds only until the next step is sent.
    pub fn callee_check(&self, steps_sent: u32) -> Option<Check> {
        let (_, callee) = self.verified_callee.as_ref().filter(|(sent, _)| *sent == steps_sent)?;
        let condition = format!("it ended with {callee}, which was verified");
        Some(Check { condition, source: CheckSource::Host, passed: true, counted: true })
    }

    /// It holds only until the next step is sent.
    pub fn host_check(&self, steps_sent: u32) -> Option<Check> {
        self.host_check
            .as_ref()
            .filter(|(sent, _)| *sent == steps_sent)
            .map(|(_, check)| check.clone())
    }
}
