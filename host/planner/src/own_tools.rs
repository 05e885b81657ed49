//! The two tools of a model's that are no skills.

use serde::Deserialize;
use serde_json::json;

use crate::goal_run::FINISH;
use crate::prompt::Tool;

pub(crate) const NOTE: &str = "note";

pub(crate) const CONDITIONS: &str = "What the screen shows once the goal is reached, and did not \
    before. Each is a whole label, or terms such as: label=\"Dark theme\" checked=true, or \
    title=Battery, or app=com.android.settings";

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Finish {
    pub summary: Option<String>,
    pub conditions: Option<Vec<String>>,
    pub support: Option<Vec<String>>,
    pub gave_up: Option<bool>,
}

#[derive(Deserialize)]
pub(crate) struct Note {
    pub text: String,
}

pub(crate) fn all() -> [Tool; 2] {
    let list_of_strings =
        |about: &str| json!({"type": "array", "items": {"type": "string"}, "description": about});
    let finish = json!({"type": "object", "properties": {
        "conditions": list_of_strings(CONDITIONS),
        "summary": {
            "type": "string",
            "description": "What was done, the answer, or why it cannot be done",
        },
        "support": list_of_strings("For an answer: the phone's text that shows it, copied exactly"),
        "gave_up": {"type": "boolean"},
    }});
    let note =
        json!({"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]});
    [
        Tool::new(
            NOTE,
            "Keep a fact for later. Old screens are forgotten, and notes are not.",
            note,
        ),
        Tool::new(FINISH, "End the task. The host checks the screen.", finish),
    ]
}
