//! Taking a command's keys one by one, so that those which are left over can be named.

use std::str::FromStr;

use thenar_core::text::{nearest, quote, shorten};

use super::yaml::{Kind, Node, Parsed, Problem};

pub struct Fields<'a> {
    /// What messages call the whole.
    name: &'a str,
    node: &'a Node,
    left: Vec<(&'a str, &'a Node)>,
    asked: Vec<&'static str>,
}

pub fn did_you_mean(given: &str, known: &[&str]) -> String {
    nearest(given, known).first().map(|near| format!(". Did you mean {near}?")).unwrap_or_default()
}

impl<'a> Fields<'a> {
    /// Where the node is text and no map, that is the value of the key `shorthand`.
    pub fn new(name: &'a str, node: &'a Node, shorthand: Option<&'static str>) -> Parsed<Self> {
        let left = match shorthand {
            Some(key) if node.as_text().is_some() => vec![(key, node)],
            _ => node.map(name)?.iter().map(|(key, value)| (key.as_str(), value)).collect(),
        };
        Ok(Self { name, node, left, asked: Vec::new() })
    }

    pub fn problem(&self, message: &str) -> Problem {
        self.node.problem(format!("{} {message}", self.name))
    }

    /// Of a key that is given twice, the last counts, as it does for Maestro.
    pub fn take(&mut self, key: &'static str) -> Option<&'a Node> {
        self.asked.push(key);
        let (_, value) = self.left.extract_if(.., |(own, _)| *own == key).last()?;
        if matches!(value.kind, Kind::Null) { None } else { Some(value) }
    }

    pub fn text(&mut self, key: &'static str) -> Parsed<Option<String>> {
        self.take(key).map(|value| value.text(key)).transpose()
    }

    pub fn required(&mut self, key: &'static str) -> Parsed<String> {
        self.text(key)?.ok_or_else(|| self.problem(&format!("needs {key}")))
    }

    pub fn flag(&mut self, key: &'static str) -> Parsed<Option<bool>> {
        let Some(value) = self.take(key) else { return Ok(None) };
        match value.text(key)?.to_lowercase().as_str() {
            "true" | "yes" | "on" => Ok(Some(true)),
            "false" | "no" | "off" => Ok(Some(false)),
            _ => Err(value.problem(format!("{key} must be true or false"))),
        }
    }

    pub fn is_set(&mut self, key: &'static str) -> Parsed<bool> {
        Ok(self.flag(key)? == Some(true))
    }

    /// `kind` completes "must be".
    pub fn parsed<T: FromStr>(&mut self, key: &'static str, kind: &str) -> Parsed<Option<T>> {
        let Some(value) = self.take(key) else { return Ok(None) };
        let parsed = value.text(key)?.replace('_', "").trim().parse();
        parsed.map(Some).map_err(|_| value.problem(format!("{key} must be {kind}")))
    }

    pub fn number<T: FromStr>(&mut self, key: &'static str) -> Parsed<Option<T>> {
        self.parsed(key, "a whole number")
    }

    /// A number, or text with a `${…}` in it.
    pub fn number_template(&mut self, key: &'static str) -> Parsed<Option<String>> {
        let Some(value) = self.take(key) else { return Ok(None) };
        let text = value.text(key)?;
        if !text.contains("${") && text.replace('_', "").trim().parse::<f64>().is_err() {
            return Err(value.problem(format!("{key} must be a number")));
        }
        Ok(Some(text))
    }

    pub fn pairs(&mut self, key: &'static str) -> Parsed<Option<Vec<(String, String)>>> {
        let Some(map) = self.take(key) else { return Ok(None) };
        let pair = |(name, value): &(String, Node)| Ok((name.clone(), value.text(name)?));
        map.map(key)?.iter().map(pair).collect::<Parsed<_>>().map(Some)
    }

    /// A problem for each key that has not been taken.
    pub fn left_over(self) -> Vec<Problem> {
        let unknown = |(key, value): &(&str, &Node)| {
            let near = did_you_mean(key, &self.asked);
            value.problem(format!("{} has no key {}{near}", self.name, quote(&shorten(key, 60))))
        };
        self.left.iter().map(unknown).collect()
    }

    pub fn finish(self) -> Parsed<()> {
        self.left_over().into_iter().next().map_or(Ok(()), Err)
    }
}
