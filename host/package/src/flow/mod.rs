//! A flow's steps, from a manifest or from the input of `ui.steps`, and the program that the
//! interpreter in `skills/flow` gets.

mod compiler;
mod verbs;
mod written;

use serde_json::{Map, Value, json};
use thenar_core::{Error, Result};
use thenar_screen::Condition;
use toml::Spanned;

use crate::Skill;
pub use compiler::FIELD_OF;
use compiler::{Compiler, mark_fields};
pub use written::Step;
pub(crate) use written::{Included, MISSING_FILE, Resolver};

/// The built-in skill whose steps are its input.
pub const STEPS_SKILL: &str = "ui.steps";
const MAX_STEPS: usize = 500;
const MAX_NESTING: usize = 6;

fn too_many() -> Error {
    Error::invalid(format!(
        "a flow has at most {MAX_STEPS} steps, which lie {MAX_NESTING} deep at most"
    ))
}

/// A step that has not been checked.
struct Source {
    fields: Map<String, Value>,
    steps: Vec<Source>,
    otherwise: Vec<Source>,
    /// Where it stands, for a person.
    place: String,
    line_in_manifest: usize,
    is_in_manifest: bool,
}

impl Source {
    fn written(steps: Option<&Vec<Spanned<Step>>>) -> Vec<Self> {
        let read = |step: &Step| Self {
            fields: serde_json::from_value(json!(step)).unwrap_or_default(),
            steps: Self::written(step.steps.as_ref()),
            otherwise: Self::written(step.r#else.as_ref()),
            place: step
                .included_from
                .clone()
                .unwrap_or(format!("skill.toml, line {}", step.line_in_manifest)),
            line_in_manifest: step.line_in_manifest,
            is_in_manifest: step.included_from.is_none(),
        };
        steps.into_iter().flatten().take(MAX_STEPS + 1).map(Spanned::get_ref).map(read).collect()
    }

    /// `numbered` is what stands before each step's number.
    fn given(steps: &Value, numbered: &str) -> Result<Vec<Self>> {
        let Some(steps) = steps.as_array() else {
            return Err(Error::invalid("steps and else take a list of steps"));
        };
        let mut read = Vec::new();
        for (step, number) in steps.iter().zip(1..).take(MAX_STEPS + 1) {
            let place = format!("{numbered}{number}");
            let Some(mut fields) = step.as_object().cloned() else {
                return Err(Error::invalid(format!(
                    "{place} is not an object such as {{\"tap\": \"Display\"}}"
                )));
            };
            // Models write null for what they mean to leave out.
            fields.retain(|_, value| !value.is_null());
            if let Some(verb) =
                ["include", "call"].into_iter().find(|verb| fields.contains_key(*verb))
            {
                return Err(Error::invalid(format!("{place}: {STEPS_SKILL} takes no {verb}")));
            }
            let inner = |key: &str| {
                fields
                    .get(key)
                    .map_or(Ok(Vec::new()), |steps| Self::given(steps, &format!("{place}.")))
            };
            read.push(Self {
                steps: inner("steps")?,
                otherwise: inner("else")?,
                fields,
                place,
                line_in_manifest: 0,
                is_in_manifest: false,
            });
        }
        Ok(read)
    }

    fn locate(&self, mut error: Error) -> Error {
        if error.details.contains_key("line") {
            return error;
        }
        if !self.is_in_manifest {
            error.message = format!("{}: {}", self.place, error.message);
        }
        error.detail("line", self.line_in_manifest)
    }

    fn is_certain(&self) -> bool {
        !self.fields.contains_key("when")
            && self.fields.get("optional").is_none_or(|optional| optional == false)
    }

    /// These steps, with those of each `include` in its place.
    fn flatten(steps: &[Self]) -> Vec<&Self> {
        let mut flat = Vec::new();
        for step in steps {
            if step.fields.contains_key("include") && step.is_certain() {
                flat.extend(Self::flatten(&step.steps));
            } else {
                flat.push(step);
            }
        }
        flat
    }

    fn add_names(steps: &[Self], names: &mut Vec<String>) {
        for step in steps {
            names.extend(step.fields.get("as").and_then(Value::as_str).map(Into::into));
            Self::add_names(&step.steps, names);
            Self::add_names(&step.otherwise, names);
        }
    }
}

/// The `expect` steps that nothing follows but reading, and that name only inputs. The host checks
/// them itself.
fn closing_expectations(steps: &[Source], inputs: &[String]) -> Vec<String> {
    let mut names = inputs.to_vec();
    Source::add_names(steps, &mut names);
    let names_only_inputs = |condition: &&str| {
        Condition::inputs_of(&mark_fields(condition, &names))
            .is_ok_and(|named| named.iter().all(|name| inputs.contains(name)))
    };
    let only_reads = |step: &&Source| {
        step.otherwise.is_empty()
            && ["expect", "read"].iter().any(|verb| step.fields.contains_key(*verb))
    };
    let last = Source::flatten(steps).into_iter().rev().take_while(only_reads);
    let expected = last
        .filter(|step| step.is_certain())
        .filter_map(|step| step.fields.get("expect")?.as_str());
    let mut closing: Vec<String> = expected.filter(names_only_inputs).map(Into::into).collect();
    closing.reverse();
    closing
}

/// The checked steps of one call of `ui.steps`.
pub struct GivenSteps {
    pub program: Value,
    /// The built-in skills that they stand for.
    pub replaced: Vec<&'static str>,
    /// What the host checks at the end.
    pub expected: Vec<String>,
}

impl Skill {
    fn input_names(&self) -> Vec<String> {
        self.inputs().map(|(name, _)| name.clone()).collect()
    }

    pub(crate) fn closing_expectations(&self) -> Vec<String> {
        closing_expectations(&Source::written(self.steps.as_ref()), &self.input_names())
    }

    /// The checked steps, if it is a flow. An error's `line` detail is the step's.
    pub fn program(&self) -> Result<Option<Value>> {
        if self.steps.is_none() {
            return Ok(None);
        }
        Compiler::new(self, self.input_names())
            .steps(&Source::written(self.steps.as_ref()), 0)
            .map(Some)
    }

    /// `None` for any skill but `ui.steps`.
    pub fn given_steps(&self, input: &Value) -> Result<Option<GivenSteps>> {
        if self.name != STEPS_SKILL {
            return Ok(None);
        }
        let steps = Source::given(&input["steps"], "step ")?;
        let mut compiler = Compiler::new(self, Vec::new());
        // What a manifest's author is told to do, the caller cannot.
        let for_caller = |error: Error| Error {
            hint: error.hint.filter(|hint| !hint.starts_with("Declare")),
            ..Error::invalid(error.message)
        };
        let program = compiler.steps(&steps, 0).map_err(for_caller)?;
        Ok(Some(GivenSteps {
            program,
            replaced: compiler.replaced,
            expected: closing_expectations(&steps, &[]),
        }))
    }

    /// The conditions that the input of a built-in `ui.` skill asks the host to check.
    pub fn expected_by(&self, input: &Value) -> Result<Vec<String>> {
        if !self.name.starts_with("ui.") {
            return Ok(Vec::new());
        }
        let mut expected = self.given_steps(input)?.map(|steps| steps.expected).unwrap_or_default();
        let given = match &input["expect"] {
            Value::Null => &[],
            Value::Array(several) => several.as_slice(),
            one => std::slice::from_ref(one),
        };
        for condition in given {
            let not_text = || {
                Error::invalid("expect takes a condition as text, or a list of them")
                    .hint("For example: title=Battery")
            };
            expected.push(condition.as_str().ok_or_else(not_text)?.into());
        }
        Ok(expected)
    }
}
