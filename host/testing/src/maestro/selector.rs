//! How a flow names a view.

use std::ops::Range;

use thenar_core::text::quote;

use super::fields::Fields;
use super::yaml::{Node, Parsed};

/// A regular expression, with where it is written.
#[derive(Clone, Debug)]
pub struct Pattern {
    pub text: String,
    pub span: Range<usize>,
}

#[derive(Clone, Copy, Debug)]
pub enum Relation {
    Below,
    Above,
    LeftOf,
    RightOf,
    ContainsChild,
    ContainsDescendant,
    ChildOf,
}

const RELATIONS: [(&str, Relation); 6] = [
    ("below", Relation::Below),
    ("above", Relation::Above),
    ("leftOf", Relation::LeftOf),
    ("rightOf", Relation::RightOf),
    ("containsChild", Relation::ContainsChild),
    ("childOf", Relation::ChildOf),
];

/// What a view must be by itself, beside its text and id.
#[derive(Clone, Copy, Debug)]
pub enum Property {
    Enabled(bool),
    Selected(bool),
    Checked(bool),
    Focused(bool),
    Width { pixels: i32, tolerance: u32 },
    Height { pixels: i32, tolerance: u32 },
    HasText,
    HasLongText,
    IsSquare,
}

#[derive(Clone, Debug, Default)]
pub struct Selector {
    pub text: Option<Pattern>,
    pub id: Option<Pattern>,
    pub properties: Vec<Property>,
    /// Each with its key.
    pub relations: Vec<(&'static str, Relation, Selector)>,
    pub index: Option<String>,
}

/// The keys that any selector may have, and that only a tap gives a meaning.
const TAP_KEYS: [&str; 8] = [
    "point",
    "repeat",
    "delay",
    "retryTapIfNoChange",
    "waitUntilVisible",
    "waitToSettleTimeoutMs",
    "optional",
    "label",
];

fn pattern(fields: &mut Fields<'_>, key: &'static str) -> Parsed<Option<Pattern>> {
    let Some(value) = fields.take(key) else { return Ok(None) };
    Ok(Some(Pattern { text: value.text(key)?, span: value.span.clone() }))
}

fn properties(fields: &mut Fields<'_>) -> Parsed<Vec<Property>> {
    let mut all = Vec::new();
    all.extend(fields.flag("enabled")?.map(Property::Enabled));
    all.extend(fields.flag("selected")?.map(Property::Selected));
    all.extend(fields.flag("checked")?.map(Property::Checked));
    all.extend(fields.flag("focused")?.map(Property::Focused));
    let tolerance = fields.number("tolerance")?.unwrap_or(0);
    all.extend(fields.number("width")?.map(|pixels| Property::Width { pixels, tolerance }));
    all.extend(fields.number("height")?.map(|pixels| Property::Height { pixels, tolerance }));
    for word in fields.text("traits")?.unwrap_or_default().split_whitespace() {
        all.push(match word.to_lowercase().replace('_', "-").as_str() {
            "text" => Property::HasText,
            "long-text" => Property::HasLongText,
            "square" => Property::IsSquare,
            _ => return Err(fields.problem("takes the traits text, long-text and square")),
        });
    }
    Ok(all)
}

impl Selector {
    /// Takes the keys that say which view is meant. They may all be missing.
    pub fn take(fields: &mut Fields<'_>) -> Parsed<Self> {
        if let Some(css) = fields.take("css") {
            return Err(css.problem("css selectors are not supported: they are for web pages"));
        }
        let mut relations = Vec::new();
        for (key, relation) in RELATIONS {
            if let Some(other) = fields.take(key) {
                relations.push((key, relation, Self::read(key, other)?));
            }
        }
        let key = "containsDescendants";
        for other in fields.take(key).map(|all| all.list(key)).transpose()?.unwrap_or_default() {
            relations.push((key, Relation::ContainsDescendant, Self::read(key, other)?));
        }
        Ok(Self {
            text: pattern(fields, "text")?,
            id: pattern(fields, "id")?,
            properties: properties(fields)?,
            relations,
            index: fields.number_template("index")?,
        })
    }

    /// For a command that only looks for the view.
    pub fn take_all(fields: &mut Fields<'_>) -> Parsed<Self> {
        let selector = Self::take(fields)?;
        for key in TAP_KEYS {
            fields.take(key);
        }

        Ok(selector)
    }

    /// The value of a key such as `visible`.
    pub fn read(name: &str, node: &Node) -> Parsed<Self> {
        let mut fields = Fields::new(name, node, Some("text"))?;
        let selector = Self::take_all(&mut fields)?;
        fields.finish()?;
        Ok(selector)
    }

    pub fn has_own_terms(&self) -> bool {
        self.text.is_some() || self.id.is_some() || !self.properties.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        !self.has_own_terms() && self.relations.is_empty() && self.index.is_none()
    }

    /// Each text in which a `${…}` is filled in.
    pub fn templates(&mut self) -> Vec<&mut String> {
        let patterns = self.text.iter_mut().chain(&mut self.id).map(|pattern| &mut pattern.text);
        let inner = self.relations.iter_mut().flat_map(|(_, _, other)| other.templates());
        patterns.chain(&mut self.index).chain(inner).collect()
    }
}

impl std::fmt::Display for Property {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Enabled(is) => write!(out, "enabled {is}"),
            Self::Selected(is) => write!(out, "selected {is}"),
            Self::Checked(is) => write!(out, "checked {is}"),
            Self::Focused(is) => write!(out, "focused {is}"),
            Self::Width { pixels, .. } => write!(out, "width {pixels}"),
            Self::Height { pixels, .. } => write!(out, "height {pixels}"),
            Self::HasText => out.write_str("with text"),
            Self::HasLongText => out.write_str("with long text"),
            Self::IsSquare => out.write_str("square"),
        }
    }
}

impl std::fmt::Display for Selector {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut parts = Vec::new();
        // No escapes are added, so that a credential is still recognised and hidden.
        parts.extend(self.text.iter().map(|pattern| format!("\"{}\"", pattern.text)));
        parts.extend(self.id.iter().map(|pattern| format!("id {}", quote(&pattern.text))));
        parts.extend(self.properties.iter().map(ToString::to_string));
        parts.extend(self.relations.iter().map(|(key, _, other)| format!("{key} ({other})")));
        parts.extend(self.index.iter().map(|index| format!("index {index}")));
        out.write_str(&parts.join(", "))
    }
}
