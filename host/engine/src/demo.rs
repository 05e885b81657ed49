//! The demo: two skills that work on a new virtual phone, and one that is refused.

use serde_json::json;
use thenar_core::{Result, code};
use thenar_virtual_phone::Phone;

use crate::{Approvals, Engine, Loaded, Request};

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

impl Engine {
    /// Makes the phone. The scenes are to be run in order.
    pub fn demo(&self, caller: &str) -> Result<[Scene; 3]> {
        self.attach(DEVICE, Phone::built_in());
        let request = |skill, input| Request {
            device: Some(DEVICE.into()),
            approvals: Approvals::Refuse,
            ..Request::new(skill, input, caller)
        };
        Ok([
            Scene {
                command: "app.open app=Settings",
                meaning: "A Wasm component opens an app on a new virtual phone.",
                request: request(self.skill("app.open")?, json!({"app": "Settings"})),
                refusal: None,
            },
            Scene {
                command: "settings.navigate path=\"Network & internet > Internet\"",
                meaning: "Policy judges each tap, and the host checks the arrival on a fresh screen.",
                request: request(self.skill("settings.navigate")?, json!({"path": "Network & internet > Internet"})),
                refusal: None,
            },
            Scene {
                command: "demo.trespass",
                meaning: "This skill's manifest names only Settings. It tries to pay in the shop.",
                request: request(Loaded::new("the demo's package", TRESPASSER.into())?.skills.remove(0), json!({})),
                refusal: Some(code::OUT_OF_SCOPE),
            },
        ])
    }
}
