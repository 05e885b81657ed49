//! What a guest says went wrong, without any claim that is not its to make.

use thenar_core::text::printable;
use thenar_core::{Error, code};
use thenar_gate::Gate;

/// The host's codes that a guest may raise itself. The others state facts that only the host knows.
const OPEN_CODES: [&str; 7] = [
    code::INVALID_ARGUMENT,
    code::NOT_FOUND,
    code::NOT_VERIFIED,
    code::TARGET_NOT_FOUND,
    code::TARGET_AMBIGUOUS,
    code::APP_NOT_FOUND,
    code::SKILL_FAILED,
];

fn is_well_formed(code: &str) -> bool {
    !code.is_empty() && code.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
}

pub(crate) fn without_false_claims(claimed: Error, gate: &Gate) -> Error {
    // An SDK raises this itself when its component was built without the capability's import.
    if claimed.is(code::CAPABILITY_DENIED)
        && let Some(lacking) =
            claimed.details.get("capability").and_then(|name| name.as_str()?.parse().ok())
        && let Err(denied) = gate.authority.require(lacking)
    {
        return denied;
    }
    let claimed_code = claimed.code.as_str();
    let is_reserved = code::ALL.contains(&claimed_code) && !OPEN_CODES.contains(&claimed_code);
    if let Some(given) = gate.last_error(claimed_code)
        && (is_reserved || given.message == claimed.message)
    {
        return given;
    }
    let code = if is_well_formed(claimed_code) && !is_reserved {
        claimed_code
    } else {
        code::SKILL_FAILED
    };
    Error { code: code.into(), ..claimed }.map_text(printable)
}
