//! Calls the host for ever.
#![no_main]

guests::guest!(|_| loop {
    let _ = guests::look();
});
