use std::process::ExitCode;

use thenar_core::Result;
use thenar_core::text::one_line;

use thenar_device::DeviceInfo;
use thenar_machine::DeviceList;

use crate::Context;
use crate::out::{error_text, table};

fn row(device: &DeviceInfo) -> [String; 3] {
    let key = device.key.as_ref().map(|key| format!(", key {key}")).unwrap_or_default();
    [device.id.clone(), device.state.clone(), device.model.clone().unwrap_or_default() + &key]
}

fn lab_row(device: &DeviceInfo) -> [String; 3] {
    let state = match device.busy {
        _ if device.problem.is_some() => &device.state,
        _ if device.taken_over => "taken over",
        Some(true) => "busy",
        Some(false) | None => "free",
    };
    let labels: Vec<_> =
        device.labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
    [device.id.clone(), state.into(), labels.join(",")]
}

pub async fn run(context: &Context) -> Result<ExitCode> {
    let site = context.site(&context.machine_to_stop()?).await?;
    let list = site.list_devices().await?;
    let DeviceList { devices, problems } = &list;
    context.out.show(&list, || {
        let mut text = if site.kind().is_lab() {
            let none = "The lab has no phone. On a machine that has one, run: thenar lab node";
            table(["DEVICE", "STATE", "LABELS"], devices.iter().map(lab_row), none)
        } else {
            table(["DEVICE", "STATE", "MODEL"], devices.iter().map(row), "")
        };
        let device_problems = devices.iter().filter_map(|device| device.problem.as_ref());
        for problem in device_problems.chain(problems) {
            text += &format!("\n\n{}", error_text(problem));
        }
        for device in devices.iter().filter(|device| device.taken_over) {
            let id = one_line(&device.id);
            text += &format!("\n\n{id} is taken over. To end that: thenar device release");
        }
        text
    })
}
