//! YAML as a tree whose nodes know where they were written.

use std::ops::Range;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy, Spanned, UserMessageFormatter};

/// These count what aliases stand for too.
const MAX_NODES: usize = 200_000;
const MAX_TEXT_BYTES: usize = 8 << 20;

/// What is wrong on a line of a file.
#[derive(Debug)]
pub struct Problem {
    pub line: usize,
    pub message: String,
}

pub type Parsed<T> = Result<T, Problem>;

#[derive(Clone, Debug)]
pub enum Kind {
    Null,
    Text(String),
    /// A number or a truth value, as it is written.
    Literal(String),
    List(Vec<Node>),
    /// Each value has the line of its key.
    Map(Vec<(String, Node)>),
}

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    pub line: usize,
    pub span: Range<usize>,
}

enum Raw {
    Null,
    Text(String),
    Literal(String),
    List(Vec<Spanned<Raw>>),
    Map(Vec<(Spanned<String>, Spanned<Raw>)>),
}

struct RawVisitor;

impl<'de> Visitor<'de> for RawVisitor {
    type Value = Raw;

    fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("a YAML value")
    }

    fn visit_unit<E>(self) -> Result<Raw, E> {
        Ok(Raw::Null)
    }

    fn visit_none<E>(self) -> Result<Raw, E> {
        Ok(Raw::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Raw, E> {
        Ok(Raw::Literal(value.to_string()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Raw, E> {
        Ok(Raw::Literal(value.to_string()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Raw, E> {
        Ok(Raw::Literal(value.to_string()))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Raw, E> {
        Ok(Raw::Literal(value.to_string()))
    }

    fn visit_str<E>(self, value: &str) -> Result<Raw, E> {
        Ok(Raw::Text(value.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Raw, A::Error> {
        let mut list = Vec::new();
        while let Some(item) = items.next_element()? {
            list.push(item);
        }
        Ok(Raw::List(list))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Raw, A::Error> {
        let mut map = Vec::new();
        while let Some(entry) = entries.next_entry()? {
            map.push(entry);
        }
        Ok(Raw::Map(map))
    }
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(RawVisitor)
    }
}

fn node_of(raw: Spanned<Raw>, text: &str) -> Node {
    let written = raw.defined.span();
    let start = written.byte_offset().unwrap_or_default() as usize;
    let span = start..start + written.byte_len().unwrap_or_default() as usize;
    let entry = |(key, value): (Spanned<String>, Spanned<Raw>)| {
        (key.value, Node { line: key.referenced.line() as usize, ..node_of(value, text) })
    };
    let kind = match raw.value {
        Raw::Null => Kind::Null,
        Raw::Text(text) => Kind::Text(text),
        // 007 and +4912 must be typed as they stand.
        Raw::Literal(value) => match text.get(span.clone()) {
            Some(written) if !written.is_empty() => Kind::Literal(written.into()),
            _ => Kind::Literal(value),
        },
        Raw::List(items) => Kind::List(items.into_iter().map(|item| node_of(item, text)).collect()),
        Raw::Map(entries) => Kind::Map(entries.into_iter().map(entry).collect()),
    };
    Node { kind, line: raw.referenced.line() as usize, span }
}

pub fn documents(text: &str) -> Parsed<Vec<Node>> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        non_finite_float_policy: NonFiniteFloatPolicy::PassThrough,
        duplicate_keys: DuplicateKeyPolicy::PassThrough,
        budget: serde_saphyr::budget! {
            max_nodes: MAX_NODES,
            max_total_scalar_bytes: MAX_TEXT_BYTES,
        },
    };
    match serde_saphyr::from_multiple_with_options::<Spanned<Raw>>(text, options) {
        Ok(documents) => Ok(documents.into_iter().map(|raw| node_of(raw, text)).collect()),
        Err(cause) => {
            let why = cause.without_snippet().render_with_formatter(&UserMessageFormatter);
            Err(Problem {
                line: cause.location().map_or(1, |at| at.line().max(1) as usize),
                message: format!(
                    "the YAML cannot be read: {}",
                    thenar_core::text::shorten(&why, 200)
                ),
            })
        }
    }
}

impl Node {
    pub fn problem(&self, message: impl Into<String>) -> Problem {
        Problem { line: self.line, message: message.into() }
    }

    pub fn as_text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Text(text) | Kind::Literal(text) => Some(text),
            Kind::Null | Kind::List(_) | Kind::Map(_) => None,
        }
    }

    /// An error calls it `name`.
    pub fn text(&self, name: &str) -> Parsed<String> {
        self.as_text().map(Into::into).ok_or_else(|| self.problem(format!("{name} must be text")))
    }

    pub fn list(&self, name: &str) -> Parsed<&[Node]> {
        match &self.kind {
            Kind::List(items) => Ok(items),
            Kind::Null => Ok(&[]),
            _ => Err(self.problem(format!("{name} must be a list"))),
        }
    }

    pub fn map(&self, name: &str) -> Parsed<&[(String, Node)]> {
        match &self.kind {
            Kind::Map(entries) => Ok(entries),
            Kind::Null => Ok(&[]),
            _ => Err(self.problem(format!("{name} must have keys and values"))),
        }
    }

    /// One text, or a list of them.
    pub fn texts(&self, name: &str) -> Parsed<Vec<String>> {
        match self.as_text() {
            Some(only) => Ok(vec![only.into()]),
            None => self.list(name)?.iter().map(|item| item.text(name)).collect(),
        }
    }

    /// The first few words of it, on one line.
    pub fn brief(&self) -> String {
        let joined = |parts: Vec<String>| thenar_core::text::shorten(&parts.join(", "), 160);
        let entry = |(key, value): &(String, Node)| match &value.kind {
            Kind::Map(_) => format!("{key}: {{{}}}", value.brief()),
            _ => format!("{key}: {}", value.brief()),
        };
        match &self.kind {
            Kind::Null => String::new(),
            Kind::Text(text) | Kind::Literal(text) => thenar_core::text::one_line(text),
            Kind::List(_) => "…".into(),
            Kind::Map(entries) => joined(entries.iter().take(6).map(entry).collect()),
        }
    }
}
