//! Taps a ref that it was never given.
#![no_main]

guests::guest!(|input| Ok(guests::tap(input["ref"].as_str().unwrap_or_default())?.to_json()));
