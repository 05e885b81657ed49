//! Logs for ever.
#![no_main]

guests::guest!(|_| loop {
    guests::log("");
});
