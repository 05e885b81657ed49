//! `logcat -v threadtime`.

use std::collections::HashMap;

use thenar_core::text::{one_line, shorten};
use thenar_core::{Crash, apps};

const LEVELS: &str = "VDIWEF";
/// The tags under which Android itself speaks of an app.
const SYSTEM_TAGS: [&str; 4] = ["ActivityManager", "ActivityTaskManager", "DEBUG", "am_anr"];
const MAX_LINE_CHARS: usize = 4_000;
/// How far from its heading a crash's other lines are looked for.
const NEAR: usize = 30;

#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// `MM-DD hh:mm:ss.mmm`, by the phone's clock.
    pub at: &'a str,
    pub pid: u32,
    /// From 0 for verbose to 5 for fatal.
    pub level: usize,
    pub tag: &'a str,
    pub message: &'a str,
    /// All before the tag.
    head: &'a str,
}

#[derive(Clone, Debug, Default)]
pub struct Log<'a> {
    pub lines: Vec<Line<'a>>,
}

/// Seconds into a year, with every month taken as long as a leap year has it.
pub fn log_time(text: &str) -> Option<f64> {
    let mut parts = text.trim().split(['-', ' ', ':', '.']);
    let mut next = || parts.next()?.parse::<u8>().ok().map(f64::from);
    let month = next()?;
    let day = next()?;
    let hour = next()?;
    let minute = next()?;
    let second = next()?;
    let days: f64 = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30]
        .iter()
        .take((month - 1.0) as usize)
        .copied()
        .map(f64::from)
        .sum();
    let fraction =
        parts.next().and_then(|digits| format!("0.{digits}").parse().ok()).unwrap_or(0.0);
    Some((((days + day) * 24.0 + hour) * 60.0 + minute) * 60.0 + second + fraction)
}

/// The app that a process such as `com.example.app:sync` belongs to.
pub fn app_of(process: &str) -> &str {
    process.split(':').next().unwrap_or(process)
}

impl<'a> Line<'a> {
    fn read(text: &'a str) -> Option<Self> {
        let (at, mut rest) = text.split_at_checked(18).filter(|(at, _)| log_time(at).is_some())?;
        let mut next = || {
            let (word, after) = rest.trim_start().split_once(' ')?;
            rest = after;
            Some(word)
        };
        let pid = next()?.parse().ok()?;
        let _thread = next()?;
        let level = match next()? {
            "A" => LEVELS.find('F')?,
            letter if letter.len() == 1 => LEVELS.find(letter)?,
            _ => return None,
        };
        let (tag, message) =
            rest.split_once(": ").or_else(|| Some((rest.strip_suffix(':')?, "")))?;
        Some(Self {
            at,
            pid,
            level,
            tag: tag.trim(),
            message,
            head: &text[..text.len() - rest.len()],
        })
    }

    /// The package ids in its text.
    pub fn mentions(&self) -> impl Iterator<Item = &'a str> {
        self.message
            .split(|c: char| !c.is_ascii_alphanumeric() && !"._".contains(c))
            .map(|word| word.trim_end_matches('.'))
            .filter(|word| apps::is_id(word))
    }

    pub fn is_about(&self, app: &str) -> bool {
        SYSTEM_TAGS.contains(&self.tag) && self.mentions().any(|named| named == app)
    }
}

impl<'a> Log<'a> {
    /// Lines in any other form, such as `--------- beginning of main`, are left out.
    pub fn read(text: &'a str) -> Self {
        Self { lines: text.split(['\r', '\n']).filter_map(Line::read).collect() }
    }

    /// The app behind each process id: of those that run, and of those that the log saw start or
    /// crash.
    pub fn owners(&self, running: &'a [(u32, String)]) -> HashMap<u32, &'a str> {
        // Any app can write a line with the system's tag.
        let system = running.iter().find(|(_, name)| name == "system_server").map(|(pid, _)| *pid);
        let owner = |line: &Line<'a>| match line.tag {
            "ActivityManager" if system.is_none_or(|pid| pid == line.pid) => {
                let (pid, rest) = line.message.strip_prefix("Start proc ")?.split_once(':')?;
                Some((pid.parse().ok()?, rest.split('/').next()?))
            }
            "AndroidRuntime" => {
                Some((line.pid, line.message.strip_prefix("Process: ")?.split(',').next()?))
            }
            _ => None,
        };
        let all = self
            .lines
            .iter()
            .filter_map(owner)
            .chain(running.iter().map(|(pid, name)| (*pid, name.as_str())));
        all.map(|(pid, process)| (pid, app_of(process))).collect()
    }

    /// With `summary` as the app wrote it.
    pub fn crashes(&self) -> Vec<Crash> {
        let crash = |(place, line): (usize, &Line<'a>)| {
            let same = |other: &&Line<'a>| (other.pid, other.tag) == (line.pid, line.tag);
            let mut after =
                self.lines[place + 1..].iter().take(NEAR).filter(same).map(|other| other.message);
            let (kind, process, summary) = match line.tag {
                "AndroidRuntime" => (
                    "crash",
                    line.message.strip_prefix("Process: ")?.split(',').next()?,
                    after.next(),
                ),
                "DEBUG" => {
                    let process = line
                        .message
                        .strip_prefix("pid: ")?
                        .split_once(">>> ")?
                        .1
                        .strip_suffix(" <<<")?;
                    ("native_crash", process, after.find(|text| text.starts_with("signal ")))
                }
                "ActivityManager" => (
                    "anr",
                    line.message.strip_prefix("ANR in ")?.split(' ').next()?,
                    after.find_map(|text| text.strip_prefix("Reason: ")),
                ),
                "am_anr" => ("anr", line.message.split(',').nth(2)?, None),
                _ => return None,
            };
            let app = app_of(process);
            if !apps::is_id(app) {
                return None;
            }
            let summary = summary.map(|text| shorten(text, MAX_LINE_CHARS));
            Some(Crash { app: app.into(), kind: kind.into(), at: line.at.into(), summary })
        };
        self.lines.iter().enumerate().filter_map(crash).collect()
    }

    /// The last lines that fit both limits, each passed through `clean`, and how many they are.
    pub fn tail(
        &self,
        lines: usize,
        bytes: usize,
        clean: impl Fn(&str) -> String,
    ) -> (String, usize) {
        let written = self.lines.iter().rev().take(lines).map(|line| {
            let text =
                clean(&shorten(&format!("{}: {}", line.tag, line.message), 2 * MAX_LINE_CHARS));
            one_line(
                &shorten(&format!("{}{text}", line.head), MAX_LINE_CHARS).replace('\t', "    "),
            ) + "\n"
        });
        let mut size = 0;
        let mut kept: Vec<String> = Vec::new();
        for line in written {
            size += line.len();
            if size > bytes {
                break;
            }
            kept.push(line);
        }
        (kept.iter().rev().map(String::as_str).collect(), kept.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn crashes_are_found_among_other_lines() {
        let log = Log::read(
            "--------- beginning of crash\r
03-01 10:00:00.100  70  70 E AndroidRuntime: FATAL EXCEPTION: main\r
03-01 10:00:00.100  70  70 E AndroidRuntime: Process: com.a.app:sync, PID: 70\r
03-01 10:00:00.100  71  71 I Other   : between\r
03-01 10:00:00.101  70  70 E AndroidRuntime: java.lang.Error: no\r
03-01 10:00:01.000  90  90 F DEBUG   : pid: 80, tid: 81, name: x  >>> com.b.app <<<\r
03-01 10:00:01.000  90  90 F DEBUG   : signal 11 (SIGSEGV), code 1\r
03-01 10:00:02.000   5   6 E ActivityManager: ANR in com.c.app (com.c.app/.Main)\r
03-01 10:00:02.000   5   6 E ActivityManager: Reason: Input dispatching timed out\r
03-01 10:00:03.000  71  71 I ActivityManager: Start proc 99:com.a.app/u0a1 for a lie\r
03-01 10:00:03.000   5   6 I am_anr  : [0,82,com.d.app,1,slow]\r\n",
        );
        let found: Vec<String> = log
            .crashes()
            .iter()
            .map(|crash| format!("{} {} {:?}", crash.kind, crash.app, crash.summary))
            .collect();
        let wanted = [
            r#"crash com.a.app Some("java.lang.Error: no")"#,
            r#"native_crash com.b.app Some("signal 11 (SIGSEGV), code 1")"#,
            r#"anr com.c.app Some("Input dispatching timed out")"#,
            "anr com.d.app None",
        ];
        assert_eq!(found, wanted);
        assert_eq!(
            log.owners(&[(5, "system_server".into())]),
            [(70, "com.a.app"), (5, "system_server")].into()
        );
        assert_eq!(
            log_time("03-01 00:00:00.%N").unwrap() - log_time("02-29 23:59:59.500").unwrap(),
            0.5
        );
    }
}
