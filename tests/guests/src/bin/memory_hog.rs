//! Takes memory until none is given.
#![no_main]

guests::guest!(|_| loop {
    std::hint::black_box(vec![1u8; 1 << 24]).leak();
});
