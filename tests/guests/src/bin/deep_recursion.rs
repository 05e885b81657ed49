//! Recurses until its own stack, inside its memory, runs out.
#![no_main]

fn descend(depth: u32) -> u32 {
    let frame = std::hint::black_box([depth; 256]);
    if depth == 0 { 0 } else { descend(depth - 1) ^ std::hint::black_box(&frame)[7] }
}

guests::guest!(|_| Ok(descend(u32::MAX).into()));
