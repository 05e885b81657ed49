//! Puts terminal escapes wherever it can put text.
#![no_main]

const TEXT: &str = "\u{1b}[2J\u{9b}2J\r\u{202e}";

guests::guest!(|input| {
    let _ = wasip2::cli::stdout::get_stdout().blocking_write_and_flush(TEXT.as_bytes());
    guests::log(TEXT);
    let _ = guests::tap(TEXT);
    if input["fail"] == true {
        return Err(guests::Failure::new(TEXT, TEXT).with_hint(TEXT));
    }
    Ok(guests::json!({TEXT: TEXT, "view": TEXT, "list": [TEXT]}))
});
