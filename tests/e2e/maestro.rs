//! What each of Maestro's commands does on the virtual phone. `test_runs.rs` has the command line.

use std::path::PathBuf;

use async_trait::async_trait;
use thenar_core::Approval;
use thenar_testing::{
    Baselines, CaseResult, CaseStatus, Consent, Operator, Plan, Results, Runner, Settings, Tags,
};

use crate::rig::{Rig, Way, each_way};

struct Nobody;

#[async_trait]
impl Operator for Nobody {
    fn can_be_asked(&self) -> bool {
        false
    }

    async fn ask(&self, _: &Approval) {}

    fn case_ended(&self, _: &CaseResult) {}
}

impl Rig {
    pub fn file(&self, name: &str, text: &str) -> PathBuf {
        let path = self.home.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, text).unwrap();
        path
    }

    /// As with `--yes`.
    pub fn test_settings(&self) -> Settings {
        Settings {
            confinement: None,
            variables: [("PASSWORD".into(), "correct-horse".into())].into(),
            hosts: Vec::new(),
            output: self.home.path().join("out"),
            consent: Consent::GivenInOwnApps,
            baselines: Baselines::Compare,
            retries: 0,
            timeout_seconds: Some(90),
        }
    }

    pub async fn test(&self, path: PathBuf, settings: &Settings, devices: &[String]) -> Results {
        let machine = &*self.machine;
        let plan = Plan::new(&[path], &Tags::default(), machine, settings).await.unwrap();
        let runner = Runner {
            machine,
            operator: &Nobody,
            stop: Default::default(),
            settings,
            repairer: None,
            lab: None,
        };
        runner.run(&plan, devices).await
    }

    /// `rest` follows the line with the shop's appId.
    async fn flow_with(&self, rest: &str, settings: &Settings) -> CaseResult {
        let path = self.file("flow.yaml", &format!("appId: com.example.shop\n{rest}"));
        self.test(path, settings, std::slice::from_ref(&self.device)).await.cases.remove(0)
    }

    /// `commands` are the items of a YAML list in flow style.
    async fn flow(&self, commands: &str) -> CaseResult {
        self.flow_with(&format!("---\n[{commands}]"), &self.test_settings()).await
    }

    async fn passes(&self, commands: &str) -> CaseResult {
        let case = self.flow(commands).await;
        assert_eq!(case.status, CaseStatus::Passed, "{commands}\n{}", failure(&case));
        case
    }

    async fn fails(&self, commands: &str) -> String {
        let case = self.flow(commands).await;
        assert_eq!(case.status, CaseStatus::Failed, "{commands}");
        failure(&case)
    }
}

fn failure(case: &CaseResult) -> String {
    case.failures.last().map(|failure| failure.lines().join("\n")).unwrap_or_default()
}

#[track_caller]
fn has(text: &str, part: &str) {
    assert!(text.contains(part), "{part}\n{text}");
}

const ADDRESS: &str = "launchApp, tapOn: Delivery address, tapOn: {id: name}";
const PAY: &str = "launchApp, tapOn: Cart, tapOn: Pay now";
const MISS: &str = "extendedWaitUntil: {visible: Nowhere, timeout: 0}";

#[tokio::test]
async fn a_sign_in_works_with_each_driver_and_the_password_is_stored_nowhere() {
    each_way(async |rig| {
        rig.passes(
            "launchApp, tapOn: sign in, tapOn: {id: email}, inputText: ann, inputText: '@example.com', \
             tapOn: {id: password}, inputText: '${PASSWORD}', tapOn: Show password, \
             assertVisible: 'You typed ${PASSWORD}', tapOn: {id: sign_in, enabled: true}, \
             assertVisible: 'Signed in as ann@.*', assertNotVisible: Sign in",
        )
        .await;
        assert_eq!(rig.phone.value("password"), "correct-horse");
        for file in walkdir::WalkDir::new(rig.home.path()).into_iter().flatten() {
            let bytes = std::fs::read(file.path()).unwrap_or_default();
            assert!(!String::from_utf8_lossy(&bytes).contains("correct-horse"), "{file:?}");
        }
    })
    .await;
}

#[tokio::test]
async fn presses_reach_their_views_once() {
    let rig = Rig::new().await;
    rig.passes("launchApp, tapOn: Store map, doubleTapOn: Floor plan, assertVisible: 'Zoom: 200%'")
        .await;
    rig.passes("launchApp: com.example.notes, longPressOn: Shopping list, assertVisible: 'Delete this note\\?'").await;
    rig.passes("launchApp, tapOn: {text: Cart, point: '10%,50%'}, assertVisible: Pay now").await;
    rig.passes("launchApp, tapOn: {point: '50%,19%'}, assertNotVisible: Store map").await;

    rig.go("Shop", &[]).await;
    rig.fault("dead-touch").await;
    rig.passes("tapOn: {text: Cart, retryTapIfNoChange: true, waitUntilVisible: true}").await;
    let taps = async || rig.control("log clear").await.matches("tap").count();
    let once = taps().await;
    assert!(once > 0);
    rig.passes("tapOn: {text: Cart, repeat: 3}").await;
    assert_eq!(taps().await, 3 * once);
}

#[tokio::test]
async fn text_is_appended_erased_copied_and_drawn_at_random() {
    let rig = Rig::new().await;
    for (commands, pattern) in [
        ("inputText: 007, inputText: {text: ' é'}", "^007 é$"),
        ("inputText: 'x ', eraseText: 4", "^007$"),
        ("pressKey: Backspace", "^00$"),
        ("eraseText, copyTextFrom: Delivery address, pasteText", "^Delivery address$"),
        (
            "eraseText, setClipboard: '${1 + 1}', pasteText, inputText: '${maestro.copiedText}'",
            "^22$",
        ),
        ("eraseText, inputRandomText", "^[a-z]{8}$"),
        ("eraseText, inputRandomNumber: {length: 3}", r"^\d{3}$"),
        ("eraseText, inputRandomEmail", r"^\w+@example\.com$"),
        ("eraseText, inputRandomPersonName", r"^\w+ \w+$"),
        (
            "eraseText, inputRandomCityName, inputRandomCountryName, inputRandomColorName",
            "^([A-Z][a-z]+){2}$",
        ),
    ] {
        let start = if commands.contains("007") { format!("{ADDRESS}, ") } else { String::new() };
        rig.passes(&(start + commands)).await;
        let typed = rig.phone.value("recipient");
        assert!(regex::Regex::new(pattern).unwrap().is_match(&typed), "{commands}: {typed}");
    }
    has(&rig.fails("launchApp, inputText: lost").await, "no field has the focus");
}

#[tokio::test]
async fn keys_go_back_hide_the_keyboard_and_submit() {
    let rig = Rig::new().await;
    rig.passes(&format!("{ADDRESS}, hideKeyboard, hideKeyboard, assertVisible: Street")).await;
    assert!(!rig.view().await.contains("keyboard"));
    rig.passes("tapOn: {id: city}, inputText: Oslo, pressKey: enter, assertVisible: Address saved")
        .await;
    rig.passes("back, tapOn: Cart, action: back, assertVisible: Help, pressKey: Home, assertVisible: Weather").await;
}

#[tokio::test]
async fn swipes_and_scrolls_move_a_list() {
    let rig = Rig::new().await;
    let top = "launchApp: com.android.settings";
    rig.passes(&format!("{top}, assertVisible: Network & internet, assertNotVisible: About phone"))
        .await;
    for movement in [
        "scroll",
        "swipe: {direction: UP}",
        "swipe: {start: '50%,80%', end: '50%,20%', duration: 300}",
        "swipe: {start: '500,1900', end: '500,400'}",
        "swipe: {from: Battery, direction: up}",
        "scrollUntilVisible: {element: About phone}, assertVisible: About phone",
    ] {
        rig.passes(&format!("{top}, {movement}, assertNotVisible: Network & internet")).await;
    }
    rig.passes(
        "scrollUntilVisible: {element: Network & internet, direction: UP, centerElement: true}",
    )
    .await;
    has(
        &rig.fails("scrollUntilVisible: {element: Nowhere, timeout: 500}").await,
        "no view is \"Nowhere\"",
    );
}

#[tokio::test]
async fn checks_say_what_they_expected_and_what_they_saw() {
    let rig = Rig::new().await;
    rig.passes(
        "launchApp, tapOn: Cart, waitForAnimationToEnd, assertTrue: '${1 < 2}', clearKeychain",
    )
    .await;
    let wait = |condition: &str| format!("extendedWaitUntil: {{{condition}, timeout: 100}}");
    has(
        &rig.fails(&wait("visible: 'Total: $25.00'")).await,
        "expected: \"Total: $25.00\"\nsaw: \"Total: $24.00\"",
    );
    has(&rig.fails(&wait("visible: Total")).await, "saw: \"Total: $24.00\"");
    has(&rig.fails(&wait("notVisible: {id: pay}")).await, "saw: \"Pay now\"");
    has(&rig.fails("assertTrue: '${2 - 2}'").await, "saw: 0");
    rig.policy("[[rule]]\neffect = 'deny'\napp = 'com.example.shop'");
    has(&rig.fails("assertNotVisible: {text: Pay now, optional: true}").await, "POLICY_DENIED");
}

#[tokio::test(start_paused = true)]
async fn a_view_is_waited_for_as_long_as_maestro_waits() {
    let rig = Rig::new().await;
    rig.go("Shop", &[]).await;
    for (commands, seconds) in [
        ("tapOn: Nowhere", 17),
        ("tapOn: {text: Nowhere, optional: true}", 7),
        (
            "runFlow: {when: {visible: Nowhere}, commands: []}, runFlow: {when: {visible: Never}, commands: []}",
            7,
        ),
        ("assertNotVisible: Cart", 17),
        (
            "runFlow: {commands: [setClipboard: a, tapOn: {text: Nowhere, optional: true}]}, tapOn: Never",
            24,
        ),
    ] {
        assert_eq!(rig.flow(commands).await.duration_ms / 1000, seconds, "{commands}");
    }
}

#[tokio::test]
async fn apps_are_launched_stopped_cleared_and_given_permissions() {
    let rig = Rig::new().await;
    let has_location = async || {
        let facts = rig.phone.shell("dumpsys package com.example.shop").await.unwrap();
        facts.contains("ACCESS_FINE_LOCATION: granted=true")
    };
    let asking = Settings { consent: Consent::Ask, ..rig.test_settings() };
    let unasked = rig.flow_with("---\n- launchApp", &asking).await;
    has(&unasked.warnings[0], "was not granted its permissions");
    assert!(unasked.status == CaseStatus::Passed && !has_location().await);
    rig.passes("launchApp").await;
    assert!(has_location().await);
    rig.passes("launchApp: {permissions: {location: deny, all: allow}}").await;
    assert!(!has_location().await);
    rig.passes("setPermissions: {permissions: {android.permission.ACCESS_FINE_LOCATION: allow}}")
        .await;
    assert!(has_location().await);

    rig.passes("launchApp, tapOn: Cart, pressKey: home, killApp, launchApp: {stopApp: false}, assertVisible: Pay now").await;
    assert_eq!(rig.logged("event kill").await, ["com.example.shop"]);
    rig.passes(
        "stopApp, assertNotVisible: Pay now, launchApp: {stopApp: false}, assertVisible: Help",
    )
    .await;
    for clearing in ["clearState", "launchApp: {clearState: true}"] {
        rig.control("set account ann").await;
        rig.passes(clearing).await;
        assert_eq!(rig.phone.value("account"), "");
    }

    rig.passes("launchApp: {arguments: {-n: a.b/.C, on: true, count: 3, big: 5000000000, rate: 0.5, word: 'true', q: \"it's ${1}\"}}").await;
    let extras = [
        "--es -n a.b/.C",
        "--ez on true",
        "--ei count 3",
        "--el big 5000000000",
        "--ed rate 0.5",
        "--es word true",
        "--es q it's 1",
    ];
    assert_eq!(rig.logged("extra ").await, extras);
    rig.passes("assertVisible: Store map, openLink: 'https://shop.example.com/lamp', assertVisible: Add to cart").await;
    rig.file("link.yaml", "appId: ${NONE}\n---\n- openLink: https://shop.example.com/lamp");
    rig.passes("launchApp, runFlow: link.yaml, assertVisible: Add to cart").await;
    has(&rig.fails("openLink: 'other://page'").await, "LAUNCH_FAILED");
    has(&rig.fails("launchApp: '${APP}'").await, "-e KEY=VALUE");
}

#[tokio::test]
async fn the_phones_state_is_set_for_the_run_and_then_put_back() {
    let rig = Rig::new().await;
    let shell = async |line: &str| rig.phone.shell(line).await.unwrap();
    rig.file("media/cat.png", "a cat");
    rig.file("run/a.yaml", "appId: com.example.shop\n---\n[assertLightMode, setDarkMode: enabled]");
    let second = "[assertDarkMode, toggleDarkMode, assertLightMode, toggleDarkMode, setAirplaneMode: enabled, \
        launchApp: com.android.settings, tapOn: Network & internet, assertVisible: {checked: true}, \
        toggleAirplaneMode, assertNotVisible: {checked: true}, addMedia: [../media/cat.png], \
        setOrientation: LANDSCAPE_LEFT, assertVisible: {width: 2400}, \
        setLocation: {latitude: 52.5, longitude: '${13.4}'}, travel: {points: ['1,2', '1.0001,2'], speed: 100}]";
    rig.file("run/b.yaml", &format!("appId: com.example.shop\n---\n{second}"));
    let results = rig
        .test(rig.home.path().join("run"), &rig.test_settings(), std::slice::from_ref(&rig.device))
        .await;
    assert_eq!(results.count(CaseStatus::Passed), 2, "{}", failure(&results.cases[1]));
    let log = rig.control("log").await;
    for sent in ["cat.png", "52.5,13.4", "1.0001,2"] {
        has(&log, sent);
    }
    assert_eq!(shell("cmd uimode night").await.trim(), "Night mode: no");
    has(&rig.fails("assertDarkMode").await, "saw: light mode");
    rig.passes("assertVisible: {width: 1080, height: 2400}").await;
}

#[tokio::test]
async fn flows_nest_with_conditions_loops_scopes_and_hooks() {
    let rig = Rig::new().await;
    let note = |text: &str| format!("evalScript: '${{output.all += {text}}}'");
    rig.file("steps/inner.yaml", &format!(
        "appId: com.example.shop\nenv: {{B: '${{B || 0}}', C: header}}\nonFlowComplete: [{}]\n---\n[{}, runScript: add.js]",
        note("\"!\""),
        note("A + B + C")
    ));
    rig.file("steps/add.js", "const end = MAESTRO_FILENAME;\noutput.all += end");
    let commands = [
        "runFlow: {file: steps/inner.yaml, env: {B: 2, C: caller}}".into(),
        "runFlow: steps/inner.yaml".into(),
        format!("runFlow: {{when: {{platform: iOS}}, commands: [{}]}}", note("\"ios\"")),
        format!(
            "runFlow: {{when: {{visible: Cart, notVisible: Pay now, true: '${{A}}'}}, commands: [{}]}}",
            note("\"+\"")
        ),
        "runScript: {file: steps/add.js, when: {true: '${B}'}}".into(),
        format!("repeat: {{times: '${{1 + 1}}', commands: [{}]}}", note("\"r\"")),
        format!(
            "repeat: {{while: {{true: '${{!output.all.endsWith(\"www\")}}'}}, commands: [{}]}}",
            note("\"w\"")
        ),
        format!("retry: {{maxRetries: 9, optional: true, commands: [{}, {MISS}]}}", note("\"t\"")),
        "retry: {commands: [assertTrue: '${output.tries++ > 0}']}".into(),
        "assertTrue: '${output.all == \"12headerflow!10headerflow!+rrwwwtttt\"}'".into(),
    ];
    let header = "env: {A: 1}\nonFlowStart: [launchApp, evalScript: '${output.all = \"\"; output.tries = 0}']\nonFlowComplete: [tapOn: Help]";
    let case = rig
        .flow_with(&format!("{header}\n---\n[{}]", commands.join(", ")), &rig.test_settings())
        .await;
    assert_eq!(case.status, CaseStatus::Passed, "{}", failure(&case));
    has(&rig.view().await, "Returns are free");

    rig.file("steps/bad.js", "\n\nnothing.here");
    let failing = "onFlowComplete: [tapOn: Cart]\n---\n- launchApp\n- runFlow:\n    commands:\n      - runScript: steps/bad.js";
    let case = rig.flow_with(failing, &rig.test_settings()).await;
    let places: Vec<&str> =
        case.failures[0].places.iter().map(|place| place.rsplit('/').next().unwrap()).collect();
    assert_eq!(places, ["bad.js, line 3", "flow.yaml, line 7", "flow.yaml, line 5"]);
    has(&rig.view().await, "Pay now");
}

#[tokio::test]
async fn yes_covers_only_the_flows_apps_and_no_payment_is_retried() {
    let rig = Rig::new().await;
    let mut asking = Settings { consent: Consent::Ask, retries: 2, ..rig.test_settings() };
    // A credential does not hide a label from policy.
    asking.variables.insert("SORT_KEY".into(), "Pay now".into());
    for payment in
        [PAY, "launchApp, tapOn: Cart, tapOn: {id: pay, point: '50%,50%', optional: true}"]
    {
        let case = rig.flow_with(&format!("---\n[{payment}]"), &asking).await;
        assert_eq!((&*case.failures[0].code, case.attempts), ("APPROVAL_REQUIRED", 1));
    }
    rig.passes("launchApp, tapOn: Stores near you, tapOn: While using the app").await;
    assert_eq!(rig.phone.value("location"), "granted");
    for elsewhere in [
        "launchApp: com.example.notes, tapOn: Shopping list, tapOn: Delete",
        "clearState: com.example.notes",
    ] {
        has(&rig.fails(elsewhere).await, "APPROVAL_REQUIRED");
    }
    has(&rig.fails(&format!("retry: {{commands: [{PAY}, {MISS}]}}")).await, "may have paid");
    rig.policy("[[rule]]\neffect = 'deny'\nlabel = 'Pay*'");
    has(&rig.fails(PAY).await, "POLICY_DENIED");
    assert_eq!(rig.phone.value("payments"), "1");
}

#[tokio::test]
async fn screenshots_are_kept_and_compared_within_masks_and_a_tolerance() {
    let rig = Rig::new().await;
    rig.passes("launchApp, tapOn: Cart, takeScreenshot: ../../cart, takeScreenshot: {path: total, cropOn: {id: total}}").await;
    let size = |name: &str| image::image_dimensions(rig.home.path().join(name)).unwrap();
    assert_eq!(size("out/cart.png"), (1080, 2400));
    assert!(size("out/total.png").1 < 300);
    has(&rig.fails("assertScreenshot: new").await, "--update-baselines");
    let updating = Settings { baselines: Baselines::Update, ..rig.test_settings() };
    rig.flow_with("---\n- assertScreenshot: new", &updating).await;
    rig.passes("assertScreenshot: {path: new.png, thresholdPercentage: 100}").await;

    rig.control("set total '$1999.00'").await;
    rig.passes("assertScreenshot: cart, assertScreenshot: {path: cart, thresholdPercentage: 100, masks: [{id: total}]}").await;
    let path = rig.file(
        "exact.yaml",
        "appId: a.b\n---\n- assertScreenshot: {path: cart, thresholdPercentage: 100}",
    );
    let results = rig.test(path, &rig.test_settings(), std::slice::from_ref(&rig.device)).await;
    has(&failure(&results.cases[0]), "expected: at most 0.00% of pixels differ");
    has(&thenar_testing::html(&results), "alt=\"Difference\"");
}

#[tokio::test]

async fn a_phone_that_drops_out_leaves_its_cases_to_the_others() {
    let rig = Rig::with(Way::ADB, "").await;
    let other = thenar_virtual_phone::Phone::built_in();
    rig.machine.devices.attach("other", other.clone());
    for number in 0..6 {
        rig.file(
            &format!("run/{number}.yaml"),
            "appId: com.example.shop\n---\n[launchApp, assertNotVisible: Gone]",
        );
    }
    let settings = Settings { retries: 1, ..rig.test_settings() };
    let devices = [rig.device.clone(), "other".into()];
    let unplug = async {
        crate::rig::until(async || rig.logged("event launch").await.pop()).await;
        rig.adb.as_ref().unwrap().run(&["disconnect", &rig.device["lab/".len()..]]).await;
    };
    let (results, ()) =
        tokio::join!(rig.test(rig.home.path().join("run"), &settings, &devices), unplug);
    assert_eq!(
        results.count(CaseStatus::Passed) + results.count(CaseStatus::Flaky),
        6,
        "{results:?}"
    );
    assert!(results.complete && results.notes[0].contains("dropped out"), "{results:?}");

    let results = rig.test(rig.home.path().join("run"), &settings, &devices[..1]).await;
    assert!(!results.complete && results.count(CaseStatus::Skipped) == 6);
}

#[tokio::test]
async fn no_part_or_form_of_a_credential_reaches_a_report() {
    let rig = Rig::new().await;
    let mut settings = rig.test_settings();
    settings.variables = [("accessKey".into(), format!("zebra/{}", "9 x".repeat(200)))].into();
    for command in [
        "launchApp: ${accessKey}",
        "setOrientation: ${accessKey}",
        "repeat: {times: '${accessKey}', commands: []}",
        "evalScript: ${throw new Error(accessKey)}",
        "evalScript: ${throw new Error(encodeURIComponent(accessKey))}",
    ] {
        let report = failure(&rig.flow_with(&format!("---\n- {command}"), &settings).await);
        assert!(report.contains("[secret]") && !report.contains("zebra"), "{report}");
    }
}
