//! Calls itself without end.
#![no_main]

guests::guest!(|input| guests::call("local.test", input));
