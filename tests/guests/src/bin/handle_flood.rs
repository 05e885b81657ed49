//! Opens handles for ever.
#![no_main]

guests::guest!(|_| loop {
    std::mem::forget(wasip2::cli::stdout::get_stdout());
});
