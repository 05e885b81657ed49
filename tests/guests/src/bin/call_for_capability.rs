//! May not tap, and asks a skill that may.
#![no_main]

guests::guest!(|_| guests::call("ui.tap", guests::json!({"target": "Display"})));
