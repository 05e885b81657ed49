//! The steps of a learned flow for gestures, and for changes of the phone's state.

use thenar_core::{DeviceOp, Error, Gesture, Result};
use thenar_screen::Purpose;

use super::flow::{is_unfit_for_target, target_of};
use super::route::RouteStep;

fn table<const N: usize>(fields: [(&str, Option<toml::Value>); N]) -> toml::Table {
    fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
}

fn given(value: impl Into<toml::Value>) -> Option<toml::Value> {
    Some(value.into())
}

pub(super) fn gesture_step(route_step: &RouteStep, gesture: &Gesture) -> Result<toml::Table> {
    let target = |purpose| target_of(route_step, purpose).map(given);
    Ok(match gesture {
        Gesture::SetSlider { percent, .. } => {
            table([("set", target(Purpose::Slide)?), ("percent", given(*percent))])
        }
        Gesture::MultiTap { count, .. } => {
            table([("tap", target(Purpose::Press)?), ("count", given(*count))])
        }
        Gesture::Drag { .. } => {
            let to =
                route_step.from.as_ref().zip(route_step.destination).and_then(|(screen, index)| {
                    screen.best_target(index, Purpose::Press, is_unfit_for_target)
                });
            let to =
                to.ok_or_else(|| Error::invalid("no target names the place where a drag ended"))?;
            table([("drag", target(Purpose::Press)?), ("to", given(to))])
        }
        Gesture::Pinch { target: None, scale } => table([("pinch", given(*scale))]),
        Gesture::Pinch { scale, .. } => {
            table([("pinch", given(*scale)), ("within", target(Purpose::Scroll)?)])
        }
        Gesture::Stroke { from, to, ms } => {
            table([("stroke", given([*from, *to].concat())), ("duration_ms", given(*ms))])
        }
    })
}

/// `None` for an operation that no step makes.
pub(super) fn state_step(change: &DeviceOp) -> Option<toml::Table> {
    let flag = |is_set: bool| if is_set { given(true) } else { None };
    Some(match change.clone() {
        DeviceOp::Wake => table([("wake", given(true))]),
        DeviceOp::SetClipboard { text } => table([("set_clipboard", given(text))]),
        DeviceOp::SetState { name, value, app, restore } => table([
            ("set_state", given(name.as_str())),
            ("to", given(value)),
            ("app", app.map(Into::into)),
            ("restore", flag(restore)),
        ]),
        DeviceOp::AddMedia { file, restore } => {
            table([("add_media", given(file)), ("restore", flag(restore))])
        }
        _ => return None,
    })
}
