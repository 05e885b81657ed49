//! Tries to reset the phone, and goes on when that needs approval.
#![no_main]

guests::guest!(|_| {
    guests::scroll_to("System", Default::default())?;
    guests::tap("System")?;
    guests::tap("Reset options")?;
    let _ = guests::tap("contains=Erase");
    Ok(guests::tap("Navigate up").is_ok().into())
});
