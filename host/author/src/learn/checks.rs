//! The checks that end a learned flow, and show that it worked.

use thenar_core::text::{fold, quote};
use thenar_core::{Capability, Check};
use thenar_screen::{Condition, Screen, TemplateKind, names_in};

use super::flow::{Flow, is_unfit_for_target};
use super::route::RouteStep;

fn lacks_label(screen: &Screen, label: &str) -> bool {
    !screen.elements.iter().any(|element| element.is_named(label))
}

/// The same condition with its switch the other way, if it ends in a `checked` term.
fn with_opposite_state(condition: &str) -> Option<String> {
    let states = [
        (" checked=true", "false"),
        (" checked=\"true\"", "false"),
        (" checked=false", "true"),
        (" checked=\"false\"", "true"),
    ];
    for (ending, opposite) in states {
        if let Some(target) = condition.strip_suffix(ending) {
            return Some(format!("{target} checked={opposite}"));
        }
    }
    None
}

/// The screen just after the last typing, if the route goes on from there.
fn unsent_form(route: &[RouteStep]) -> Option<&Screen> {
    let typing = route
        .iter()
        .rposition(|step| step.action_record.action.capability() == Capability::Text)?;
    if typing + 1 == route.len() { None } else { Some(&route[typing].to) }
}

impl Flow {
    /// Conditions that the last screen may have gained on the way, the most telling first.
    fn candidate_conditions(&self, route: &[RouteStep], last: &Screen) -> Vec<String> {
        let labelled = |label: &str| format!("label={}", quote(label));
        let labels_missing_from = |other: &Screen| -> Vec<String> {
            let labels = last.content().flat_map(|(_, element)| element.labels());
            labels.filter(|label| lacks_label(other, label)).map(labelled).collect()
        };
        let mut candidates: Vec<String> =
            self.inputs.iter().rev().map(|input| labelled(&input.typed)).collect();
        // On a page that it has come back to, what is new there says more than the title.
        let mut earlier_screens =
            route.iter().rev().filter_map(|route_step| route_step.from.as_deref());
        if let Some(same_page) = earlier_screens.find(|screen| screen.title == last.title) {
            candidates.extend(labels_missing_from(same_page));
        }
        if let Some(before) = route.last().and_then(|route_step| route_step.from.as_deref()) {
            if let Some(title) = &last.title
                && before.title != last.title
            {
                candidates.push(format!("title={}", quote(title)));
            }
            candidates.extend(labels_missing_from(before));
        }
        candidates
    }

    /// Adds the steps that show that the flow worked: the checks that the host counted, or else
    /// what the last screen has gained.
    pub(super) fn add_final_checks(
        &mut self,
        route: &[RouteStep],
        checks: &[Check],
        last: &Screen,
        opened_by: &[String],
    ) {
        let holds = |text: &String| {
            let durable = !is_unfit_for_target(text)
                && Condition::quote_template(text, TemplateKind::Condition).is_ok();
            durable
                && Condition::parse(text).is_ok_and(|condition| {
                    condition.app().is_none() && condition.holds(last, opened_by)
                })
        };
        let counted = checks
            .iter()
            .filter(|check| check.passed && check.counted)
            .map(|check| check.condition.clone());
        let mut conditions: Vec<String> = counted.filter(holds).collect();
        // The task found its switch set already, but on another day it may need setting.
        if !route.iter().any(RouteStep::toggles) {
            for condition in &conditions {
                if let Some(unset) = with_opposite_state(condition) {
                    self.add_optional_tap(&unset);
                }
            }
        }
        if conditions.is_empty()
            && !self.steps.last().is_some_and(|step| step.contains_key("expect"))
        {
            let best = self.candidate_conditions(route, last).into_iter().find(holds);
            conditions.push(best.unwrap_or(format!("app={}", last.app())));
        }
        // Typed text is on the screen whether or not it was saved.
        if let Some(form) = unsent_form(route) {
            let holds_unsent =
                |text: &String| Condition::parse(text).is_ok_and(|parsed| parsed.holds(form, &[]));
            if !conditions.is_empty() && conditions.iter().all(holds_unsent) {
                let mut candidates = self.candidate_conditions(route, last).into_iter();
                let telling = candidates.find(|text| holds(text) && !holds_unsent(text));
                self.passes_unsaved = telling.is_none();
                conditions.extend(telling);
            }
        }
        for condition in &conditions {
            self.expect(condition);
        }
    }

    /// Each check that has typed text inside a longer label, by its step's number and the input's
    /// name. Only a person can tell whether that label follows the input, as "Hello, Ann" would.
    pub fn checks_tied_to_inputs(&self) -> Vec<(usize, &str)> {
        let mut tied = Vec::new();
        for (index, step) in self.steps.iter().enumerate() {
            let Some(check) = step.get("expect").and_then(toml::Value::as_str) else { continue };
            // A letter or two stand in most labels by chance.
            for input in self.inputs.iter().filter(|input| input.typed.chars().count() > 2) {
                let follows = names_in(check).contains(&input.name);
                if !follows && fold(check).contains(&fold(&input.typed)) {
                    tied.push((index + 1, input.name.as_str()));
                }
            }
        }
        tied
    }
}
