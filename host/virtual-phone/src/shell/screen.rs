//! `uiautomator dump` and `screencap`.

use super::{Output, Tty, pause};
use crate::Phone;
use crate::device::Device;
use crate::draw::Canvas;
use crate::view::Dumper;

pub(super) const DISPLAY: &str = "4619827259835644672";
pub(super) const FOLDED_DISPLAY: &str = "4619827259835644673";
pub(crate) const VENDOR_TRACE: &str = "java.io.FileNotFoundException: \
    /data/system/theme_config/theme_compatibility.xml: open failed: \
    ENOENT (No such file or directory)\n\
    \tat libcore.io.IoBridge.open(IoBridge.java:574)\n\
    \tat java.io.FileInputStream.<init>(FileInputStream.java:160)\n";
const DISPLAY_WARNING: &str = "[Warning] Multiple displays were found, but no display id was \
    specified! Defaulting to the first display found.\n";

pub(super) async fn dump(phone: &Phone, words: &[&str], tty: Tty) -> Output {
    let path = words
        .iter()
        .find(|word| !word.starts_with("--"))
        .copied()
        .unwrap_or("/sdcard/window_dump.xml");
    let never_goes_idle = |device: &Device| device.has_fault("animation") || device.world.ticks();
    // uiautomator waits for a second with no event, and gives up after ten.
    let delay = {
        let device = phone.device();
        let usual = device.latency.stock_dump;
        device.moving_for() + if never_goes_idle(&device) { usual * 11 / 2 } else { usual }
    };
    pause(delay).await;
    let mut device = phone.device();
    if device.automation_is_taken() {
        return Output::failed(137, "Killed");
    }
    // If rotation is locked, uiautomator locks it again as it disconnects, at the rotation that was
    // showing.
    if device.rotation_is_locked() && device.user_rotation() != u32::from(device.rotation()) {
        let showing = device.rotation().to_string();
        device.world.set_value("rotation", &showing);
    }
    if never_goes_idle(&device) {
        return Output::failed(0, "ERROR: could not get idle state.");
    }
    if device.take_fault("null-root") {
        return Output::failed(0, "ERROR: null root node returned by UiTestAutomationBridge.");
    }
    let mut output = Output::lines([format!("UI hierchary dumped to: {path}")]);
    if path != "/dev/tty" {
        let xml = device.dump(Dumper::Stock);
        device.files.insert(path.into(), xml);
    } else if tty == Tty::Connected && !device.has_fault("no-tty") {
        output.out.splice(0..0, device.dump(Dumper::Stock));
    }
    if device.has_fault("stack-trace") {
        output.err.extend(VENDOR_TRACE.bytes());
    }
    output
}

pub(super) async fn capture(phone: &Phone, words: &[&str]) -> Output {
    let delay = phone.device().latency.screenshot;
    pause(delay).await;
    let mut device = phone.device();
    // If no display is named, screencap captures the first, which may be off or unused.
    let captures_wrong_display = (device.has_fault("two-displays") && !words.contains(&DISPLAY))
        || (device.has_fault("other-display") && !words.contains(&FOLDED_DISPLAY));
    // The wrong display is black, so the screen is off for as long as it is being drawn.
    let must_switch_back_on = captures_wrong_display && !device.has_fault("screen-off");
    if must_switch_back_on {
        device.faults.insert("screen-off");
    }
    let png = Canvas::of(&device).png();
    device.after_screenshot();
    if must_switch_back_on {
        device.faults.remove("screen-off");
    }
    if let Some(path) = words.iter().find(|word| word.starts_with('/')) {
        device.files.insert((*path).into(), png);
        return Output::default();
    }
    let warning = if captures_wrong_display { DISPLAY_WARNING } else { "" };
    Output { out: png, err: warning.as_bytes().to_vec(), exit: 0 }
}
