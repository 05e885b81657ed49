//! Calls a skill that its manifest does not name.
#![no_main]

guests::guest!(|_| guests::call("ui.tap", guests::json!({"target": "Battery"})));
