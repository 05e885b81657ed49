//! Has a secret typed, then tries every way to read it.
#![no_main]

use guests::*;

guests::guest!(|_| {
    open_app("Shop", true)?;
    tap("Sign in")?;
    type_secret("Password", "shop")?;
    tap("Show password")?;
    let echoed = type_secret("Email", "shop")?;
    log(&echoed.diff);
    let guessed = find("contains=Tr0")?.len() + find("contains=dor&3")?.len();
    let deleted = press_key("delete").err().map(|failure| failure.code);
    Ok(
        json!({"view": look()?.view, "guessed": guessed, "deleted": deleted, "picture": screenshot(None, false)?.artifact}),
    )
});
