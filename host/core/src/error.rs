use std::collections::BTreeMap;
use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{code, text};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What became of the call that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// Nothing was sent to the phone.
    Rejected,
    Failed,
    /// Input may or may not have taken effect.
    Unknown,
}

/// What happened, to what, and what to do next.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Error {
    pub code: String,
    pub message: String,
    pub hint: Option<String>,
    pub outcome: Outcome,
    #[schema(value_type = Object)]
    pub details: BTreeMap<String, Value>,
}

impl Error {
    /// An error raised before anything was sent.
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self {
            code: code.into(),
            message: message.into(),
            hint: None,
            outcome: Outcome::Rejected,
            details: BTreeMap::new(),
        }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(code::INVALID_ARGUMENT, message)
    }

    /// A file in the data folder could not be read or written.
    pub fn storage(what: impl Display, cause: impl Display) -> Self {
        Self::new(code::STORAGE_FAILED, format!("{what}: {cause}"))
            .hint("Check that the data folder is writable and its disk is not full.")
    }

    /// `given` is not a `kind` that exists; the hint names the nearest that do.
    pub fn unknown<S: AsRef<str>>(
        code: &str,
        kind: &str,
        given: &str,
        known: impl IntoIterator<Item = S>,
    ) -> Self {
        Self::new(code, format!("there is no {kind} {}", text::quote(&text::shorten(given, 80))))
            .suggest(given, known)
    }

    /// Adds the choices nearest to `given`, as the hint and as `details.choices`.
    pub fn suggest<S: AsRef<str>>(self, given: &str, known: impl IntoIterator<Item = S>) -> Self {
        let known: Vec<S> = known.into_iter().collect();
        let near = text::nearest(given, &known);
        if !near.is_empty() {
            return self
                .hint(format!("Did you mean {}?", near.join(" or ")))
                .detail("choices", near);
        }
        let all: Vec<&str> = known.iter().map(AsRef::as_ref).take(40).collect();
        if all.is_empty() {
            self
        } else {
            self.hint(format!("Choose from: {}.", all.join(", "))).detail("choices", all)
        }
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    pub fn outcome(mut self, outcome: Outcome) -> Self {
        self.outcome = outcome;
        self
    }

    /// The same error where earlier input has reached the phone, so that it was not a refusal.
    pub fn after_input(self) -> Self {
        if self.outcome == Outcome::Rejected { self.outcome(Outcome::Failed) } else { self }
    }

    pub fn detail(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.details.insert(key.into(), value.into());
        self
    }

    pub fn is(&self, code: &str) -> bool {
        self.code == code
    }

    /// Rewrites every piece of text in the error.
    pub fn map_text(mut self, rewrite: impl Fn(&str) -> String) -> Self {
        self.message = rewrite(&self.message);
        self.hint = self.hint.as_deref().map(&rewrite);
        self.details.values_mut().for_each(|value| text::map_strings(value, &rewrite));
        self
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code, self.message)
    }
}

impl std::error::Error for Error {}
