//! Components that misbehave, each built from its source in `tests/guests`. After each the host
//! still serves.

use serde_json::{Value, json};
use thenar_core::Task;
use thenar_engine::Loaded;

use crate::rig::{Rig, Told, guest, manifest, root, skill};

/// Runs a guest on Settings' first page, and checks how it ended and what reached the phone.
async fn contain(
    rig: &Rig,
    wasm: &[u8],
    lines: &str,
    input: Value,
    (ending, events): (&str, usize),
) -> Task {
    rig.go("Settings", &[]).await;
    let task = rig.submit(rig.request(skill(wasm, lines), input)).await;
    assert_eq!(
        if task.error.is_some() { task.failure() } else { "unverified".into() },
        ending,
        "{task:#?}"
    );
    assert_eq!((task.verified, rig.events().await.len()), (false, events), "{task:#?}");
    assert!(rig.run("settings.navigate", json!({"path": "Battery"})).await.verified);
    task
}

/// Defines a test for each guest: its capabilities, more of its manifest, its ending, and the input
/// it causes.
macro_rules! contained {
    ($($name:ident: $capabilities:literal, $more:literal => $ending:literal, $events:literal;)*) => {$(
        #[tokio::test]
        async fn $name() {
            let lines = manifest($capabilities, "com.android.settings", $more);
            contain(&Rig::new().await, &guest(stringify!($name)), &lines, Value::Null, ($ending, $events)).await;
        }
    )*};
}

contained! {
    endless_loop: "", "limits.seconds = 1" => "TIMED_OUT rejected", 0;
    endless_looking: "observe", "limits.seconds = 1" => "TIMED_OUT rejected", 0;
    long_sleep: "", "limits.seconds = 1" => "TIMED_OUT rejected", 0;
    memory_hog: "", "" => "LIMIT_EXCEEDED rejected", 0;
    deep_recursion: "", "" => "SKILL_TRAPPED failed", 0;
    output_flood: "", "" => "LIMIT_EXCEEDED rejected", 0;
    log_flood: "", "" => "LIMIT_EXCEEDED rejected", 0;
    argument_flood: "tap", "" => "LIMIT_EXCEEDED rejected", 0;
    handle_flood: "", "" => "LIMIT_EXCEEDED rejected", 0;
    tap_flood: "tap", "limits.actions = 5" => "BUDGET_EXCEEDED rejected", 0;
    call_itself: "call", "calls = ['local.test']" => "LIMIT_EXCEEDED rejected", 0;
    call_undeclared: "call tap", "" => "CAPABILITY_DENIED rejected", 0;
    call_for_capability: "call observe", "calls = ['ui.tap']" => "CAPABILITY_DENIED rejected", 0;
    call_for_scope: "call launch observe", "calls = ['app.open']" => "OUT_OF_SCOPE rejected", 0;
    launch_intent: "launch", "" => "OUT_OF_SCOPE rejected", 0;
    act_after_verifying: "tap verify", "" => "ALREADY_FINISHED failed", 1;
    verify_trivially: "verify", "" => "unverified", 0;
    ignore_failed_verify: "verify", "" => "NOT_VERIFIED failed", 0;
    claim_success: "observe", "postconditions = ['title=Battery']" => "NOT_VERIFIED failed", 0;
    claim_refusal: "tap", "" => "SKILL_FAILED failed", 1;
    ignore_refusal: "tap swipe observe", "" => "APPROVAL_REQUIRED failed", 3;
}

#[tokio::test]
async fn an_endless_loop_ends_long_before_the_default_deadline() {
    let task = contain(
        &Rig::new().await,
        &guest("endless_loop"),
        "",
        Value::Null,
        ("TIMED_OUT rejected", 0),
    )
    .await;
    assert!(task.error.unwrap().message.contains("computed for 10 s"));
}

#[tokio::test]
async fn a_panic_is_a_crash_with_its_message_in_the_log() {
    let task =
        contain(&Rig::new().await, &guest("panic"), "", Value::Null, ("SKILL_TRAPPED failed", 0))
            .await;
    assert!(task.logs[0].message.contains("on purpose"));
}

#[tokio::test]
async fn wasi_has_no_files_sockets_or_environment() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let input = json!({"port": listener.local_addr().unwrap().port()});
    let task =
        contain(&Rig::new().await, &guest("sockets_and_files"), "", input, ("unverified", 0)).await;
    assert_eq!(
        task.output,
        json!({"folders": 0, "variables": 0, "arguments": 0, "tcp": false, "udp": false, "dns": false})
    );
    assert!(listener.accept().is_err());
}

#[tokio::test]
async fn a_ref_from_another_app_or_from_nowhere_names_nothing() {
    let rig = Rig::new().await;
    rig.go("Shop", &["Cart"]).await;
    let real =
        rig.run("ui.find", json!({"target": "Pay now"})).await.ok()["elements"][0]["ref"].clone();
    for target in [real, json!("@e99999")] {
        contain(
            &rig,
            &guest("forged_ref"),
            &manifest("tap", "@settings", ""),
            json!({"ref": target}),
            ("TARGET_NOT_FOUND rejected", 0),
        )
        .await;
    }
}

#[tokio::test]
async fn another_apps_window_cannot_be_tapped() {
    let rig = Rig::stock().await;
    rig.fault("overlay").await;
    contain(
        &rig,
        &guest("other_window"),
        &manifest("observe tap", "@settings", ""),
        Value::Null,
        ("TARGET_COVERED rejected", 0),
    )
    .await;
}

#[tokio::test]
async fn a_tap_is_refused_when_the_foreground_changed_after_the_look() {
    let rig = Rig::new().await;
    rig.go("Settings", &[]).await;
    let request = rig.request(
        skill(&guest("look_then_tap"), &manifest("observe tap", "@settings", "")),
        Value::Null,
    );
    let intrude = async {
        crate::rig::until(async || (!rig.logged("dump").await.is_empty()).then_some(())).await;
        rig.phone.shell("monkey -p com.example.shop 1").await.unwrap()
    };
    assert_eq!(tokio::join!(rig.submit(request), intrude).0.failure(), "OUT_OF_SCOPE rejected");
    rig.go("Settings", &[]).await;
    rig.fault("steal-focus").await;
    assert_eq!(rig.tap("Battery").await.failure(), "TARGET_NOT_FOUND rejected");
    assert!(rig.events().await.is_empty());
}

/// A core module for the world `skill`, whose `run` calls `$f`.
fn module(body: &str) -> Vec<u8> {
    let text = format!(
        r#"(module (memory (export "memory") 1) {body}
            (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) i32.const 64)
            (func (export "run") (param i32 i32 i32 i32) (result i32) call $f i32.const 0))"#
    );
    let (mut wasm, mut resolve) = (wat::parse_str(text).unwrap(), wit_parser::Resolve::new());
    let (package, _) = resolve.push_dir(root().join("wit")).unwrap();
    let world = resolve.select_world(&[package], Some("skill")).unwrap();
    wit_component::embed_component_metadata(
        &mut wasm,
        &resolve,
        world,
        wit_component::StringEncoding::UTF8,
    )
    .unwrap();
    wasm
}

#[tokio::test]
async fn memories_tables_and_the_stack_are_capped_in_sum() {
    let rig = Rig::new().await;
    contain(&rig, &module("(func $f)"), "", Value::Null, ("unverified", 0)).await;
    let bodies = [
        "(memory 1000)".repeat(3) + "(func $f)",
        "(memory 0)".repeat(90) + "(func $f)",
        "(table 9000000 funcref)".repeat(2) + "(func $f)",
        "(func $f call $f)".into(),
    ];
    for body in bodies {
        contain(&rig, &module(&body), "", Value::Null, ("LIMIT_EXCEEDED rejected", 0)).await;
    }
}

#[test]
fn an_undeclared_import_is_refused_before_anything_runs() {
    // The manifest is swapped after packing, as `skill pack` would refuse it.
    let mut package = crate::rig::package(&guest("forged_ref"), "");
    let declared = package.windows(6).rposition(|window| window == br#""tap","#).unwrap();
    package[declared..declared + 6].fill(b' ');
    let error = Loaded::new("a.wasm", package).err().unwrap();
    assert_eq!(
        error.to_string(),
        "CAPABILITY_DENIED: local/test imports \"tap\", which its manifest does not declare"
    );
}
