//! A route as a flow's steps, with the moves that let its recorded screens replay it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use thenar_core::text::{fold, quote};
use thenar_core::{Action, Capability, Check, Error, Key, Result, apps};
use thenar_policy::is_system_dialog;
use thenar_screen::{Condition, Element, Mask, Purpose, Reach, Role, Screen, Target, names_in};

use super::route::Hop;

#[derive(Default)]
pub(super) struct Flow {
    pub steps: Vec<toml::Table>,
    pub capabilities: BTreeSet<Capability>,
    pub apps: BTreeSet<String>,
    /// Each one's name, the text that was typed, and the field's label.
    pub inputs: Vec<(String, String, String)>,
    /// By name, with their apps.
    pub secrets: BTreeMap<String, String>,
    pub asks: bool,
    /// As `thenar virtual record` writes them.
    pub moves: Vec<Value>,
}

/// Text that would read as an input, or that hides a secret.
fn is_unsteady(text: &str) -> bool {
    !names_in(text).is_empty() || text.contains(Mask::SHOWN)
}

fn lacks(screen: &Screen, label: &str) -> bool {
    !screen.elements.iter().any(|element| element.is_named(label))
}

fn name_for(field: &Element) -> String {
    let word = |text: &str| {
        let folded = fold(text);
        let words = folded.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        Some(words.take(3).collect::<Vec<_>>().join("_"))
            .filter(|name| name.starts_with(char::is_alphabetic) && name != "device")
    };
    field.name().and_then(word).or_else(|| word(&field.id)).unwrap_or("text".into())
}

fn target_of(hop: &Hop, purpose: Purpose) -> Result<String> {
    // A tap on a whole surface was meant for some point of it.
    let is_thing =
        |_: &_| purpose == Purpose::Scroll || hop.aimed_at().is_some_and(|element| element.role != Role::Opaque);
    let target = hop
        .from
        .as_ref()
        .zip(hop.element)
        .filter(is_thing)
        .and_then(|(screen, index)| screen.best_target(index, purpose, is_unsteady));
    target.ok_or_else(|| {
        Error::invalid(format!(
            "no target names what was used for a {} in {}",
            hop.deed.action.describe().0,
            hop.deed.app
        ))
        .hint("Write this skill by hand, from: thenar skill new")
    })
}

fn as_terms(target: &str) -> String {
    match Target::parse(target).ok().and_then(|parsed| parsed.label().map(str::to_owned)) {
        Some(label) if label == target => format!("label={}", quote(target)),
        _ => target.into(),
    }
}

impl Flow {
    fn push<const N: usize>(&mut self, needs: &[Capability], fields: [(&str, Option<toml::Value>); N]) {
        self.capabilities.extend(needs);
        self.steps.push(fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect());
    }

    /// The target or condition, with `{name}` wherever it repeats what was typed.
    fn with_inputs(&self, text: &str) -> Option<toml::Value> {
        let quoted = Condition::quote_template(text, false).unwrap_or_default();
        let filled = self.inputs.iter().fold(quoted.clone(), |filled, (name, typed, _)| {
            let pattern =
                format!("(?i)\\b(label|like|text|contains|value|title|page|near)={}", regex::escape(&quote(typed)));
            let replaced = regex::Regex::new(&pattern)
                .map(|found| found.replace_all(&filled, format!("$1=\"{{{name}}}\"")).into_owned());
            replaced.unwrap_or(filled)
        });
        Some(if filled == quoted { text.into() } else { filled.into() })
    }

    fn expect(&mut self, condition: &str) {
        let step = self.with_inputs(condition);
        if !self
            .steps
            .iter()
            .rev()
            .map_while(|earlier| earlier.get("expect"))
            .any(|earlier| Some(earlier) == step.as_ref())
        {
            self.push(&[Capability::Observe], [("expect", step)]);
        }
    }

    /// The same text typed twice is one input.
    fn input(&mut self, field: &Element, text: &str) -> String {
        if let Some((name, ..)) = self.inputs.iter().find(|(_, typed, _)| typed == text) {
            return name.clone();
        }
        let (base, taken) = (name_for(field), |name: &String| self.inputs.iter().any(|(other, ..)| other == name));
        let name =
            std::iter::once(base.clone()).chain((2..).map(|count| format!("{base}_{count}"))).find(|name| !taken(name));
        self.inputs.extend(name.clone().map(|name| (name, text.into(), field.describe())));
        name.unwrap_or_default()
    }

    fn see(&mut self, app: &str) {
        if !app.is_empty() && !is_system_dialog(app) {
            self.apps.insert(if apps::same(app, apps::SETTINGS) { apps::SETTINGS } else { app }.into());
        }
    }

    fn add_move(&mut self, hop: &Hop, from: Option<&String>, area: Option<[i32; 4]>, to: &str) {
        let (kind, with) = match &hop.deed.action {
            Action::Tap { long, .. } => (if *long { "long_press" } else { "tap" }, ""),
            Action::TapPoint { .. } => ("tap", ""),
            Action::Type { .. } | Action::TypeSecret { .. } => ("type", ""),
            Action::Swipe { direction, .. } => ("swipe", direction.as_str()),
            Action::Scroll { direction, .. } => ("swipe", direction.opposite().as_str()),
            Action::Key(key) => ("key", key.as_str()),
            Action::OpenApp { from_start, .. } => (if *from_start { "open" } else { "resume" }, ""),
            Action::OpenSettings { .. } => ("panel", ""),
        };
        let with = hop.deed.started.as_deref().unwrap_or(with);
        self.moves.push(json!({"do": kind, "with": with, "area": area.unwrap_or_default(), "from": from, "to": to}));
    }

    /// `lead` are the scrolls before it, which one `scroll_to` replaces. That may stop on any of their screens.
    fn aimed(&mut self, hop: &Hop, lead: &[&Hop], to: &str) -> Result<()> {
        let purpose = if matches!(hop.deed.action, Action::Tap { .. }) { Purpose::Press } else { Purpose::Type };
        let (mut target, Some(element)) = (target_of(hop, purpose)?, hop.aimed_at()) else { return Ok(()) };
        if element.ocr && hop.from.as_ref().is_some_and(|screen| !screen.is_blind()) {
            target = as_terms(&target) + " ocr=true";
        }
        let parsed = Target::parse(&target)?;
        for (earlier, screen) in lead.iter().filter_map(|earlier| Some((earlier, earlier.from.as_ref()?))) {
            if let Some(index) = screen
                .resolve(&parsed, purpose, |_| String::new())
                .ok()
                .filter(|index| screen.reach(*index) != Reach::Covered)
            {
                self.add_move(hop, earlier.deed.from.as_ref(), Some(screen.elements[index].bounds.sides()), to);
            }
        }
        let written = self.with_inputs(&target);
        if let Some(scroll) = lead.iter().find(|earlier| matches!(earlier.deed.action, Action::Scroll { .. })) {
            self.push(
                &[Capability::Observe, Capability::Swipe],
                [("scroll_to", written.clone()), ("within", within(scroll)?)],
            );
        }
        let state = |checked: bool| format!("{} checked={checked}", as_terms(&target));
        let set =
            |checked: bool| Condition::parse(&state(checked)).is_ok_and(|condition| condition.holds(&hop.to, &[]));
        match (&hop.deed.action, element.checked.filter(|was| hop.toggles() && set(!was))) {
            // On a phone where it is set already, a tap would unset it.
            (_, Some(was)) => {
                self.push(
                    &[Capability::Tap],
                    [("tap", self.with_inputs(&state(was))), ("optional", Some(true.into()))],
                );
                self.expect(&state(!was));
            }
            (Action::Tap { long, .. }, _) => {
                self.push(&[Capability::Tap], [(if *long { "long_press" } else { "tap" }, written)])
            }
            (Action::Type { text, .. }, _) if !element.password && !text.contains(Mask::SHOWN) => {
                let text = if text.is_empty() { String::new() } else { format!("{{{}}}", self.input(element, text)) };
                self.push(&[Capability::Text], [("type", Some(text.into())), ("into", written)]);
            }
            (action, _) => {
                let name = if let Action::TypeSecret { name, .. } = action { name.clone() } else { name_for(element) };
                self.secrets.insert(name.clone(), hop.deed.app.clone());
                self.push(&[Capability::Text], [("secret", Some(name.into())), ("into", written)]);
            }
        }
        Ok(())
    }

    fn unaimed(&mut self, hop: &Hop) -> Result<()> {
        let (word, what) = hop.deed.action.describe();
        let needs = [hop.deed.action.capability()];
        match &hop.deed.action {
            Action::OpenApp { from_start, .. } => self.push(
                &needs,
                [("open", Some(hop.deed.app.as_str().into())), ("resume", (!from_start).then(|| true.into()))],
            ),
            // The host closes a keyboard that is in the way by itself.
            Action::Key(Key::HideKeyboard) => {}
            Action::Swipe { .. } if hop.aimed_at().is_some_and(|under| under.role.is_control()) => {
                self.push(&[Capability::Swipe, Capability::Tap], [(word, Some(what.into())), ("within", within(hop)?)])
            }
            _ => self.push(&needs, [(word, Some(what.into())), ("within", within(hop)?)]),
        }
        Ok(())
    }

    /// What shows that it worked: the checks that the host counted, or else what the last screen has gained.
    fn close(&mut self, route: &[Hop], checks: &[Check], last: &Screen, opened_by: &[String]) {
        let holds = |text: &String| {
            let durable = !is_unsteady(text) && Condition::quote_template(text, false).is_ok();
            durable
                && Condition::parse(text)
                    .is_ok_and(|condition| condition.app().is_none() && condition.holds(last, opened_by))
        };
        let counted = checks.iter().filter(|check| check.passed && check.counted).map(|check| check.condition.clone());
        let mut conditions: Vec<String> = counted.filter(holds).collect();
        // The task found its switch set already. Another day it may not be.
        for condition in conditions.iter().filter(|_| !route.iter().any(Hop::toggles)) {
            let flip = |(is, was): (&str, &str)| Some(format!("{} checked={was}", condition.strip_suffix(is)?));
            let states = [
                (" checked=true", "false"),
                (" checked=\"true\"", "false"),
                (" checked=false", "true"),
                (" checked=\"false\"", "true"),
            ];
            if let Some(unset) = states.into_iter().find_map(flip) {
                self.push(&[Capability::Tap], [("tap", self.with_inputs(&unset)), ("optional", Some(true.into()))]);
            }
        }
        if conditions.is_empty() && !self.steps.last().is_some_and(|step| step.contains_key("expect")) {
            let typed = self.inputs.iter().rev().map(|(_, text, _)| format!("label={}", quote(text)));
            let before = route.last().and_then(|hop| hop.from.as_deref());
            let title =
                last.title.iter().filter(|title| before.is_some_and(|before| before.title.as_ref() != Some(title)));
            let labels = last.content().flat_map(|(_, element)| element.labels());
            let gained = labels.filter(|label| before.is_some_and(|before| lacks(before, label)));
            // On a page that it has come back to, what is new there says more than the title.
            let earlier =
                route.iter().rev().filter_map(|hop| hop.from.as_deref()).find(|screen| screen.title == last.title);
            let labels = last.content().flat_map(|(_, element)| element.labels());
            let changed = labels.filter(|label| earlier.is_some_and(|earlier| lacks(earlier, label)));
            let mut all = typed
                .chain(changed.map(|label| format!("label={}", quote(label))))
                .chain(title.map(|title| format!("title={}", quote(title))))
                .chain(gained.map(|label| format!("label={}", quote(label))));
            conditions.push(all.find(holds).unwrap_or(format!("app={}", last.app())));
        }
        conditions.iter().for_each(|condition| self.expect(condition));
    }

    pub fn new(route: &[Hop], checks: &[Check], (name, last): (&str, &Screen), opened_by: &[String]) -> Result<Self> {
        let (mut flow, mut lead) = (Self::default(), Vec::<&Hop>::new());
        flow.moves.extend(route.first().map(|first| json!({"do": "start", "to": first.from.as_ref().and(first.deed.from.as_ref()).unwrap_or(&first.deed.to)})));
        for (place, hop) in route.iter().enumerate() {
            // The screen that the next action met may have come later, or at the end of a detour.
            let next = route
                .get(place + 1)
                .map_or(Some(name), |next| next.deed.from.as_deref().filter(|_| next.deed.started.is_none()));
            let (next, types) = (next.unwrap_or(&hop.deed.to), hop.deed.action.capability() == Capability::Text);
            let to = if types || hop.toggles() { &hop.deed.to } else { next };
            flow.add_move(hop, hop.deed.from.as_ref(), hop.deed.element.as_ref().map(|(sides, _)| *sides), to);
            flow.moves.extend((to != next).then(|| json!({"do": "wait", "from": to, "to": next})));
            // As a stranger's skill, it sets off guards that the built-in ones did not.
            let crosses = types && flow.apps.iter().any(|app| !apps::same(app, &hop.deed.app));
            flow.asks |= hop.deed.guarded || crosses || is_system_dialog(&hop.deed.app);
            if !matches!(hop.deed.action, Action::Key(Key::Home)) {
                flow.see(&hop.deed.app);
            }
            match hop.deed.action {
                Action::Scroll { .. } | Action::Key(Key::HideKeyboard) => lead.push(hop),
                Action::Tap { .. } | Action::Type { .. } | Action::TypeSecret { .. } => {
                    flow.aimed(hop, &std::mem::take(&mut lead), to)?
                }
                _ => lead.drain(..).chain([hop]).try_for_each(|hop| flow.unaimed(hop))?,
            }
        }
        lead.into_iter().try_for_each(|hop| flow.unaimed(hop))?;
        flow.see(last.app());
        flow.close(route, checks, last, opened_by);
        Ok(flow)
    }
}

fn within(hop: &Hop) -> Result<Option<toml::Value>> {
    match hop.deed.action {
        Action::Swipe { within: Some(_), .. } | Action::Scroll { within: Some(_), .. } => {
            target_of(hop, Purpose::Scroll).map(|target| Some(target.into()))
        }
        _ => Ok(None),
    }
}
