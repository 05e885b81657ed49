use thenar_core::text::{shorten, word};
use thenar_core::{Change, ElementInfo, Error, ScreenInfo};

use super::wit::types as wit;
use crate::guest::Guest;

const MAX_DETAILS: usize = 16 * 1024;

impl wit::Host for Guest {}

impl From<Error> for wit::Failure {
    fn from(error: Error) -> Self {
        let details = serde_json::to_string(&error.details).unwrap_or_default();
        Self {
            code: error.code,
            message: error.message,
            hint: error.hint.unwrap_or_default(),
            outcome: word(error.outcome),
            details,
            extra: Vec::new(),
        }
    }
}

impl From<wit::Failure> for Error {
    fn from(failure: wit::Failure) -> Self {
        let details = if failure.details.len() <= MAX_DETAILS {
            serde_json::from_str(&failure.details).ok()
        } else {
            None
        };
        let error = Self {
            hint: if failure.hint.is_empty() { None } else { Some(shorten(&failure.hint, 1_000)) },
            details: details.unwrap_or_default(),
            ..Self::new(&shorten(&failure.code, 64), shorten(&failure.message, 2_000))
        };
        match failure.extra.iter().find(|(key, _)| key == "stack") {
            Some((_, stack)) => error.detail(
                "stack",
                stack.lines().take(12).map(|frame| shorten(frame, 160)).collect::<Vec<_>>(),
            ),
            None => error,
        }
    }
}

impl From<ScreenInfo> for wit::Screen {
    fn from(ScreenInfo { in_scope, app, activity, title, hash, view }: ScreenInfo) -> Self {
        Self { in_scope, app, activity, title, hash, view, extra: Vec::new() }
    }
}

impl From<ElementInfo> for wit::Element {
    fn from(element: ElementInfo) -> Self {
        let ElementInfo { target, role, labels, text, id, states, partial, bounds } = element;
        let [left, top, right, bottom] = bounds;
        let extra = if partial { vec![("match".into(), "partial".into())] } else { Vec::new() };
        Self {
            target,
            role,
            labels,
            text,
            id,
            states,
            bounds: wit::Bounds { left, top, right, bottom, extra: Vec::new() },
            extra,
        }
    }
}

impl From<Change> for wit::Change {
    fn from(Change { changed, new_page, settled, diff, screen }: Change) -> Self {
        Self { changed, new_page, settled, diff, screen: screen.into(), extra: Vec::new() }
    }
}
