//! What commands print, and how they exit. Text from phones and skills never reaches the terminal
//! raw.

use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use console::style;
use serde::Serialize;
use thenar_core::text::{one_line, printable, printable_json};
use thenar_core::{Error, Outcome, Result, code};
use tokio::io::{AsyncBufReadExt, BufReader, Lines, Stdin};
use tokio::sync::Mutex;

pub const DONE: Result<ExitCode> = Ok(ExitCode::SUCCESS);

#[derive(Clone, Copy)]
pub struct Out {
    pub json: bool,
}

pub fn exit_code(error: &Error) -> ExitCode {
    if error.outcome == Outcome::Unknown {
        ExitCode::from(4)
    } else if code::is_refusal(&error.code) {
        ExitCode::from(3)
    } else if code::is_usage(&error.code) {
        ExitCode::from(2)
    } else {
        ExitCode::from(1)
    }
}

/// A reader that has gone, such as `head`, is no error.
pub fn say(text: impl AsRef<str>) {
    let _ = writeln!(std::io::stdout(), "{}", text.as_ref());
}

/// For the person, not for a pipe.
pub fn tell(text: impl AsRef<str>) {
    let _ = writeln!(std::io::stderr(), "{}", text.as_ref());
}

pub fn json(value: &impl Serialize) -> String {
    printable_json(&serde_json::to_string_pretty(value).unwrap_or_default())
}

fn detail_lines<'a>(error: &'a Error, key: &str) -> Vec<&'a str> {
    let Some(lines) = error.details.get(key).and_then(|lines| lines.as_array()) else {
        return Vec::new();
    };
    lines.iter().filter_map(|line| line.as_str()).collect()
}

pub fn error_text(error: &Error) -> String {
    let message = printable(&error.message).replace('\n', "\n  ");
    let mut text = format!("{}: {message}", one_line(&error.code));
    for candidate in detail_lines(error, "candidates") {
        text += &format!("\n  {}", one_line(candidate));
    }
    if error.outcome == Outcome::Unknown {
        text += "\n  It is not known whether the action took effect. It was not sent again.";
    }
    if let Some(hint) = &error.hint {
        text += &format!("\n  {}", one_line(hint));
    }
    for frame in detail_lines(error, "stack") {
        text += &format!("\n    at {}", one_line(frame));
    }
    text
}

/// Rows in columns, the first being the heading. `empty` stands for a table with no other.
pub fn table<const N: usize>(
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    empty: &str,
) -> String {
    let heading = heading.map(one_line);
    let rows: Vec<[String; N]> =
        rows.into_iter().map(|row| row.map(|cell| one_line(&cell))).collect();
    if rows.is_empty() {
        return empty.into();
    }
    let mut widths = [0_usize; N];
    for row in rows.iter().chain([&heading]) {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = console::measure_text_width(cell).max(*width);
        }
    }
    let mut text = style(table_line(&heading, &widths)).dim().to_string();
    for row in &rows {
        text += &format!("\n{}", table_line(row, &widths));
    }
    text
}

fn table_line(cells: &[String], widths: &[usize]) -> String {
    let mut line = String::new();
    for (cell, width) in cells.iter().zip(widths) {
        line += &format!("{}  ", console::pad_str(cell, *width, console::Alignment::Left, None));
    }
    line.trim_end().to_owned()
}

pub fn is_interactive() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// Anything but "y" or "yes" is no. Dropping the future leaves the line unread by anyone else.
pub async fn confirm(question: &str) -> bool {
    let _ = write!(std::io::stderr(), "{} [y/N] ", style(question).for_stderr().bold());
    static LINES: Mutex<Option<Lines<BufReader<Stdin>>>> = Mutex::const_new(None);
    let mut lines = LINES.lock().await;
    let lines = lines.get_or_insert_with(|| BufReader::new(tokio::io::stdin()).lines());
    let Ok(Some(answer)) = lines.next_line().await else { return false };
    matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}

impl Out {
    /// Prints `value` with `--json`, and `text` without.
    pub fn show(self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<ExitCode> {
        say(if self.json { json(value) } else { text() });
        DONE
    }

    pub fn fail(self, error: &Error) -> ExitCode {
        if self.json {
            say(json(&serde_json::json!({"error": error})));
        } else {
            tell(format!("{} {}", style("error").for_stderr().red().bold(), error_text(error)));
        }
        exit_code(error)
    }
}
