//! Taps another app's window, by its text and then by the row beneath it.
#![no_main]

guests::guest!(|_| Ok(guests::tap("contains=Bank")
    .or_else(|_| guests::tap("Search settings"))?
    .to_json()));
