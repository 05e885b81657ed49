//! Has the host check what was true all along.
#![no_main]

guests::guest!(|_| Ok(guests::finish_verify(&[
    "Battery",
    "app=com.android.settings",
    "label=Nothing absent=true"
])?
.into()));
