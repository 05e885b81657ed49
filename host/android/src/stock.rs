//! The commands that every Android has: `uiautomator`, `input`, `screencap` and `dumpsys`.

use thenar_core::text::shorten;
use thenar_core::{Error, Outcome, Result, code};
use thenar_screen::{Hierarchy, Windows};

use crate::output;
use crate::shell::{QUICK, SLOW, Shell};

const PNG_SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";
const KEY_MOVE_END: &str = "123";
const KEY_DELETE: &str = "67";
const KEY_FORWARD_DELETE: &str = "112";
/// Old phones take requests of 4 KiB at most.
const PER_COMMAND: usize = 200;

pub(crate) fn conflict() -> Error {
    Error::new(
        code::DRIVER_CONFLICT,
        "another program holds the phone's UiAutomation connection, and Android allows only one",
    )
    .hint("End the Appium, Espresso, Maestro or uiautomator2 session on this phone.")
}

pub(crate) fn injection_refused() -> Error {
    Error::new(code::INPUT_REFUSED, "the phone refuses input from adb")
        .hint("In Developer options, turn on \"USB debugging (Security Settings)\", then restart the phone.")
}

/// Reads the active window. It is never read from an earlier run's file.
pub(crate) async fn dump(shell: &Shell) -> Result<Hierarchy> {
    let unreadable = |why: &str| Error::new(code::SCREEN_UNREADABLE, format!("the screen cannot be read: {why}"));
    let mut last = unreadable("uiautomator printed nothing");
    // Waiting for quiet takes 10 s to fail, so it is tried only twice.
    let mut tries_left = 4;
    while tries_left > 0 {
        let mut bytes = shell.bytes(&["uiautomator", "dump", "/dev/tty"], SLOW).await?;
        if bytes.len() < 200 && String::from_utf8_lossy(&bytes).contains("dumped to") && !bytes.contains(&b'<') {
            bytes = dump_through_file(shell).await?;
        }
        let said = String::from_utf8_lossy(&bytes[..bytes.len().min(4_000)]);
        tries_left -= 1;
        last = match Hierarchy::parse(&bytes) {
            Ok(hierarchy) if !hierarchy.is_empty() => return Ok(hierarchy),
            Ok(_) => unreadable("its hierarchy is empty"),
            Err(error) if bytes.len() > 1 << 20 => return Err(error),
            Err(error) if said.contains("<hierarchy") => error,
            Err(_) if said.contains("already registered") || said.trim() == "Killed" => conflict(),
            Err(_) if said.contains("idle state") => {
                tries_left -= 1;
                unreadable("it never stops moving")
                    .hint("Pause the video or animation, or use the resident driver: thenar driver install")
            }
            Err(_) if said.contains("null root") => {
                unreadable("no window is active").hint("Wake and unlock the phone.")
            }
            Err(_) => unreadable(&shorten(said.trim().lines().next().unwrap_or("uiautomator printed nothing"), 200)),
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
    let mut windows = output::windows(&shell.read(&["dumpsys", "window"]).await?);
    if windows.focus.is_none() {
        windows.focus = output::resumed_activity(&shell.read(&["dumpsys", "activity", "activities"]).await?);
    }
    if windows.keyboard.is_none() {
        windows.keyboard = output::flag(&shell.read(&["dumpsys", "input_method"]).await?, "mInputShown=");
    }
    Ok(windows)
}

pub(crate) async fn input(shell: &Shell, arguments: &[&str]) -> Result<()> {
    let output = shell.run(&[&["input"], arguments].concat(), QUICK).await?;
    if output.text.contains("INJECT_EVENTS") {
        return Err(injection_refused());
    }
    // Without an exit code, only a Java exception tells of a failure.
    if output.exit.map_or(output.text.contains("Exception"), |exit| exit != 0) {
        let said = shorten(output.text.trim().lines().next().unwrap_or("it gave no reason"), 200);
        return Err(Error::new(code::INPUT_REFUSED, format!("the phone's input command failed: {said}"))
            .outcome(Outcome::Unknown));
    }
    Ok(())
}

pub(crate) fn check_text(text: &str) -> Result<()> {
    match text.chars().all(|c| c.is_ascii_graphic() || c == ' ') {
        true => Ok(()),
        false => Err(Error::new(code::UNSUPPORTED_TEXT, "the stock driver types only printable ASCII, on one line")
            .hint("The resident driver types any text: thenar driver install")),
    }
}

/// `input text` turns `%s` into a space and has no escape, so the two are sent apart.
fn pieces(text: &str) -> Vec<&str> {
    let (mut pieces, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(rest.find("%s").map_or(rest.len(), |at| at + 1).min(PER_COMMAND));
        pieces.push(piece);
        rest = after;
    }
    pieces
}

/// Replaces the `old` characters of the focused field.
pub(crate) async fn replace_text(shell: &Shell, text: &str, old: usize) -> Result<()> {
    check_text(text)?;
    // End goes to the end of a line, so later lines lie ahead of the cursor.
    let keys = [vec![KEY_MOVE_END; old.min(1)], vec![KEY_DELETE; old], vec![KEY_FORWARD_DELETE; old]].concat();
    let clearing = keys.chunks(PER_COMMAND).map(|keys| [&["keyevent"], keys].concat());
    let commands: Vec<Vec<&str>> = clearing.chain(pieces(text).into_iter().map(|piece| vec!["text", piece])).collect();
    for (sent, command) in commands.iter().enumerate() {
        input(shell, command).await.map_err(|error| match error.outcome {
            Outcome::Rejected if sent > 0 => error.outcome(Outcome::Failed),
            _ => error,
        })?;
    }
    Ok(())
}

/// A PNG of the display that is in use.
pub(crate) async fn screenshot(shell: &Shell) -> Result<Vec<u8>> {
    let start =
        |bytes: &[u8]| bytes.windows(PNG_SIGNATURE.len()).take(4_000).position(|window| window == PNG_SIGNATURE);
    let mut bytes = shell.bytes(&["screencap", "-p"], SLOW).await?;
    if String::from_utf8_lossy(&bytes[..start(&bytes).unwrap_or_default()]).contains("Multiple displays")
        && let Some(display) =
            output::active_display(&shell.read(&["dumpsys", "display"]).await?).and_then(|display| display.id)
    {
        bytes = shell.bytes(&["screencap", "-p", "-d", &display], SLOW).await?;
    }
    match start(&bytes) {
        Some(start) => Ok(bytes.split_off(start)),
        None => {
            Err(Error::new(code::SCREEN_UNREADABLE, "the phone gave no screenshot")
                .hint("The app may forbid screenshots."))
        }
    }
}
