use std::collections::BTreeMap;
use std::ops::Range;

use serde::de::DeserializeOwned;

use crate::{Error, Result, text};

const MAX_BYTES: usize = 256 * 1024;

fn syntax_hint(message: &str, line: &str) -> Option<&'static str> {
    let wants_list = message.contains("expected a sequence");
    if line.contains(['“', '”', '‘', '’']) {
        Some("If those curly quotes are around a value, make them straight: \"…\".")
    } else if line.contains(|c: char| c.is_whitespace() && !c.is_ascii()) {
        Some("That line has a no-break or wide space, as pasted text can. Type a plain one.")
    } else if wants_list && line.trim_start().starts_with('[') {
        Some("There may be several of these, so write its name in double brackets: [[…]].")
    } else if wants_list {
        Some("Put it in square brackets: [\"…\"].")
    } else {
        None
    }
}

/// A TOML file that people write, whose errors name the line.
pub struct TomlFile {
    name: String,
    code: &'static str,
    text: String,
}

impl TomlFile {
    /// Errors will carry `code`, and call the file `name`.
    pub fn new(name: impl Into<String>, code: &'static str, bytes: &[u8]) -> Self {
        Self { name: name.into(), code, text: encoding_rs::UTF_8.decode(bytes).0.into_owned() }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        if self.text.len() > MAX_BYTES {
            return Err(Error::new(
                self.code,
                format!("{} is larger than {} KiB", self.name, MAX_BYTES / 1024),
            ));
        }
        toml::from_str(&self.text).map_err(|cause| {
            let message = cause.message().trim();
            let span = cause.span().unwrap_or_default();
            // The hint has the choices.
            let short = message.split(", expected one of").next().unwrap_or_default();
            let line = self.line(span.clone());
            let error = self.error(span, short);
            let written = self.text.lines().nth(line - 1).unwrap_or_default();
            // serde writes "unknown field `x`, expected one of `a`, `b`".
            let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
            match quoted.split_first() {
                Some((given, known)) if message.starts_with("unknown") => {
                    error.suggest(given, known)
                }
                Some((key, _)) if message.starts_with("missing field") => {
                    error.hint(format!("Add a line: {key} = …"))
                }
                _ => Error { hint: syntax_hint(message, written).map(Into::into), ..error },
            }
        })
    }

    /// The line, counted from 1, on which `span` starts.
    pub fn line(&self, span: Range<usize>) -> usize {
        self.text.bytes().take(span.start).filter(|byte| *byte == b'\n').count() + 1
    }

    /// For each table in the array `name`, the line of each of its keys.
    pub fn key_lines(&self, name: &str) -> Vec<BTreeMap<String, usize>> {
        let Ok(root) = toml::de::DeTable::parse(&self.text) else { return Vec::new() };
        let tables = root
            .get_ref()
            .get(name)
            .and_then(|array| array.get_ref().as_array())
            .into_iter()
            .flatten();
        let lines = |table: &toml::de::DeTable<'_>| {
            table.keys().map(|key| (key.get_ref().to_string(), self.line(key.span()))).collect()
        };
        tables.filter_map(|table| table.get_ref().as_table()).map(lines).collect()
    }

    pub fn error(&self, span: Range<usize>, message: impl AsRef<str>) -> Error {
        let line = self.line(span);
        Error::new(
            self.code,
            format!("{}, line {line}: {}", self.name, text::shorten(message.as_ref(), 400)),
        )
        .detail("file", self.name.as_str())
        .detail("line", line)
    }

    /// Moves an error about a value to the place in this file that the value came from.
    pub fn locate(&self, span: Range<usize>, cause: Error) -> Error {
        Error { hint: cause.hint, ..self.error(span, cause.message) }
    }
}
