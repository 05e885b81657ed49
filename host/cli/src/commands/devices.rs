use std::process::ExitCode;

use thenar_core::Result;
use thenar_core::text::one_line;

use thenar_device::DeviceDirectory;

use crate::Context;
use crate::out::{error_text, table};

pub async fn run(context: &Context) -> Result<ExitCode> {
    let machine = context.machine_to_stop()?;
    let (mut devices, problems) = machine.devices.list().await;
    devices.extend(machine.devices.emulators());
    context.out.show(&serde_json::json!({"devices": devices, "problems": problems}), || {
        let rows = devices.iter().map(|device| {
            let key = device.key.as_ref().map(|key| format!(", key {key}")).unwrap_or_default();
            [
                device.id.clone(),
                device.state.clone(),
                device.model.clone().unwrap_or_default() + &key,
            ]
        });
        let mut text = table(["DEVICE", "STATE", "MODEL"], rows, "");
        let device_problems = devices.iter().filter_map(|device| device.problem.as_ref());
        for problem in device_problems.chain(&problems) {
            text += &format!("\n\n{}", error_text(problem));
        }
        for device in devices.iter().filter(|device| device.taken_over) {
            let id = one_line(&device.id);
            text += &format!("\n\n{id} is taken over. To end that: thenar device release");
        }
        text
    })
}
