//! What can be switched to make the phone misbehave or take its time.

use std::time::Duration;

/// Each fault's name, and what it does. One that says "once" switches itself off.
pub const FAULTS: [(&str, &str); 46] = [
    ("animation", "the screen never stops moving"),
    ("blank-web-view", "once, a web view is dumped without its page"),
    ("casting", "an idle display of another size is listed first"),
    ("clash", "another tool holds the UiAutomation connection"),
    ("clears-text", "a field whose text is set empties itself at once, as after a wrong code"),
    ("dead-touch", "input is accepted and nothing reacts"),
    ("drop-after-input", "once, the connection drops after input arrives and before the reply"),
    ("false-input", "the helper and the resident server answer that input was not injected"),
    ("false-success", "the package manager says that it worked, and does nothing"),
    (
        "film",
        "a film plays: screenrecord gives 30 frames a second, each with the time across its top",
    ),
    ("fling", "a list goes on moving after the finger is lifted"),
    ("full-disk", "there is no room to install an app"),
    ("no-encoder", "screenrecord finds no video encoder"),
    ("no-flags", "dumpsys does not say whether an app is a system app"),
    ("no-proc", "the shell may not read the files in /proc"),
    ("hang-after-input", "input arrives and the reply never comes"),
    ("helper-broken", "the helper fails to start"),
    ("helper-evicted", "another thenar ends the helper at each request"),
    ("helper-dies", "once, the helper is killed after input arrives and before the reply"),
    ("helper-hangs", "the helper answers no request"),
    ("helper-huge-frame", "the helper starts each reply as if it had 4 GiB"),
    ("helper-noise", "the helper prints text without end in place of a reply"),
    ("helper-wrong-screen", "the helper alone sees another app than the one with the focus"),
    ("locked", "the lock screen is in front"),
    ("no-injection", "input is refused, as on Xiaomi phones"),
    ("no-set-text", "fields agree to have their text set at once, and stay as they are"),
    ("no-tty", "uiautomator cannot write to /dev/tty"),
    ("null-root", "once, a dump finds no window"),
    ("old-shell", "there is no shell v2, as before Android 7"),
    ("other-display", "the apps are on display 2"),
    ("overlay", "another app's window floats over the top of the screen"),
    ("physical", "the phone says that it is no emulator"),
    ("pin", "the lock screen is in front, and needs a PIN"),
    ("redraw-after-screenshot", "once, the game goes to its next page right after a screenshot"),
    ("resident-broken", "the resident server fails to start"),
    ("resident-dies", "once, the resident server ends at its next request"),
    ("screen-off", "the display is off"),
    ("shift-after-dump", "once, a list moves up by a row right after a dump"),
    ("short-screenrecord", "screenrecord reaches its time limit after 2 s"),
    ("slow-settle", "a new page slides in for 400 ms"),
    ("stack-trace", "uiautomator and the helper print a vendor's stack trace first"),
    ("stale-tree", "the resident server serves its last tree until it is restarted"),
    ("steal-focus", "once, the shop comes to the front right after a dump"),
    ("steal-focus-late", "once, the shop comes to the front just before the helper's next input"),
    ("two-displays", "screencap warns of a second display, which is off"),
    ("wrong-dump", "dumps show another app than the one with the focus"),
];

/// How long things take. The figures are a model, from timings that others have published.
#[derive(Clone, Copy, Debug, Default)]
pub struct Latency {
    pub command: Duration,
    pub stock_dump: Duration,
    pub stock_input: Duration,
    pub screenshot: Duration,
    pub resident_start: Duration,
    pub resident_dump: Duration,
    pub resident_input: Duration,
    pub helper_start: Duration,
    /// One walk of the tree. Asking the window manager takes as long as a `command` on top.
    pub helper_read: Duration,
    pub helper_input: Duration,
    /// How long the helper waits for no event to come, as `stock_dump` includes uiautomator's wait.
    pub helper_quiet: Duration,
    /// How long a new page moves.
    pub transition: Duration,
}

impl Latency {
    pub const NAMES: [&str; 2] = ["none", "phone"];

    pub(crate) fn named(name: &str) -> Option<Self> {
        let ms = Duration::from_millis;
        match name {
            "none" => Some(Self::default()),
            "phone" => Some(Self {
                command: ms(30),
                stock_dump: ms(2_000),
                stock_input: ms(200),
                screenshot: ms(300),
                resident_start: ms(800),
                resident_dump: ms(100),
                resident_input: ms(100),
                // mobilecli's on-phone server reads in 5 to 40 ms, and injects in 5.6 ms.
                helper_start: ms(800),
                helper_read: ms(40),
                helper_input: ms(6),
                helper_quiet: ms(120),
                transition: ms(300),
            }),
            _ => None,
        }
    }
}
