//! What the components in `bin/` share.

pub use thenar_sdk::*;

/// Makes a component whose every skill runs this body.
#[macro_export]
macro_rules! guest {
    (|$input:pat_param| $body:expr) => {
        thenar_sdk::skills! { "local.test" => run, "local.all" => run }

        fn run($input: thenar_sdk::Value) -> thenar_sdk::Result<thenar_sdk::Value> {
            $body
        }
    };
}
