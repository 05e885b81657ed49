//! Undoes what the host has verified.
#![no_main]

guests::guest!(|_| {
    guests::tap("Battery")?;
    guests::finish_verify(&["title=Battery"])?;
    Ok(guests::tap("Navigate up")?.to_json())
});
