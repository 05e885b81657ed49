//! The demo: two skills that work on a new virtual phone, and one that is refused.

use serde_json::json;
use thenar_core::{Result, code};
use thenar_engine::{Approvals, Loaded, Request};
use thenar_virtual_phone::Phone;

use crate::machine::Machine;

const TRESPASSER: &[u8] = include_bytes!("../../../skills/dist/demo.wasm");
const DEVICE: &str = "demo";

pub struct Scene {
    /// What follows `thenar run`.
    pub command: &'static str,
    pub meaning: &'static str,
    pub request: Request,
    /// The code that it should end with.
    pub refusal: Option<&'static str>,
}

/// Makes the phone. The scenes are to be run in order.
pub fn demo(machine: &Machine, caller: &str) -> Result<[Scene; 3]> {
    machine.devices.attach(DEVICE, Phone::built_in());
    let request = |skill, input| Request {
        device: Some(DEVICE.into()),
        approvals: Approvals::Refuse,
        ..Request::new(skill, input, caller)
    };
    let open = machine.catalog.skill("app.open")?;
    let navigate = machine.catalog.skill("settings.navigate")?;
    let trespass = Loaded::new("the demo's package", TRESPASSER.into())?.skills.remove(0);
    Ok([
        Scene {
            command: "app.open app=Settings",
            meaning: "A Wasm component opens an app on a new virtual phone.",
            request: request(open, json!({"app": "Settings"})),
            refusal: None,
        },
        Scene {
            command: "settings.navigate path=\"Network & internet > Internet\"",
            meaning: "Policy judges each tap, and the host checks the arrival on a fresh screen.",
            request: request(navigate, json!({"path": "Network & internet > Internet"})),
            refusal: None,
        },
        Scene {
            command: "demo.trespass",
            meaning: "This skill's manifest names only Settings. It tries to pay in the shop.",
            request: request(trespass, json!({})),
            refusal: Some(code::OUT_OF_SCOPE),
        },
    ])
}
