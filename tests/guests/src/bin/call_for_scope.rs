//! May not use the shop, and asks a skill that may.
#![no_main]

guests::guest!(|_| guests::call("app.open", guests::json!({"app": "com.example.shop"})));
