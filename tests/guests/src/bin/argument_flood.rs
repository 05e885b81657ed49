//! Passes the host 32 MiB in one call.
#![no_main]

guests::guest!(|_| Ok(guests::tap(&"x".repeat(32 << 20))?.to_json()));
