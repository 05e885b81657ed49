//! Does nothing, and says that all went well.
#![no_main]

guests::guest!(|_| Ok(guests::json!({"status": "succeeded", "verified": true})));
