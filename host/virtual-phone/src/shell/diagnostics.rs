//! `logcat`, `ps` and the files in `/proc`.

use super::Output;
use crate::device::Device;
use crate::system::{SYSTEM_SERVER, pid_of};

const LEVELS: &str = "VDIWEFS";
// These are the places of the fields in a line of logcat's `threadtime` format.
const TIME_WIDTH: usize = 18;
const LEVEL_COLUMN: usize = 31;
const TAG_COLUMN: usize = 33;

pub(super) fn logcat(device: &mut Device, words: &[&str]) -> Output {
    if words.contains(&"-c") {
        device.change_system(|system| system.log.clear());
        device.request_log.clear();
        return Output::default();
    }
    let values = |flag: &'static str| {
        words.windows(2).filter(move |pair| pair[0] == flag).map(|pair| pair[1])
    };
    let mut buffers: Vec<&str> = values("-b").flat_map(|names| names.split(',')).collect();
    if buffers.is_empty() {
        buffers = vec!["main", "system", "crash"];
    }
    // A filter such as `TAG:W` gives the lowest level that is shown for that tag.
    let lowest_level = |tag: &str| {
        words.iter().find_map(|word| LEVELS.find(word.strip_prefix(tag)?.strip_prefix(':')?))
    };
    let passes = |line: &String| {
        let tag = line[TAG_COLUMN..].split(": ").next().unwrap_or_default().trim();
        let level = LEVELS.find(&line[LEVEL_COLUMN..LEVEL_COLUMN + 1]);
        level >= lowest_level(tag).or(lowest_level("*"))
    };
    let requests = device.request_log.iter().map(|line| ("main".to_owned(), line.clone()));
    let all = device.system().log.into_iter().chain(requests);
    let log =
        all.filter(|(buffer, _)| buffers.contains(&buffer.as_str()) || buffers.contains(&"all"));
    let mut lines: Vec<String> = log.map(|(_, line)| line).filter(passes).collect();
    lines.sort_by(|one, other| one[..TIME_WIDTH].cmp(&other[..TIME_WIDTH]));
    if lines.is_empty() {
        return Output::default();
    }
    let count = values("-t").find_map(|count| count.parse().ok()).unwrap_or(usize::MAX);
    let heading = format!("--------- beginning of {}", buffers[0]);
    let newest = &lines[lines.len().saturating_sub(count)..];
    Output::lines(std::iter::once(&heading).chain(newest))
}

pub(super) fn ps(device: &Device) -> Output {
    let apps = device.apps().into_iter().filter(|app| device.world.runs(&app.package));
    let rows =
        apps.map(|app| format!("u0_a169 {} 1 0 0 0 0 S {}", pid_of(&app.package), app.package));
    let first = [
        "USER PID PPID VSZ RSS WCHAN ADDR S NAME".into(),
        format!("system {SYSTEM_SERVER} 1 0 0 0 0 S system_server"),
    ];
    Output::lines(first.into_iter().chain(rows))
}

/// The figures are a model: each app that runs takes a fixed share.
pub(super) fn proc_file(device: &Device, name: &str) -> Output {
    if device.has_fault("no-proc") {
        return Output::failed(1, format!("cat: /proc/{name}: Permission denied"));
    }
    let apps =
        device.apps().iter().filter(|app| !app.system && device.world.runs(&app.package)).count()
            as u128;
    let ticks = device.booted.elapsed().as_millis() * 4 / 10;
    let busy_percent = (4 + 6 * apps).min(100);
    let busy_ticks = ticks * busy_percent / 100;
    match name {
        "stat" => {
            Output::lines([format!("cpu  {busy_ticks} 0 0 {} 0 0 0 0 0 0", ticks - busy_ticks)])
        }
        "loadavg" => {
            Output::lines([format!("{:.2} 0.35 0.30 1/1402 9021", 0.4 + 0.3 * apps as f64)])
        }
        // The shell asks for no other file than `meminfo`.
        _ => Output::lines([format!(
            "MemTotal:        8000000 kB\nMemFree:          900000 kB\nMemAvailable:    {} kB",
            5_000_000u128.saturating_sub(200_000 * apps)
        )]),
    }
}
