//! Sleeps for a day.
#![no_main]

guests::guest!(|_| {
    wasip2::clocks::monotonic_clock::subscribe_duration(86_400_000_000_000).block();
    Ok(0.into())
});
