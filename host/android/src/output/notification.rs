//! The records that `cmd notification get` and `dumpsys notification --noredact` print.

use thenar_device::Notification;

const RECORD: &str = "NotificationRecord(";
const GROUP_SUMMARY: u32 = 0x200;

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// The package in a key such as `0|com.example.shop|7|null|10169`.
pub fn app_of_key(key: &str) -> Option<&str> {
    key.split('|').nth(1)
}

/// The text in `NAME=String (TEXT)`, whose line breaks are printed as they are.
fn extra(lines: &[&str], name: &str) -> Option<String> {
    let start = lines.iter().position(|line| line.trim_start().starts_with(name))?;
    let own_indent = indent(lines[start]);
    let mut text = lines[start].split_once(" (")?.1.to_owned();
    for line in &lines[start + 1..] {
        let is_next_entry = indent(line) == own_indent || line.trim() == "}";
        if text.ends_with(')') && is_next_entry {
            break;
        }
        text.extend(["\n", line]);
    }
    Some(text.strip_suffix(')')?.into())
}

/// Android 15 names its flags, and older ones give a number.
fn is_summary(flags: &str) -> bool {
    match flags.strip_prefix("0x") {
        Some(hex) => u32::from_str_radix(hex, 16).is_ok_and(|flags| flags & GROUP_SUMMARY != 0),
        None => flags.contains("GROUP_SUMMARY"),
    }
}

/// `None` if it says nothing, or only stands for a group of others.
pub fn notification(record: &str) -> Option<Notification> {
    let lines: Vec<&str> = record.lines().collect();
    let values =
        |name: &'static str| lines.iter().filter_map(move |line| line.trim().strip_prefix(name));
    let key = values("key=").next()?;
    if values("flags=").next().is_some_and(is_summary) {
        return None;
    }
    // This one comes after the app's text, which could imitate it.
    let posted_ms =
        values("mUpdateTimeMs=").next_back().and_then(|time| time.split('(').next()?.parse().ok());
    // The version for the lock screen follows the real one.
    let end = lines.iter().position(|line| line.trim_start().starts_with("publicNotification="));
    let own = &lines[..end.unwrap_or(lines.len())];
    let title = extra(own, "android.title=").unwrap_or_default();
    let text = extra(own, "android.text=").unwrap_or_default();
    if title.is_empty() && text.is_empty() {
        return None;
    }
    Some(Notification {
        key: key.into(),
        app: app_of_key(key)?.into(),
        title,
        text,
        posted_ms: posted_ms.unwrap_or_default(),
    })
}

/// Those that are shown. Later sections of the dump list the queued and the snoozed.
pub fn notifications(dump: &str) -> Vec<Notification> {
    let Some((_, list)) = dump.split_once("  Notification List:") else { return Vec::new() };
    let ends = ["\n  Enqueued Notification List:", "\n  Snoozed notifications:", "\n  mArchive="];
    let end = ends.iter().filter_map(|end| list.find(end)).min().unwrap_or(list.len());
    list[..end].split(&format!("\n    {RECORD}")).filter_map(notification).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn record(key: &str, flags: &str, title: &str, text: &str) -> String {
        [
            format!("    {RECORD}0x01: pkg=x key={key}: Notification(channel=c))"),
            format!("      flags={flags}\n      key={key}\n      notification=\n        extras={{"),
            format!("            android.title=String ({title})"),
            format!("            android.text=SpannableString ({text})"),
            "            android.subText=null\n        }\n      publicNotification=".into(),
            "            android.title=String (Hidden)\n      mUpdateTimeMs=17\n".into(),
        ]
        .join("\n")
    }

    #[test]
    fn summaries_and_queued_ones_are_left_out() {
        let records = [
            record("0|a.b|1|null|1", "0x210", "Group", ""),
            record("0|a.b|2|null|1", "AUTO_CANCEL|GROUP_SUMMARY", "Group", ""),
            record("0|c.d|3|null|2", "0x10", "Ana (2)", "One :)\nTwo"),
        ];
        let queued = record("0|e.f|4|null|3", "0x0", "Later", "");
        let dump = format!(
            "State:\n  Notification List:\n{}  Enqueued Notification List:\n{queued}",
            records.concat()
        );
        let found: Vec<_> = notifications(&dump)
            .into_iter()
            .map(|own| (own.app, own.title, own.text, own.posted_ms))
            .collect();
        assert_eq!(found, [("c.d".into(), "Ana (2)".into(), "One :)\nTwo".into(), 17)]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(21), ..Default::default() })]

        #[test]
        fn any_text_is_read_whole(title in "\\PC+", text in "\\PC*(\n[a-z(]\\PC*){0,3}") {
            let read = notification(&record("0|a.b|1|null|1", "0x10", &title, &text)).unwrap();
            prop_assert_eq!((read.app.as_str(), read.title, read.text), ("a.b", title, text));
        }
    }
}
