use serde_json::json;
use thenar_package::{Manifest, Package, Scope, pack};

const GOOD: &str = r#"[package]
name = "acme/display"
version = "1.0.0"

[[skill]]
name = "acme.go"
description = "Goes"
capabilities = ["tap"]
apps = ["com.example.*"]
input.required = ["to"]
input.properties = { to = { type = "string" }, times = { type = "integer", default = 1 } }
"#;

fn read(text: &str) -> thenar_core::Result<Manifest> {
    Manifest::parse("skill.toml", text.as_bytes())
        .and_then(|manifest| manifest.check("skill.toml").map(|()| manifest))
}

#[test]
fn each_mistake_has_its_line_and_its_cause() {
    let cases = [
        ("capabilities", "capabilites", "line 8: unknown field `capabilites`"),
        ("\"tap\"", "\"shell\"", "line 8: unknown variant `shell`"),
        ("acme/display", "display", "line 1: the package's name \"display\" is not publisher/name"),
        ("1.0.0", "one", "line 1: the version \"one\" is not like 1.0.0"),
        ("acme.go", "ui.tap", "line 6: the skill's name \"ui.tap\" must start with its publisher"),
        ("apps = [\"com.example.*\"]", "", "line 5: \"acme.go\" has capabilities but no apps"),
        ("com.example.*", "@games", "line 9: there is no app group \"@games\""),
        (
            "input.required",
            "limits.seconds = 0\ninput.required",
            "line 10: limits.seconds must be from 1 to 3600",
        ),
        (
            "input.required",
            "calls = ['ui.tap']\ninput.required",
            "line 10: \"acme.go\" has calls but not the capability \"call\"",
        ),
        (
            "type = \"string\"",
            "'$ref' = 'file:///schema.json'",
            "line 10: the input schema uses $ref",
        ),
        ("com.example.*", "Notes", "line 9: \"Notes\" is not a package id"),
        (
            "[\"to\"]",
            "[\"too\"]",
            "line 10: input.required names \"too\", which is not among input.properties",
        ),
        (
            "default = 1",
            "default = 'one'",
            "line 10: the default of \"times\" does not fit its schema",
        ),
        ("\"string\"", "'str'", "line 10: the schema is not valid at input.properties.to.type"),
        (
            "default = 1",
            "required = true",
            "line 10: the schema is not valid at input.properties.times.required",
        ),
        (
            "[package]",
            "format = 2\nnovel = 1\n[package]",
            "line 1: this thenar reads manifests of format 1, not 2",
        ),
    ];
    read(GOOD).unwrap();
    for (good, bad, message) in cases {
        let error = read(&GOOD.replace(good, bad)).unwrap_err();
        assert!(error.message.starts_with(&format!("skill.toml, {message}")), "{error}");
    }
    assert!(
        read(&GOOD.replace("[[skill]]", "[skill]"))
            .unwrap_err()
            .hint
            .unwrap()
            .contains("double brackets")
    );
}

#[test]
fn input_is_checked_and_completed() {
    let skill = read(GOOD).unwrap().skills.remove(0);
    assert_eq!(
        skill.accept(json!({"to": "a", "times": null})).unwrap(),
        json!({"to": "a", "times": 1})
    );
    assert_eq!(
        skill.accept(json!({"to": "a", "time": 2})).unwrap_err().hint.unwrap(),
        "Did you mean times?"
    );
    assert!(skill.accept(json!({})).unwrap_err().message.contains("\"to\" is a required property"));
    assert_eq!(
        skill.accept(json!({})).unwrap_err().hint.unwrap(),
        "It takes: to (string, required), times (integer)."
    );
    assert!(
        !skill
            .accept(json!({"to": "a", "times": "hunter2"}))
            .unwrap_err()
            .message
            .contains("hunter2")
    );
}

#[test]
fn settings_implies_its_group_and_nothing_else() {
    let scope = Scope::new(&["com.android.settings".into()]).unwrap();
    assert!(scope.contains("com.google.android.settings.intelligence"));
    assert!(!scope.contains("com.android.settings.stranger") && !scope.contains(""));
}

#[test]
fn a_package_has_one_manifest_and_imports_only_what_it_declares() {
    let component = |import: &str| {
        wat::parse_str(format!(
            r#"(component (import "{import}" (instance $i)) (export "run" (instance $i)))"#
        ))
        .unwrap()
    };
    let packed = |wasm: &[u8]| pack("a.wasm", wasm, &read(GOOD).unwrap());
    let good = packed(&component("thenar:skill/tap@1.0.0")).unwrap();
    assert_eq!(Package::read("a.wasm", &good).unwrap().manifest.text, GOOD);
    assert!(packed(&good).unwrap_err().message.contains("has a manifest already"));
    assert_eq!(
        packed(&component("thenar:skill/text@1.0.0")).unwrap_err().code,
        "CAPABILITY_DENIED"
    );
    assert_eq!(packed(&component("acme:adb/shell")).unwrap_err().code, "CAPABILITY_DENIED");
    for length in 0..good.len() {
        assert!(Package::read("a.wasm", &good[..length]).is_err(), "{length}");
    }
}
