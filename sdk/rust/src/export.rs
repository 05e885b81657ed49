//! Connects the component's one export to functions.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Failure, Result};

/// Names the function behind each skill of the package: `skills! { "local.battery" => battery }`.
///
/// A function takes anything that deserializes from the input, and gives a `Result` of anything
/// that serializes.
#[macro_export]
macro_rules! skills {
    ($($name:literal => $function:expr),+ $(,)?) => {
        struct Skills;

        impl $crate::bindings::Guest for Skills {
            fn run(name: String, input: String) -> $crate::Result<String> {
                match name.as_str() {
                    $($name => $crate::run($function, &input),)+
                    _ => Err($crate::Failure::new("SKILL_FAILED", format!("{name} is in skill.toml but not in skills!"))),
                }
            }
        }

        $crate::bindings::export!(Skills with_types_in $crate::bindings);
    };
}

pub fn run<I: DeserializeOwned, O: Serialize>(
    function: impl FnOnce(I) -> Result<O>,
    input: &str,
) -> Result<String> {
    std::panic::set_hook(Box::new(|panic| crate::host::log::write("error", &panic.to_string())));
    let input = serde_json::from_str(input)
        .map_err(|cause| Failure::new("INVALID_ARGUMENT", cause.to_string()))?;
    serde_json::to_string(&function(input)?)
        .map_err(|cause| Failure::new("SKILL_FAILED", cause.to_string()))
}
