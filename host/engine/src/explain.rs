//! What a policy would say to an action that is only described.

use serde::Deserialize;
use thenar_core::{Capability, Decision, Effect, Error, Result};
use thenar_device::DeviceDirectory;
use thenar_policy::{Control, Guard, Kind, Policy, Request};

use crate::catalog::entry::Entry;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DescribedAction {
    /// Without one, it is the skill's only way to act.
    pub capability: Option<Capability>,
    pub app: String,
    pub device: Option<String>,
    pub labels: Vec<String>,
    /// The text of the dialog that the target is in, or its page's title.
    pub context: String,
    pub is_switch: bool,
    pub is_password: bool,
    pub is_locked: bool,
}

fn guard_of(skill: &str, capability: Capability) -> Option<Guard> {
    match skill {
        "app.install" => Some(Guard::Install),
        "app.stop" => Some(Guard::Stop),
        "app.clear_data" => Some(Guard::ClearData),
        "app.uninstall" => Some(Guard::Uninstall),
        "app.permission" => Some(Guard::Permission),
        "device.notifications" => Some(Guard::Notifications),
        _ if capability == Capability::Setup || capability.presses() => None,
        _ => Guard::ALL.into_iter().find(|guard| guard.means().first() == Some(&capability)),
    }
}

/// None for a phone that is not attached, which the question may still name.
async fn restricted_aliases(
    devices: &dyn DeviceDirectory,
    policy: &Policy,
    name: Option<&str>,
) -> Result<Vec<String>> {
    if name.is_some()
        && policy.restricts_devices()
        && let Ok(device) = devices.find(name).await
    {
        return devices.aliases(&device, &|alias| policy.restricts_device(alias)).await;
    }
    Ok(Vec::new())
}

fn refused_by_manifest(reason: String) -> Decision {
    Decision { effect: Effect::Deny, rule: "manifest".into(), reason, guards: Vec::new() }
}

impl DescribedAction {
    /// Nothing is sent to a phone.
    pub async fn judge(
        self,
        entry: &Entry,
        policy: &Policy,
        devices: &dyn DeviceDirectory,
    ) -> Result<Decision> {
        let skill = &entry.skill;
        let likeliest = skill
            .capabilities
            .iter()
            .find(|capability| capability.acts())
            .or(skill.capabilities.first());
        let capability = self
            .capability
            .or(likeliest.copied())
            .ok_or_else(|| Error::invalid("give --capability"))?;
        if !skill.has(capability) {
            return Ok(refused_by_manifest(format!(
                "{} does not have the capability \"{capability}\"",
                skill.name
            )));
        }
        let covered = skill.scope()?.contains(&self.app);
        if !covered && !thenar_policy::is_system_dialog(&self.app) {
            return Ok(refused_by_manifest(format!(
                "{} is outside the apps of {}",
                self.app, skill.name
            )));
        }
        let control = Control {
            labels: self.labels,
            password: self.is_password,
            kind: if self.is_switch { Kind::Toggle } else { Kind::Other },
            question: vec![self.context.clone()],
            ..Control::default()
        };
        let mut field = None;
        let mut pressed = Vec::new();
        if capability == Capability::Text {
            field = Some(control);
        } else if capability.presses() {
            pressed.push(control);
        }
        let request = Request {
            device_aliases: restricted_aliases(devices, policy, self.device.as_deref()).await?,
            device: self.device.unwrap_or_default(),
            title: self.context,
            field,
            pressed,
            also: match capability {
                Capability::Gesture => vec![Capability::Tap, Capability::Swipe],
                _ => Vec::new(),
            },
            locked: self.is_locked,
            borrowed_dialog: !covered,
            guard: guard_of(&skill.name, capability),
            ..Request::new("", capability, &self.app)
        };
        Ok(entry.judge(policy, &request))
    }
}
