use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use thenar_android::{output, quote};

const WINDOW_SCRAPS: &str = concat!(
    r"(\n  Window #|Window\{|mCurrentFocus=|frame=\[|ty=1|u0|mRotation=|cur=|",
    r"[}\] ,/é9-]){0,30}"
);

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    })]

    #[cfg(unix)]
    #[test]
    fn a_real_shell_reads_each_word_back(
        words in prop::collection::vec("[ -~\n\té设]{0,12}", 1..5)
    ) {
        let quoted: Vec<String> = words.iter().map(|word| quote(word)).collect();
        let line = format!("printf '%s\\0' {}", quoted.join(" "));
        let folder = tempfile::tempdir().unwrap();
        let mut shell = std::process::Command::new("sh");
        let printed = shell.args(["-c", &line]).current_dir(&folder).output().unwrap().stdout;
        prop_assert_eq!(String::from_utf8(printed).unwrap(), words.join("\0") + "\0");
    }

    #[test]
    fn scraps_of_window_output_name_no_app(text in WINDOW_SCRAPS) {
        let focus = output::windows(&text, &text).focus;
        prop_assert!(focus.is_none_or(|focus| focus.package.is_empty()));
    }
}

#[test]
fn every_state_of_a_device_is_read_and_has_a_fix() {
    let listed = output::devices(
        "List of devices attached\n\
         R58M  unauthorized usb:1-1X transport_id:3\n\
         0123  no permissions (missing udev rules?); see \
         [http://developer.android.com/tools/device.html] usb:1-2\n\
         adb-9 (2)._adb-tls-connect._tcp device product:a b model:Pixel 8_Pro device:husky \
         transport_id:4\n",
    );
    let read: Vec<_> = listed
        .iter()
        .map(|phone| (phone.serial.as_str(), phone.state.as_str(), phone.model.as_deref()))
        .collect();
    assert_eq!(
        read,
        [
            ("R58M", "unauthorized", None),
            ("0123", "no permissions", None),
            ("adb-9 (2)._adb-tls-connect._tcp", "device", Some("Pixel 8 Pro"))
        ]
    );
    assert!(listed[0].problem().unwrap().hint.unwrap().contains("Allow USB debugging"));
    assert!(listed[2].problem().is_none());
}

#[test]
fn the_activity_is_read_in_each_spelling() {
    for start in ["topResumedActivity=", "ResumedActivity: ", "mResumedActivity: "] {
        for name in ["com.a.b/.Main t9}", "com.a.b/com.a.b.Main} t9}"] {
            let focus = output::resumed_activity(&format!("  {start}ActivityRecord{{1f u0 {name}"))
                .unwrap();
            assert_eq!(
                (focus.package.as_str(), focus.activity.as_str()),
                ("com.a.b", "com.a.b.Main")
            );
        }
    }
}

#[test]
fn the_focus_of_an_old_hang_is_not_the_focus_now() {
    let text = "WINDOW MANAGER LAST ANR (dumpsys window lastanr)\n  \
                mCurrentFocus=Window{1 u0 com.old.app/.Hung}\n\
                WINDOW MANAGER POLICY STATE\n  mCurrentFocus=Window{2 u0 com.new.app/.Main}\n";
    assert_eq!(output::windows(text, "").focus.unwrap().package, "com.new.app");
    assert_eq!(
        output::size("Physical size: 1080x2400\nOverride size: 720x1600\n").unwrap().width,
        720
    );
}
