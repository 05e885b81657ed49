//! Conditions: targets, with further terms about the screen as a whole.

use std::fmt;
use std::sync::LazyLock;

use thenar_core::text::alike;
use thenar_core::{Error, Result};

use crate::number::Comparison;
use crate::target::{PATTERN, SHORT_FORM, TERMS, Term};
use crate::{Screen, Target, fold};

const SCREEN_TERMS: [&str; 6] = ["app", "activity", "title", "page", "absent", "count"];
pub(crate) static KEYS: LazyLock<Vec<&str>> =
    LazyLock::new(|| [TERMS.as_slice(), &SCREEN_TERMS].concat());

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    written: Target,
    /// The same, with any terms about the screen split off its label.
    terms: Target,
    /// Its text as one label, if such terms were split off.
    whole_label: Option<Target>,
    /// The part that names elements.
    pub target: Target,
}

/// What a template stands for, which decides the terms that it may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TemplateKind {
    /// Terms about the whole screen are errors.
    Target,
    Condition,
}

fn read(text: &str) -> Result<Target> {
    Target::read(text, &KEYS)
}

/// Replaces each `{name}` in `text`. Other braces are left alone.
fn fill(text: &str, value_of: &mut impl FnMut(&str) -> Result<String>) -> Result<String> {
    let mut pieces = text.split('{');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('}') {
            Some((name, after))
                if !name.is_empty()
                    && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') =>
            {
                filled.extend([value_of(name)?.as_str(), after]);
            }
            _ => filled.extend(["{", piece]),
        }
    }
    Ok(filled)
}

/// Each `name` that `text` has as `{name}`.
pub fn names_in(text: &str) -> Vec<String> {
    let mut names = Vec::new();
    let _ = fill(text, &mut |name: &str| {
        names.push(name.to_owned());
        Ok(String::new())
    });
    names
}

/// Checks all that does not depend on what is filled in.
fn check_template(written: &Target) -> Result<()> {
    for term in &written.terms {
        if term.names().is_empty() {
            term.check()?;
        }
    }
    Ok(())
}

impl Condition {
    pub fn parse(text: &str) -> Result<Self> {
        Self::new(read(text)?)
    }

    /// Reads a condition that refers to inputs as `{name}`. A value can never become syntax,
    /// because it is put in after the syntax is read.
    pub fn from_template(
        text: &str,
        mut value_of: impl FnMut(&str) -> Result<String>,
    ) -> Result<Self> {
        let mut written = read(text)?;
        for term in written.terms.iter_mut().filter(|term| term.key != PATTERN) {
            let filled = fill(&term.value, &mut value_of)?;
            if term.key != "value" && crate::fold(&filled).is_empty() {
                let template = thenar_core::text::quote(&term.value);
                return Err(Error::invalid(format!(
                    "the input leaves {template} empty, so nothing can match it"
                )));
            }
            if term.key == SHORT_FORM && filled != term.value {
                term.key = "label";
            }
            term.value = filled;
        }
        Self::new(written)
    }

    /// The inputs that a template refers to, or what is wrong with its syntax.
    pub fn inputs_of(template: &str) -> Result<Vec<String>> {
        let written = read(template)?;
        check_template(&written)?;
        Ok(written.terms.iter().flat_map(Term::names).collect())
    }

    /// The same template with every value in quotes. Each `{name}` in it is to be filled in.
    pub fn quote_template(template: &str, kind: TemplateKind) -> Result<String> {
        let written = match kind {
            TemplateKind::Target => Target::read(template, &TERMS)?,
            TemplateKind::Condition => read(template)?,
        };
        check_template(&written)?;
        if written.ref_number().is_some() {
            return Err(Error::invalid("a ref means nothing on another phone")
                .hint("Use a label, or terms such as id=."));
        }
        let terms = written.terms.iter().map(|term| {
            let written = format!("{}={}", term.key, thenar_core::text::quote(&term.value));
            if term.key == PATTERN { written.replace('}', "\\}") } else { written }
        });
        Ok(terms.collect::<Vec<_>>().join(" "))
    }

    fn new(written: Target) -> Result<Self> {
        for term in &written.terms {
            term.check()?;
        }
        let is_screen_term = |term: &Term| SCREEN_TERMS.contains(&term.key);
        let (terms, whole_label) = match written.readings(&KEYS).as_slice() {
            [whole, split]
                if split.terms.iter().any(is_screen_term)
                    && !whole.terms.iter().any(is_screen_term) =>
            {
                (split.clone(), Some(whole.clone()))
            }
            _ => (written.clone(), None),
        };
        let mut target = terms.clone();
        target.terms.retain(|term| !is_screen_term(term));
        // What is left of "Help role=button absent=true" has two readings again.
        if whole_label.is_some()
            && let [label, more @ ..] = target.terms.as_slice()
            && !more.is_empty()
        {
            let mut rest = Target::default();
            rest.terms = more.into();
            target.terms = vec![Term { key: SHORT_FORM, value: format!("{} {rest}", label.value) }];
        }
        for key in SCREEN_TERMS {
            if terms.terms.iter().filter(|term| term.key == key).count() > 1 {
                return Err(Error::invalid(format!("{key}= is given twice")));
            }
        }
        if target.is_empty() && terms.value_of("absent").is_some() {
            return Err(Error::invalid("absent= needs a target")
                .hint("For example: label=Loading absent=true."));
        }
        if terms.value_of("count").is_some()
            && (target.is_empty() || terms.value_of("absent").is_some())
        {
            return Err(Error::invalid("count= needs a target, and no absent=")
                .hint("For example: role=checkbox count>=3."));
        }
        Ok(Self { written, terms, whole_label, target })
    }

    /// Whether the screen has the condition's whole text as a label. It then means no more than
    /// that.
    pub fn is_label_on(&self, screen: &Screen) -> bool {
        self.whole_label.as_ref().is_some_and(|label| !screen.matches(label).exact.is_empty())
    }

    /// Whether it says which page or dialog it is about.
    pub fn names_page(&self) -> bool {
        ["title", "page"].iter().any(|key| self.terms.value_of(key).is_some())
    }

    /// The app that must be in front. The host resolves the name and checks it.
    pub fn app(&self) -> Option<&str> {
        self.terms.value_of("app")
    }

    pub(crate) fn title(&self) -> Option<&str> {
        self.terms.value_of("title").or(self.terms.value_of("page"))
    }

    pub(crate) fn count(&self) -> Option<&str> {
        self.terms.value_of("count")
    }

    /// Whether it holds where nothing matches.
    pub fn is_absence(&self) -> bool {
        self.terms.value_of("absent") == Some("true")
            || self.count().and_then(Comparison::parse).is_some_and(|count| count.holds_for(0.0))
    }

    /// Whether all but `app=` holds. `opened_by` are the labels of the element whose tap opened
    /// this page.
    pub fn holds(&self, screen: &Screen, opened_by: &[String]) -> bool {
        if self.is_label_on(screen) {
            return true;
        }
        // A dialog that a tap brought up is not the page that was asked for, unless it has that
        // title.
        let opened_by = if screen.snapshot.is_dialog() { &[] } else { opened_by };
        let term = |key| self.terms.value_of(key);
        let titled =
            |wanted: &str| screen.title.as_deref().is_some_and(|title| fold(title) == fold(wanted));
        let activity = screen.snapshot.activity();
        let is_toast =
            |label: &str| screen.related_toasts().any(|toast| fold(&toast.text) == fold(label));
        // A clock or a notification's icon says nothing of the app.
        let found = || {
            let exact = screen.matches(&self.target).exact;
            exact.iter().filter(|index| !screen.elements[**index].in_system_bar).count()
        };
        let target_holds = || match self.count().and_then(Comparison::parse) {
            Some(count) => count.holds_for(found() as f64),
            None => {
                (self.target.only_label().is_some_and(is_toast) || found() > 0) != self.is_absence()
            }
        };
        screen.in_scope
            && term("activity").is_none_or(|wanted| {
                activity == wanted
                    || activity.ends_with(&format!(".{}", wanted.trim_start_matches('.')))
            })
            && term("title").is_none_or(titled)
            && term("page").is_none_or(|wanted| {
                screen.title.iter().chain(opened_by).any(|label| alike(label, wanted))
            })
            && (self.target.is_empty() || target_holds())
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.written.fmt(f)
    }
}
