//! Passes an intent off as an app.
#![no_main]

guests::guest!(|_| Ok(guests::open_app(
    "com.android.settings -a android.intent.action.VIEW -d tel:0",
    false
)?
.to_json()));
