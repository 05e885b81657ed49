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
        let rows = devices
            .iter()
            .map(|device| [device.id.clone(), device.state.clone(), device.model.clone().unwrap_or_default()]);
        let fixes = devices
            .iter()
            .filter_map(|device| device.problem.as_ref())
            .chain(&problems)
            .map(|problem| format!("\n\n{}", error_text(problem)));
        let taken = devices
            .iter()
            .filter(|device| device.taken_over)
            .map(|one| format!("\n\n{} is taken over. To end that: thenar device release", one_line(&one.id)));
        table(["DEVICE", "STATE", "MODEL"], rows, "") + &fixes.chain(taken).collect::<String>()
    })
}
