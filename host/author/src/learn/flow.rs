//! A route as a flow's steps, with the moves that let its recorded screens replay it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use thenar_core::text::{fold, quote};
use thenar_core::{Action, Capability, Check, DeviceOp, Error, Gesture, Key, Result, apps};
use thenar_gate::ActionTrace;
use thenar_policy::is_system_dialog;
use thenar_screen::{
    Condition, Element, Mask, Purpose, Reach, Role, Screen, Target, TemplateKind, names_in,
};

use super::other_steps::{gesture_step, state_step};
use super::route::RouteStep;

/// Text that was typed, which becomes an input of the skill.
pub(super) struct Input {
    pub name: String,
    pub typed: String,
    pub field_label: String,
}

#[derive(Default)]
pub(super) struct Flow {
    pub steps: Vec<toml::Table>,
    pub capabilities: BTreeSet<Capability>,
    pub apps: BTreeSet<String>,
    pub inputs: Vec<Input>,
    /// The app of each secret, by the secret's name.
    pub secrets: BTreeMap<String, String>,
    pub needs_approval: bool,
    /// Its closing checks all held before its last form was sent, and no better one was found.
    pub passes_unsaved: bool,
    /// As `thenar virtual record` writes them.
    pub moves: Vec<Value>,
}

/// Text that would read as an input, or that hides a secret.
pub(super) fn is_unfit_for_target(text: &str) -> bool {
    !names_in(text).is_empty() || text.contains(Mask::SHOWN)
}

fn name_for(field: &Element) -> String {
    let word = |text: &str| {
        let folded = fold(text);
        let words =
            folded.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let name = words.take(3).collect::<Vec<_>>().join("_");
        if name.starts_with(char::is_alphabetic) && name != "device" { Some(name) } else { None }
    };
    field.name().and_then(word).or_else(|| word(&field.id)).unwrap_or("text".into())
}

pub(super) fn target_of(route_step: &RouteStep, purpose: Purpose) -> Result<String> {
    // A tap on a whole surface was meant for some point of it, which no target can name.
    let can_be_named = purpose == Purpose::Scroll
        || route_step.aimed_at().is_some_and(|element| element.role != Role::Opaque);
    if can_be_named
        && let Some(screen) = &route_step.from
        && let Some(index) = route_step.element
        && let Some(target) = screen.best_target(index, purpose, is_unfit_for_target)
    {
        return Ok(target);
    }
    let (verb, _) = route_step.action_record.action.describe();
    let message =
        format!("no target names what was used for a {verb} in {}", route_step.action_record.app);
    Err(Error::invalid(message).hint("Write this skill by hand, from: thenar skill new"))
}

fn as_terms(target: &str) -> String {
    match Target::parse(target).ok().and_then(|parsed| parsed.label().map(str::to_owned)) {
        Some(label) if label == target => format!("label={}", quote(target)),
        _ => target.into(),
    }
}

impl Flow {
    fn push<const N: usize>(
        &mut self,
        needs: &[Capability],
        fields: [(&str, Option<toml::Value>); N],
    ) {
        self.capabilities.extend(needs);
        self.steps.push(
            fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect(),
        );
    }

    /// The target or condition, with `{name}` wherever it repeats what was typed.
    fn with_inputs(&self, text: &str) -> Option<toml::Value> {
        let quoted = Condition::quote_template(text, TemplateKind::Condition).unwrap_or_default();
        let mut filled = quoted.clone();
        for Input { name, typed, .. } in &self.inputs {
            let typed = regex::escape(&quote(typed));
            let pattern =
                format!("(?i)\\b(label|like|text|contains|value|title|page|near)={typed}");
            if let Ok(regex) = regex::Regex::new(&pattern) {
                filled = regex.replace_all(&filled, format!("$1=\"{{{name}}}\"")).into_owned();
            }
        }
        Some(if filled == quoted { text.into() } else { filled.into() })
    }

    pub(super) fn expect(&mut self, condition: &str) {
        let step = self.with_inputs(condition);
        let is_repeated = self
            .steps
            .iter()
            .rev()
            .map_while(|earlier| earlier.get("expect"))
            .any(|earlier| Some(earlier) == step.as_ref());
        if !is_repeated {
            self.push(&[Capability::Observe], [("expect", step)]);
        }
    }

    /// Gives the name of the input for this text. The same text typed twice is one input.
    fn input(&mut self, field: &Element, text: &str) -> String {
        if let Some(input) = self.inputs.iter().find(|input| input.typed == text) {
            return input.name.clone();
        }
        let base = name_for(field);
        let mut name = base.clone();
        let mut count = 1;
        while self.inputs.iter().any(|input| input.name == name) {
            count += 1;
            name = format!("{base}_{count}");
        }
        self.inputs.push(Input {
            name: name.clone(),
            typed: text.into(),
            field_label: field.describe(),
        });
        name
    }

    fn add_changes(&mut self, changes: &[DeviceOp]) {
        for change in changes {
            if let DeviceOp::SetState { app: Some(app), .. } = change {
                self.add_app(app);
            }
            self.capabilities.insert(change.capability());
            self.needs_approval = true;
            self.steps.extend(state_step(change));
        }
    }

    pub(super) fn add_optional_tap(&mut self, target: &str) {
        let target = self.with_inputs(target);
        self.push(&[Capability::Tap], [("tap", target), ("optional", Some(true.into()))]);
    }

    fn add_app(&mut self, app: &str) {
        if !app.is_empty() && !is_system_dialog(app) {
            self.apps
                .insert(if apps::same(app, apps::SETTINGS) { apps::SETTINGS } else { app }.into());
        }
    }

    fn add_move(
        &mut self,
        route_step: &RouteStep,
        from: Option<&String>,
        area: Option<[i32; 4]>,
        to: &str,
    ) {
        let (kind, with) = match &route_step.action_record.action {
            Action::Tap { long, .. } => (if *long { "long_press" } else { "tap" }, ""),
            Action::TapPoint { .. } | Action::PressView { .. } => ("tap", ""),
            Action::Type { .. } | Action::TypeSecret { .. } | Action::Append { .. } => ("type", ""),
            Action::Gesture(Gesture::MultiTap { count: 2, .. }) => ("gesture", "2"),
            Action::Gesture(Gesture::MultiTap { .. }) => ("gesture", "3"),
            Action::Gesture(_) => ("gesture", ""),
            Action::Swipe { direction, .. } => ("swipe", direction.as_str()),
            Action::Scroll { direction, .. } => ("swipe", direction.opposite().as_str()),
            Action::Key(key) => ("key", key.as_str()),
            Action::OpenApp { from_start, .. } => (if *from_start { "open" } else { "resume" }, ""),
            Action::OpenSettings { .. } => ("panel", ""),
        };
        let with = route_step.action_record.started.as_deref().unwrap_or(with);
        self.moves.push(json!({
            "do": kind,
            "with": with,
            "area": area.unwrap_or_default(),
            "from": from,
            "to": to,
        }));
    }

    /// Adds a tap or typing. One `scroll_to` step replaces the `scrolls` before it. That step may
    /// stop on any of their screens, so each of those gets a move too.
    fn add_targeted_step(
        &mut self,
        route_step: &RouteStep,
        scrolls: &[&RouteStep],
        to: &str,
    ) -> Result<()> {
        let purpose = if matches!(route_step.action_record.action, Action::Tap { .. }) {
            Purpose::Press
        } else {
            Purpose::Type
        };
        let mut target = target_of(route_step, purpose)?;
        let Some(element) = route_step.aimed_at() else { return Ok(()) };
        if element.ocr && route_step.from.as_ref().is_some_and(|screen| !screen.is_blind()) {
            target = as_terms(&target) + " ocr=true";
        }
        let parsed = Target::parse(&target)?;
        for earlier in scrolls {
            if let Some(screen) = &earlier.from
                && let Ok(index) = screen.resolve(&parsed, purpose, |_| String::new())
                && screen.reach(index) != Reach::Covered
            {
                self.add_move(
                    route_step,
                    earlier.action_record.from.as_ref(),
                    Some(screen.elements[index].bounds.sides()),
                    to,
                );
            }
        }
        let written = self.with_inputs(&target);
        if let Some(scroll) = scrolls
            .iter()
            .find(|earlier| matches!(earlier.action_record.action, Action::Scroll { .. }))
        {
            self.push(
                &[Capability::Observe, Capability::Swipe],
                [("scroll_to", written.clone()), ("within", within(scroll)?)],
            );
        }
        // On a phone where the switch is set already, a plain tap would unset it.
        if let Some(was_checked) = element.checked
            && route_step.toggles()
        {
            let before = format!("{} checked={was_checked}", as_terms(&target));
            let after = format!("{} checked={}", as_terms(&target), !was_checked);
            if Condition::parse(&after).is_ok_and(|condition| condition.holds(&route_step.to, &[]))
            {
                self.add_optional_tap(&before);
                self.expect(&after);
                return Ok(());
            }
        }
        match &route_step.action_record.action {
            Action::Tap { long, .. } => {
                let key = if *long { "long_press" } else { "tap" };
                self.push(&[Capability::Tap], [(key, written)]);
            }
            action @ (Action::Type { text, .. } | Action::Append { text, .. })
                if !element.password && !text.contains(Mask::SHOWN) =>
            {
                let append =
                    if matches!(action, Action::Append { .. }) { Some(true.into()) } else { None };
                let text = if text.is_empty() {
                    String::new()
                } else {
                    format!("{{{}}}", self.input(element, text))
                };
                self.push(
                    &[Capability::Text],
                    [("type", Some(text.into())), ("into", written), ("append", append)],
                );
            }
            // What is left is a secret, or a password that was typed as plain text.
            action => {
                let name = if let Action::TypeSecret { name, .. } = action {
                    name.clone()
                } else {
                    name_for(element)
                };
                self.secrets.insert(name.clone(), route_step.action_record.app.clone());
                self.push(&[Capability::Text], [("secret", Some(name.into())), ("into", written)]);
            }
        }
        Ok(())
    }

    fn add_untargeted_step(&mut self, route_step: &RouteStep) -> Result<()> {
        let (word, what) = route_step.action_record.action.describe();
        let needs = [route_step.action_record.action.capability()];
        match &route_step.action_record.action {
            Action::OpenApp { from_start, .. } => {
                let resume = if *from_start { None } else { Some(toml::Value::from(true)) };
                self.push(
                    &needs,
                    [
                        ("open", Some(route_step.action_record.app.as_str().into())),
                        ("resume", resume),
                    ],
                );
            }
            Action::Gesture(gesture) => {
                self.capabilities.extend([Capability::Gesture, Capability::Tap]);
                self.steps.push(gesture_step(route_step, gesture)?);
            }
            // The host closes a keyboard that is in the way by itself.
            Action::Key(Key::HideKeyboard) => {}
            Action::Swipe { .. }
                if route_step.aimed_at().is_some_and(|under| under.role.is_control()) =>
            {
                self.push(
                    &[Capability::Swipe, Capability::Tap],
                    [(word, Some(what.into())), ("within", within(route_step)?)],
                )
            }
            _ => self.push(&needs, [(word, Some(what.into())), ("within", within(route_step)?)]),
        }
        Ok(())
    }

    pub fn new(
        route: &[RouteStep],
        checks: &[Check],
        trace: &ActionTrace,
        last: &Screen,
    ) -> Result<Self> {
        let mut flow = Self::default();
        let mut scrolls: Vec<&RouteStep> = Vec::new();
        if let Some(first) = route.first() {
            let start = match &first.action_record.from {
                Some(name) if first.from.is_some() => name,
                _ => &first.action_record.to,
            };
            flow.moves.push(json!({"do": "start", "to": start}));
        }
        for (place, route_step) in route.iter().enumerate() {
            let record = &route_step.action_record;
            // The screen that the next action met may have come later, or at the end of a detour.
            let next: &str = match route.get(place + 1) {
                None => &trace.last,
                Some(following) if following.action_record.started.is_some() => &record.to,
                Some(following) => following.action_record.from.as_deref().unwrap_or(&record.to),
            };
            let types = record.action.capability() == Capability::Text;
            let to: &str = if types || route_step.toggles() { &record.to } else { next };
            let area = record.element.as_ref().map(|(sides, _)| *sides);
            flow.add_move(route_step, record.from.as_ref(), area, to);
            if to != next {
                flow.moves.push(json!({"do": "wait", "from": to, "to": next}));
            }
            // The learned skill is not built in, so it sets off guards that the built-in ones did
            // not.
            let crosses_apps = types && flow.apps.iter().any(|app| !apps::same(app, &record.app));
            flow.needs_approval |= record.guarded || crosses_apps || is_system_dialog(&record.app);
            if !matches!(route_step.action_record.action, Action::Key(Key::Home)) {
                flow.add_app(&route_step.action_record.app);
            }
            flow.add_changes(&record.changes_before);
            match route_step.action_record.action {
                Action::Scroll { .. } | Action::Key(Key::HideKeyboard) => scrolls.push(route_step),
                Action::Tap { .. }
                | Action::Append { .. }
                | Action::Type { .. }
                | Action::TypeSecret { .. } => {
                    flow.add_targeted_step(route_step, &std::mem::take(&mut scrolls), to)?
                }
                Action::TapPoint { .. }
                | Action::PressView { .. }
                | Action::Gesture(_)
                | Action::Swipe { .. }
                | Action::Key(_)
                | Action::OpenApp { .. }
                | Action::OpenSettings { .. } => {
                    for scroll in scrolls.drain(..) {
                        flow.add_untargeted_step(scroll)?;
                    }
                    flow.add_untargeted_step(route_step)?;
                }
            }
        }
        for scroll in scrolls {
            flow.add_untargeted_step(scroll)?;
        }
        flow.add_app(last.app());
        flow.add_changes(&trace.last_changes);
        flow.add_final_checks(route, checks, last, &trace.opened_by);
        Ok(flow)
    }
}

fn within(route_step: &RouteStep) -> Result<Option<toml::Value>> {
    match route_step.action_record.action {
        Action::Swipe { within: Some(_), .. } | Action::Scroll { within: Some(_), .. } => {
            target_of(route_step, Purpose::Scroll).map(|target| Some(target.into()))
        }
        _ => Ok(None),
    }
}
