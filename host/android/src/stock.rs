//! The commands that every Android has: `uiautomator`, `input`, `screencap` and `dumpsys`.

use async_trait::async_trait;
use thenar_core::text::shorten;
use thenar_core::{Error, Outcome, Result, code};
use thenar_device::{Abilities, Feature, Input};
use thenar_screen::{Hierarchy, Point, Windows};

use crate::driver::{DRAG_MS, Driver, KEY_MOVE_END, LONG_PRESS_MS, key_code};
use crate::shell::{Output, QUICK, SLOW, Shell};
use crate::text::{is_typable, replace_text};
use crate::{features, output};

const PNG_SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";

pub(crate) const ABILITIES: Abilities = Abilities {
    name: "stock",
    reads_all_windows: false,
    reads_moving_screens: false,
    types_any_text: false,
    checks_target: false,
    keeps_accessibility_services: false,
};

pub(crate) struct Stock(pub Shell);

#[async_trait]
impl Driver for Stock {
    fn abilities(&self) -> Abilities {
        ABILITIES
    }

    async fn dump(&self) -> Result<Option<Hierarchy>> {
        dump(&self.0).await
    }

    fn can_send(&self, input: &Input, _: u32) -> bool {
        !matches!(input, Input::Text(typing) if !is_typable(&typing.text))
    }

    async fn send(&self, input: &Input, display: u32) -> Result<()> {
        let stroke =
            |from: &Point, to: &Point, ms: u32| vec![from.x, from.y, to.x, to.y, ms as i32];
        let (verb, numbers) = match input {
            Input::Tap(point) | Input::MultiTap { point, .. } => ("tap", vec![point.x, point.y]),
            Input::Drag { from, to } => ("draganddrop", stroke(from, to, DRAG_MS)),
            Input::Pinch(_) => return Err(Feature::Pinch.unsupported(features::HELPER)),
            Input::SetSlider { .. } => {
                return Err(Feature::SliderValues.unsupported(features::HELPER));
            }
            Input::MoveToEnd => ("keyevent", vec![KEY_MOVE_END as i32]),
            Input::LongPress(point) => ("swipe", stroke(point, point, LONG_PRESS_MS)),
            Input::Swipe { from, to, ms } => ("swipe", stroke(from, to, *ms)),
            Input::Key(key) => ("keyevent", vec![key_code(*key) as i32]),
            Input::Text(typing) => return replace_text(&self.0, typing).await,
        };
        let mut words = vec!["input".to_owned()];
        if display != 0 {
            words.extend(["-d".into(), display.to_string()]);
        }
        words.push(verb.into());
        words.extend(numbers.iter().map(i32::to_string));
        if let Input::MultiTap { count, .. } = input {
            // Android takes two taps for one gesture if they are 40 to 300 ms apart.
            let script = vec![words.join(" "); *count as usize].join(" && sleep 0.05 && ");
            words = vec!["sh".into(), "-c".into(), script];
        }
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        check_input(&self.0.run(&words, QUICK).await?)
    }
}

pub(crate) fn conflict() -> Error {
    Error::new(
        code::DRIVER_CONFLICT,
        "another program holds the phone's UiAutomation connection, and Android allows only one",
    )
    .hint("End the Appium, Espresso, Maestro or uiautomator2 session on this phone.")
}

pub(crate) fn injection_refused() -> Error {
    Error::new(code::INPUT_REFUSED, "the phone refuses input from adb").hint(
        "In Developer options, turn on \"USB debugging (Security Settings)\", then restart the \
         phone.",
    )
}

/// Android says so of a whole gesture when any one of its events fails.
pub(crate) fn input_not_taken() -> Error {
    Error::new(code::INPUT_REFUSED, "the phone did not take all of the input")
        .hint("Look at the phone's screen before trying again.")
        .outcome(Outcome::Unknown)
}

pub(crate) fn unreadable(why: &str) -> Error {
    Error::new(code::SCREEN_UNREADABLE, format!("the screen cannot be read: {why}"))
}

/// Reads the active window, never from an earlier run's file. `None` if the screen does not rest
/// for it.
async fn dump(shell: &Shell) -> Result<Option<Hierarchy>> {
    const TRIES: usize = 4;
    let mut last = unreadable("uiautomator printed nothing");
    for _ in 0..TRIES {
        let mut bytes = shell.bytes(&["uiautomator", "dump", "/dev/tty"], SLOW).await?;
        if bytes.len() < 200
            && String::from_utf8_lossy(&bytes).contains("dumped to")
            && !bytes.contains(&b'<')
        {
            bytes = dump_through_file(shell).await?;
        }
        let said = String::from_utf8_lossy(&bytes[..bytes.len().min(4_000)]);
        last = match Hierarchy::parse(&bytes) {
            Ok(hierarchy) if !hierarchy.is_empty() => return Ok(Some(hierarchy)),
            Ok(_) => unreadable("its hierarchy is empty"),
            Err(error) if bytes.len() > 1 << 20 => return Err(error),
            Err(error) if said.contains("<hierarchy") => error,
            Err(_) if said.contains("already registered") || said.trim() == "Killed" => {
                // It may be the idle helper of a thenar with another data folder.
                crate::helper::kill(shell).await;
                conflict()
            }
            Err(_) if said.contains("idle state") => return Ok(None),
            Err(_) if said.contains("null root") => {
                unreadable("no window is active").hint("Wake and unlock the phone.")
            }
            Err(_) => unreadable(&shorten(
                said.trim().lines().next().unwrap_or("uiautomator printed nothing"),
                200,
            )),
        };
    }
    Err(last)
}

/// For phones that give the command no terminal to write to.
async fn dump_through_file(shell: &Shell) -> Result<Vec<u8>> {
    let file = format!("/data/local/tmp/{}.xml", thenar_core::new_id("thenar"));
    let said = shell.bytes(&["uiautomator", "dump", &file], SLOW).await?;
    let written = shell.bytes(&["cat", &file], QUICK).await?;
    shell.read(&["rm", "-f", &file]).await?;
    Ok([said, written].concat())
}

/// Asks the window manager, and other services for what it leaves out.
pub(crate) async fn windows(shell: &Shell) -> Result<Windows> {
    // The whole has the focus and the lock, and only the section on its own has frames.
    let (whole, section) = tokio::try_join!(
        shell.read(&["dumpsys", "window"]),
        shell.read(&["dumpsys", "window", "windows"])
    )?;
    let mut windows = output::windows(&whole, &section);
    if windows.focus.is_none() {
        windows.focus =
            output::resumed_activity(&shell.read(&["dumpsys", "activity", "activities"]).await?);
    }
    if windows.keyboard.is_none() {
        windows.keyboard =
            output::flag(&shell.read(&["dumpsys", "input_method"]).await?, "mInputShown=");
    }
    Ok(windows)
}

/// Whether the `input` command worked.
pub(crate) fn check_input(output: &Output) -> Result<()> {
    if output.text.contains("INJECT_EVENTS") {
        return Err(injection_refused());
    }
    // Without an exit code, only a Java exception tells of a failure.
    let has_failed = match output.exit {
        Some(exit) => exit != 0,
        None => output.text.contains("Exception"),
    };
    if has_failed {
        let said = shorten(output.text.trim().lines().next().unwrap_or("it gave no reason"), 200);
        return Err(Error::new(
            code::INPUT_REFUSED,
            format!("the phone's input command failed: {said}"),
        )
        .outcome(Outcome::Unknown));
    }
    Ok(())
}

pub(crate) fn virtual_display() -> Error {
    unreadable("the app is on a virtual display, which screencap cannot take")
}

/// A PNG of the display that has the focus.
pub(crate) async fn screenshot(shell: &Shell) -> Result<Vec<u8>> {
    let start = |bytes: &[u8]| {
        bytes.windows(PNG_SIGNATURE.len()).take(4_000).position(|window| window == PNG_SIGNATURE)
    };
    let mut bytes = shell.bytes(&["screencap", "-p"], SLOW).await?;
    if String::from_utf8_lossy(&bytes[..start(&bytes).unwrap_or_default()])
        .contains("Multiple displays")
    {
        let (displays, windows) =
            tokio::try_join!(shell.read(&["dumpsys", "display"]), windows(shell))?;
        let id = match output::physical_display(&displays, windows.display_id) {
            None if windows.display_id != 0 => return Err(virtual_display()),
            id => id.or_else(|| output::active_display(&displays)?.id),
        };
        if let Some(id) = id {
            bytes = shell.bytes(&["screencap", "-p", "-d", &id], SLOW).await?;
        }
    }
    match start(&bytes) {
        Some(start) => Ok(bytes.split_off(start)),
        None => Err(Error::new(code::SCREEN_UNREADABLE, "the phone gave no screenshot")
            .hint("The app may forbid screenshots.")),
    }
}
