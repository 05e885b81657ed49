//! Secrets and personal data appear nowhere.

use serde_json::json;

use crate::program::Program;
use crate::rig::{guest, manifest, package};

const VALUE: &str = "Tr0ub4dor&3";

fn with_secret(value: &str, app: &str) -> Program {
    let mut program = Program::new();
    program.environment.push(("SHOP_PASSWORD", value.into()));
    program.ok(&format!(
        "secret set shop --app {app} --skill local.test --skill ui.type --env SHOP_PASSWORD"
    ));
    program
}

#[test]
fn a_secret_is_typed_and_never_seen_even_when_the_app_echoes_it() {
    let program = with_secret(VALUE, "com.example.shop");
    program.write(
        "a.wasm",
        package(
            &guest("reveal_secret"),
            &manifest(
                "observe launch tap text keys screenshot",
                "com.example.shop",
                "secrets = ['shop']",
            ),
        ),
    );
    assert_eq!(program.run("run a.wasm#local.test").exit, 3);
    let task = program.json("run a.wasm#local.test --yes");
    assert!(
        std::fs::read_to_string(program.home().join("virtual-phone.json")).unwrap().contains(VALUE)
    );
    let output = &task["output"];
    assert!(output["view"].as_str().unwrap().contains("You typed [secret]"), "{task:#}");
    assert_eq!((&output["guessed"], &output["deleted"]), (&json!(0), &json!("POLICY_DENIED")));
    let picture = image::open(
        program.home().join(format!("artifacts/{}.png", output["picture"].as_str().unwrap())),
    )
    .unwrap()
    .into_rgb8();
    assert_eq!([250, 380, 580].map(|y| picture.get_pixel(60, y).0), [[64, 64, 64]; 3]);
    let told = [
        task.to_string(),
        program.ok("run ui.observe"),
        program.ok("audit export"),
        program.ok("secret list"),
    ];
    assert_eq!(program.files_with("Tr0ub"), [""; 0]);
    assert!(told.iter().all(|text| !text.contains("Tr0ub")));
}

#[test]
fn a_secret_is_bound_to_its_app_and_its_skills() {
    let program = with_secret(VALUE, "com.example.shop");
    let code = |line: &str| program.json(line)["error"]["code"].clone();
    program.ok("run app.open app=Notes");
    program.ok("run ui.tap 'target=New note'");
    assert_eq!(code("run ui.type target=Note secret=shop --yes"), "POLICY_DENIED");
    assert_eq!(code("run ui.type target=Note secret=bank --yes"), "SECRET_UNAVAILABLE");
    program.ok("secret set shop --app com.example.notes --env SHOP_PASSWORD");
    for (more, refusal) in [("", "CAPABILITY_DENIED"), ("secrets = ['shop']", "POLICY_DENIED")] {
        program.write("a.wasm", package(&guest("script"), &manifest("text", "*", more)));
        assert_eq!(
            code(r#"run a.wasm#local.test --yes steps=[["secret","Note","shop"]]"#),
            refusal
        );
    }
    assert_eq!(program.json("run ui.type target=Note secret=shop")["verified"], true);
}

#[test]
fn a_secret_that_a_field_cuts_short_is_wiped_unseen() {
    let program = with_secret(&VALUE.repeat(8), "com.example.notes");
    program.write(
        "a.wasm",
        package(&guest("script"), &manifest("observe launch tap text", "*", "secrets = ['shop']")),
    );
    let task = program.json(r#"run a.wasm#local.test --input '{"steps":[["open","Notes"],["tap","New note"],["secret?","Title","shop"],["look"]]}'"#);
    assert_eq!(task["error"]["code"], "NOT_VERIFIED");
    assert!(!(task.to_string() + &program.ok("run ui.observe")).contains("Tr0ub"));
}

#[test]
fn passwords_and_personal_data_stay_out_of_the_journal() {
    let program = Program::new();
    // While another process has the database open, no exit clears its write-ahead log.
    let _server = program.listening("serve --port 0");
    program.ok("run app.open app=Shop");
    program.ok("run ui.tap 'target=Sign in'");
    assert_eq!(
        program.json(&format!("run ui.type target=Password text={VALUE} --yes"))["input"]["text"],
        "[secret]"
    );
    assert_eq!(program.files_with("Tr0ub"), [""; 0]);
    program.write("a.wasm", package(&guest("script"), ""));
    assert_eq!(
        program.json(r#"run a.wasm#local.test steps=[["log","ana@example.org"]]"#)["logs"][0]["message"],
        "[email]"
    );
    assert!(program.ok("run settings.navigate 'path=About phone'").contains("358240051111110"));
    program.write("home/config.toml", "redact = true");
    assert!(program.ok("run ui.observe").contains("IMEI | [number]"));
}

#[test]
fn a_process_that_cannot_hide_a_secret_says_so() {
    let mut program = with_secret(VALUE, "com.example.shop");
    assert_eq!(program.json("run ui.observe")["notes"], json!([]));
    program.environment.pop();
    assert!(
        program.json("run ui.observe")["notes"][0]
            .as_str()
            .unwrap()
            .contains("SHOP_PASSWORD, which is not set")
    );
}
