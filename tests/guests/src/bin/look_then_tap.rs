//! Looks, waits for another app to come to the front, and taps what it saw.
#![no_main]

guests::guest!(|_| {
    let row = guests::find("Battery")?.remove(0);
    wasip2::clocks::monotonic_clock::subscribe_duration(700_000_000).block();
    Ok(guests::tap(&row.target)?.to_json())
});
