//! Typing with `input`, and keeping private text out of the phone's log.
//!
//! The resident server logs every request, and recent adbd logs every command line. Neither logs
//! standard input.

use thenar_core::{Error, Outcome, Result, code};
use thenar_device::{Privacy, Typing};

use crate::shell::{QUICK, Shell};
use crate::stock;

const KEY_MOVE_END: &str = "123";
const KEY_DELETE: &str = "67";
const KEY_FORWARD_DELETE: &str = "112";
/// Old phones take requests of 4 KiB at most.
const PER_COMMAND: usize = 200;
/// Before Android 10, `input` logs each key that it presses.
const QUIET_INPUT_API: u32 = 29;

pub(crate) fn is_typable(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_graphic() || c == ' ')
}

/// `input text` turns `%s` into a space and has no escape, so the two are sent apart.
fn pieces(text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    let mut rest = text;
    while !rest.is_empty() {
        let (piece, after) =
            rest.split_at(rest.find("%s").map_or(rest.len(), |at| at + 1).min(PER_COMMAND));
        pieces.push(piece);
        rest = after;
    }
    pieces
}

async fn takes_standard_input(shell: &Shell) -> Result<bool> {
    match shell.run_unlogged(&["echo", "ready"], QUICK / 5).await {
        Ok(output) => Ok(output.is_some_and(|output| output.text.trim() == "ready")),
        Err(error) if error.is(code::DEVICE_TIMED_OUT) => Ok(false),
        Err(error) => Err(error.outcome(Outcome::Rejected)),
    }
}

/// Why this text would reach the phone's log, if it would.
pub(crate) async fn log_risk(
    shell: &Shell,
    api_level: Option<u32>,
    text: &str,
) -> Result<Option<&'static str>> {
    if !is_typable(text) {
        return Ok(Some(
            "only the resident server types more than printable ASCII, and it logs what it types",
        ));
    }
    if api_level.is_some_and(|level| level < QUIET_INPUT_API) {
        return Ok(Some("before Android 10, the phone logs every key that adb presses"));
    }
    if takes_standard_input(shell).await? {
        return Ok(None);
    }
    // If commands are logged, this one shows its own word.
    let word = thenar_core::new_id("probe");
    shell.read(&["echo", &word]).await?;
    let log = shell.read(&["logcat", "-d", "-t", "500"]).await?;
    if log.contains(&word) {
        return Ok(Some("the phone logs every command, and its shell takes no standard input"));
    }
    Ok(None)
}

/// Replaces the `old` characters of the focused field, a key at a time.
pub(crate) async fn replace_text(shell: &Shell, typing: &Typing) -> Result<()> {
    let Typing { ref text, old, privacy, .. } = *typing;
    let is_unlogged = privacy != Privacy::Open && takes_standard_input(shell).await?;
    // End goes to the end of a line, so later lines lie ahead of the cursor.
    let keys =
        [vec![KEY_MOVE_END; old.min(1)], vec![KEY_DELETE; old], vec![KEY_FORWARD_DELETE; old]]
            .concat();
    let clearing = keys.chunks(PER_COMMAND).map(|keys| [&["input", "keyevent"], keys].concat());
    let typing = pieces(text).into_iter().map(|piece| vec!["input", "text", piece]);
    let commands: Vec<Vec<&str>> = clearing.chain(typing).collect();
    for (sent, command) in commands.iter().enumerate() {
        let ran = if is_unlogged {
            let closed =
                || Error::new(code::DEVICE_DISCONNECTED, "the phone closed the request to type");
            shell.run_unlogged(command, QUICK).await.and_then(|output| output.ok_or_else(closed))
        } else {
            shell.run(command, QUICK).await
        };
        ran.and_then(|output| stock::check_input(&output)).map_err(|error| {
            match error.outcome {
                Outcome::Rejected if sent > 0 => error.outcome(Outcome::Failed),
                _ => error,
            }
        })?;
    }
    Ok(())
}
