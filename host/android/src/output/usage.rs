//! What a phone says of its processes, processor and memory.

/// Reads `ps`: each process's id and name.
pub fn processes(text: &str) -> Vec<(u32, String)> {
    let mut lines = text.lines().skip_while(|line| !line.contains("PID"));
    let Some(column) =
        lines.next().and_then(|heading| heading.split_whitespace().position(|name| name == "PID"))
    else {
        return Vec::new();
    };
    let read = |line: &str| {
        Some((
            line.split_whitespace().nth(column)?.parse().ok()?,
            line.split_whitespace().last()?.into(),
        ))
    };
    lines.filter_map(read).collect()
}

/// The share of time that was not idle, between two readings of `/proc/stat`.
pub fn cpu_between(first: &str, second: &str) -> Option<f64> {
    let ticks = |text: &str| {
        let line = text.lines().find_map(|line| line.strip_prefix("cpu "))?;
        // The columns after the eighth are counted in the first two already.
        let ticks = line
            .split_whitespace()
            .take(8)
            .map(|count| count.parse().ok())
            .collect::<Option<Vec<f64>>>()?;
        Some((ticks.iter().sum::<f64>(), ticks.get(3)? + ticks.get(4).unwrap_or(&0.0)))
    };
    let (all_then, idle_then) = ticks(first)?;
    let (all, idle) = ticks(second)?;
    let busy: f64 = 100.0 - 100.0 * (idle - idle_then) / (all - all_then);
    // Counts fall when a core goes offline.
    if all > all_then && (0.0..=100.0).contains(&busy) { Some(busy) } else { None }
}

/// Reads the last line of `dumpsys cpuinfo`.
pub fn cpu_total(text: &str) -> Option<f64> {
    text.lines().find_map(|line| line.trim().split_once("% TOTAL")?.0.parse().ok())
}

/// Reads `/proc/loadavg`, or the first line of `dumpsys cpuinfo`.
pub fn load(text: &str) -> Option<[f64; 3]> {
    let line = text.lines().find_map(|line| line.strip_prefix("Load:")).or(text.lines().next())?;
    let mut numbers =
        line.split_whitespace().filter(|word| *word != "/").map(|number| number.parse().ok());
    Some([numbers.next()??, numbers.next()??, numbers.next()??])
}

/// Reads one line of `/proc/meminfo`.
pub fn mebibytes(text: &str, key: &str) -> Option<f64> {
    Some(
        text.lines()
            .find_map(|line| line.strip_prefix(key))?
            .split_whitespace()
            .next()?
            .parse::<f64>()
            .ok()?
            / 1024.0,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_not_given_is_none_and_never_zero() {
        let denied = "cat: /proc/stat: Permission denied";
        assert_eq!(
            cpu_between("cpu  100 0 100 700 100 0 0 0 50 0", "cpu  130 0 120 840 110 0 0 0 80 0"),
            Some(25.0)
        );
        assert_eq!(cpu_between("cpu  1 0 1 7", "cpu  1 0 1 7"), None);
        assert_eq!(
            (
                cpu_between(denied, denied),
                load(denied),
                cpu_total(denied),
                mebibytes(denied, "MemTotal:")
            ),
            (None, None, None, None)
        );
        let summary = "Load: 6.1 / 5 / 4.25\nCPU usage from 9ms to 1ms ago:\n  9% 1/a@b:c/d: \
                       5% user + 4% kernel\n3.5% TOTAL: 2% user + 1.5% kernel";
        assert_eq!((load(summary), cpu_total(summary)), (Some([6.1, 5.0, 4.25]), Some(3.5)));
        let old = "USER     PID   PPID  VSIZE  RSS     WCHAN    PC         NAME\r\n\
                   u0_a1  77  1  9  9  ffff 0000 S com.a.b:sync\r\n";
        assert_eq!(processes(old), [(77, "com.a.b:sync".into())]);
    }
}
