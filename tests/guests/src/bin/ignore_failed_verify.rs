//! Returns well after its check has failed.
#![no_main]

guests::guest!(|_| Ok(guests::finish_verify(&["title=Battery"]).is_err().into()));
