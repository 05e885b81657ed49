use serde::Serialize;
use thenar_core::Error;
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Ok,
    Warning,
    Problem,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Finding {
    pub name: String,
    pub health: Health,
    pub detail: String,
    pub fix: Option<String>,
}

impl Finding {
    pub(crate) fn ok(name: &str, detail: impl Into<String>) -> Self {
        Self { name: name.into(), health: Health::Ok, detail: detail.into(), fix: None }
    }

    pub(crate) fn warning(name: &str, detail: impl Into<String>, fix: &str) -> Self {
        Self { health: Health::Warning, fix: Some(fix.into()), ..Self::ok(name, detail) }
    }

    pub(crate) fn problem(name: &str, detail: impl Into<String>, fix: &str) -> Self {
        Self { health: Health::Problem, ..Self::warning(name, detail, fix) }
    }

    pub(crate) fn of_error(name: &str, health: Health, error: Error) -> Self {
        Self { name: name.into(), health, detail: error.message, fix: error.hint }
    }

    /// `checked` holds the detail, or an error that is as bad as `if_failed`.
    pub(crate) fn of(name: &str, if_failed: Health, checked: Result<String, Error>) -> Self {
        match checked {
            Ok(detail) => Self::ok(name, detail),
            Err(error) => Self::of_error(name, if_failed, error),
        }
    }
}
