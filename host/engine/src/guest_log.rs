//! A guest's log.

use thenar_core::text::{one_line, shorten};
use thenar_core::{Error, LogLine, Result, code};
use thenar_screen::redact;

const MAX_LINES: usize = 1_000;
const MAX_BYTES: usize = 128 * 1024;
const MAX_LINE_CHARS: usize = 2_000;

#[derive(Default)]
pub(crate) struct GuestLog {
    pub lines: Vec<LogLine>,
    bytes: usize,
}

impl GuestLog {
    pub fn write(
        &mut self,
        level: &str,
        message: &str,
        scrub: impl Fn(&str) -> String,
    ) -> Result<()> {
        self.bytes = self.bytes.saturating_add(message.len());
        if self.lines.len() >= MAX_LINES || self.bytes > MAX_BYTES {
            let message =
                format!("the skill logged more than {MAX_LINES} lines or {} KiB", MAX_BYTES >> 10);
            return Err(Error::new(code::LIMIT_EXCEEDED, message));
        }
        let level = if matches!(level, "debug" | "warn" | "error") { level } else { "info" };
        let message = one_line(&shorten(&redact(&scrub(message)), MAX_LINE_CHARS));
        self.lines.push(LogLine { level: level.into(), message });
        Ok(())
    }
}
