//! Finding programs where installers put them, and the check of each driver.

use serde_json::Value;

use crate::program::{Program, refused, shell};
use crate::rig::{Adb, free_port, tools};

fn finding(program: &Program, name: &str) -> Value {
    let findings = program.json("doctor --device virtual")["findings"].take();
    findings.as_array().unwrap().iter().find(|one| one["name"] == name).unwrap().clone()
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the folders are Linux's")]
fn programs_are_found_with_no_path_and_no_variable() {
    let mut program = Program::with_adb(free_port());
    let home = program.folder.path().display().to_string();
    program.environment.push(("HOME", home.clone()));
    let install = r#"mkdir -p Android/Sdk/platform-tools .local/bin
        printf '#!/bin/sh\nexit 1' > Android/Sdk/platform-tools/adb; chmod +x Android/Sdk/*/adb
        ln -s "$(command -v tesseract)" .local/bin"#;
    let with_path = program.environment.clone();
    program.environment.push(("PATH", String::new()));
    assert_eq!(finding(&program, "ocr")["health"], "warning");
    refused(&program, "emulator create --key a", "TOOLCHAIN_MISSING", "no Android SDK");

    let without_path = std::mem::replace(&mut program.environment, with_path);
    shell(&program, install);
    program.environment = without_path;
    assert_eq!(finding(&program, "ocr")["health"], "ok");
    let entry = program.run("mcp config cursor").json();
    let adb = format!("{home}/Android/Sdk/platform-tools/adb");
    assert_eq!(entry["mcpServers"]["thenar"]["env"]["THENAR_ADB"], adb);
    let sdk = format!("the Android SDK in {home}/Android/Sdk has no");
    refused(&program, "emulator setup --accept-licence", "TOOLCHAIN_MISSING", &sdk);
}

#[test]
fn single_quotes_that_cmd_has_kept_are_explained() {
    let ran = Program::new().command("run ui.tap --input").arg("'{target:Cart}'").output().unwrap();
    assert!(String::from_utf8_lossy(&ran.stderr).contains("cmd.exe"));
}

fn verdicts(program: &Program) -> (i32, String) {
    let ran = program.run("driver check --json");
    let report = ran.json();
    let drivers = report["drivers"].as_array().unwrap().iter();
    let verdicts: Vec<_> =
        drivers.map(|one| format!("{} {}", one["driver"], one["status"])).collect();
    (ran.exit, verdicts.join(", ").replace('"', ""))
}

#[tokio::test(flavor = "multi_thread")]
async fn each_driver_is_checked_and_one_that_another_stands_in_for_fails() {
    let adb = Adb::start().await;
    let phone = thenar_virtual_phone::Phone::built_in();
    adb.connect(&phone).await;
    let program = Program::with_adb(adb.port);
    assert_eq!(verdicts(&program), (0, "helper passed, resident skipped, stock passed".into()));
    program.ok(&format!("driver install --from {}", tools().join("u2.jar").display()));
    assert_eq!(verdicts(&program), (0, "helper passed, resident passed, stock passed".into()));
    phone.shell("virtual fault resident-broken on").await.unwrap();
    assert_eq!(verdicts(&program), (1, "helper passed, resident failed, stock passed".into()));
}
