//! Asks for taps for ever, whatever the answer.
#![no_main]

guests::guest!(|_| loop {
    let _ = guests::tap("Nothing");
});
