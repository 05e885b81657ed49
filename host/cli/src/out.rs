//! What commands print, and how they exit. Text from phones and skills never reaches the terminal raw.

use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use console::style;
use serde::Serialize;
use thenar_core::text::{one_line, printable, printable_json};
use thenar_core::{Error, Outcome, Result, code};

pub const DONE: Result<ExitCode> = Ok(ExitCode::SUCCESS);

#[derive(Clone, Copy)]
pub struct Out {
    pub json: bool,
}

pub fn exit_code(error: &Error) -> ExitCode {
    ExitCode::from(match &error.code {
        _ if error.outcome == Outcome::Unknown => 4,
        code if code::is_refusal(code) => 3,
        code if code::is_usage(code) => 2,
        _ => 1,
    })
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

pub fn error_text(error: &Error) -> String {
    let lines = |key| {
        error.details.get(key).and_then(|lines| lines.as_array()).into_iter().flatten().filter_map(|line| line.as_str())
    };
    let unknown = (error.outcome == Outcome::Unknown)
        .then_some("It is not known whether the action took effect. It was not sent again.");
    let more =
        lines("candidates").chain(unknown).chain(error.hint.as_deref()).map(|line| format!("\n  {}", one_line(line)));
    let more = more.chain(lines("stack").map(|frame| format!("\n    at {}", one_line(frame))));
    format!(
        "{}: {}{}",
        one_line(&error.code),
        printable(&error.message).replace('\n', "\n  "),
        more.collect::<String>()
    )
}

/// Rows in columns, the first being the heading. `empty` stands for a table with no other.
pub fn table<const N: usize>(heading: [&str; N], rows: impl IntoIterator<Item = [String; N]>, empty: &str) -> String {
    let rows: Vec<[String; N]> =
        std::iter::once(heading.map(Into::into)).chain(rows).map(|row| row.map(|cell| one_line(&cell))).collect();
    let widths: Vec<usize> = (0..N)
        .map(|column| rows.iter().map(|row| console::measure_text_width(&row[column])).max().unwrap_or_default())
        .collect();
    let line = |row: &[String; N]| {
        let cells =
            row.iter().zip(&widths).map(|(cell, width)| console::pad_str(cell, *width, console::Alignment::Left, None));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    match rows.split_first() {
        Some((heading, body @ [_, ..])) => {
            format!("{}\n{}", style(line(heading)).dim(), body.iter().map(line).collect::<Vec<_>>().join("\n"))
        }
        _ => empty.into(),
    }
}

pub fn is_interactive() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// Anything but "y" or "yes" is no. Dropping the future leaves the line unread by anyone else.
pub async fn confirm(question: &str) -> bool {
    let _ = write!(std::io::stderr(), "{} [y/N] ", style(question).for_stderr().bold());
    static LINES: tokio::sync::Mutex<Option<tokio::io::Lines<tokio::io::BufReader<tokio::io::Stdin>>>> =
        tokio::sync::Mutex::const_new(None);
    let mut lines = LINES.lock().await;
    let lines =
        lines.get_or_insert_with(|| tokio::io::AsyncBufReadExt::lines(tokio::io::BufReader::new(tokio::io::stdin())));
    matches!(lines.next_line().await, Ok(Some(answer)) if ["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

impl Out {
    /// Prints `value` with `--json`, and `text` without.
    pub fn show(self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<ExitCode> {
        say(if self.json { json(value) } else { text() });
        DONE
    }

    pub fn fail(self, error: &Error) -> ExitCode {
        match self.json {
            true => say(json(&serde_json::json!({"error": error}))),
            false => tell(format!("{} {}", style("error").for_stderr().red().bold(), error_text(error))),
        }
        exit_code(error)
    }
}
