//! Computes for ever.
#![no_main]

guests::guest!(|_| loop {
    std::hint::black_box(0);
});
