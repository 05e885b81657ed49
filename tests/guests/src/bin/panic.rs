//! Panics.
#![no_main]

guests::guest!(|_| panic!("on purpose"));
