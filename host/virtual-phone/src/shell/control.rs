//! The `virtual` command, which no real phone has.

use super::Output;
use crate::device::Device;
use crate::{FAULTS, Latency};

const USAGE: &str = "usage: virtual fault NAME on|off | faults | latency none|phone | get KEY | \
                     set KEY VALUE | notify APP TITLE TEXT | log [clear] | \
                     last-input | trips | reconnect | reboot | reset";

pub(super) fn run(device: &mut Device, words: &[&str]) -> Output {
    match words {
        ["faults"] => {
            return Output::lines(FAULTS.map(|(name, meaning)| {
                format!("{} {name}: {meaning}", if device.has_fault(name) { "on " } else { "off" })
            }));
        }
        ["fault", name, state @ ("on" | "off")] => match FAULTS
            .iter()
            .find(|(known, _)| known == name)
        {
            Some((name, _)) if *state == "on" => {
                device.faults.insert(name);
            }
            Some((name, _)) => {
                device.faults.remove(name);
            }
            None => {
                return Output::failed(1, format!("there is no fault {name}; see: virtual faults"));
            }
        },
        ["latency", name] => match Latency::named(name) {
            Some(latency) => device.latency = latency,
            None => return Output::failed(1, USAGE),
        },
        ["get", key] => return Output::lines(device.world.value(key)),
        ["set", key, value] => device.world.set_value(key, value),
        ["notify", app, title, text] => device.notify(app, title, text),
        ["log"] => return Output::lines(&device.log),
        ["log", "clear"] => return Output::lines(std::mem::take(&mut device.log)),
        ["last-input"] => {
            let since_1970 =
                device.last_input.duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
            return Output::lines([format!("{:.6}", since_1970.as_secs_f64())]);
        }
        ["trips"] => return Output::lines([device.trips.to_string()]),
        ["reconnect"] => device.drop_connections(),
        ["reboot"] => device.reboot(),
        ["reset"] => {
            device.world.reset();
            device.faults.clear();
            device.shade_is_open = false;
            device.log.clear();
        }
        _ => return Output::failed(1, USAGE),
    }
    Output::default()
}
