//! Returns a megabyte.
#![no_main]

guests::guest!(|_| Ok("x".repeat(1 << 20).into()));
