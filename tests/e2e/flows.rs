//! Flows, the suites that test them, recordings and replays.

use serde_json::{Value, json};

use crate::program::Program;

const HEAD: &str = r#"[package]
name = "local/mine"
version = "1.0.0"
[[skill]]
name = "local.mine"
description = "Mine"
capabilities = ["observe", "launch", "tap", "swipe", "text", "keys", "call"]
apps = ["com.example.*", "@settings"]
calls = ["ui.find"]
secrets = ["shop"]
input.properties.word.type = "string"
steps = [
"#;

/// The first step is on line 13.
pub fn flow(steps: &str) -> String {
    format!("{HEAD}{}\n]\n", steps.trim())
}

fn with(steps: &str) -> Program {
    let program = Program::new();
    program.write("skill.toml", flow(steps));
    program
}

fn id(task: &Value) -> &str {
    task["id"].as_str().unwrap()
}

#[test]
fn every_kind_of_step_runs() {
    let program = with(
        r#"{ open_settings = "display" },
        { open = "settings" },
        { repeat = 9, until = "About phone", steps = [{ scroll = "down" }] },
        { swipe = "down" },
        { scroll_to = "Battery" },
        { open = "com.example.shop" },
        { tap = "Accept cookies", optional = true },
        { read = "Desk lamp", line = 2, as = "price" },
        { read = "role=button", line = 1, all = true, as = "rows" },
        { tap = "Sign in" },
        { type = "{word} at {price}", into = "Email" },
        { secret = "shop", into = "Password" },
        { key = "hide_keyboard" },
        { call = "ui.find", input = { target = "Email" }, as = "email" },
        { open = "com.example.notes" },
        { wait = "Shopping list" },
        { long_press = "Shopping list" },
        { expect = "Delete this note?" },"#,
    );
    program.write(
        "tests.toml",
        r#"[[case]]
        name = "all"
        input = { word = '"{price}" \' }
        secrets.shop = { app = "com.example.shop", value = "hunter22" }
        approve = true
        verified = true
        output = { price = "$24.00", email.elements = [{ text = '"{price}" \ at $24.00' }] }
        [[case]]
        name = "a flow is asked like any other skill"
        input = { word = "a" }
        secrets.shop = { app = "com.example.shop", value = "hunter22" }
        error = "APPROVAL_REQUIRED"
        "#,
    );
    let results = program.json("skill test");
    assert_eq!(results["failed"], 0, "{results:#}");
    assert!(
        results["cases"][0]["task"]["output"]["rows"].as_array().unwrap().contains(&json!("Cart"))
    );
    assert!(!results.to_string().contains("hunter22"));
}

#[test]
fn a_flow_has_only_its_manifests_authority() {
    let program = with(r#"{ open = "org.example.forecast", optional = true }"#);
    let ran = program.run("run .");
    assert!(
        ran.exit == 3
            && ran.out.contains("OUT_OF_SCOPE")
            && ran.out.contains("line 8 of skill.toml"),
        "{}",
        ran.out
    );
    let task = with(r#"{ open = "com.example.shop" }, { tap = "{word}" }"#)
        .json("run . 'word=role=button nth=1'");
    assert_eq!(task["error"]["code"], "TARGET_NOT_FOUND");
    let task = with(
        r#"{ open = "settings" }, { repeat = 2, until = "Never", steps = [{ scroll = "down" }] }"#,
    )
    .json("run .");
    assert_eq!(
        (&task["error"]["code"], task["steps"].as_array().unwrap().len()),
        (&json!("NOT_VERIFIED"), 3)
    );
}

#[test]
fn a_mistake_in_a_flow_has_its_line_and_a_fix() {
    let cases = [
        ("{ tapp = 'A' }", "unknown field `tapp`", "Did you mean tap or"),
        ("{ tap = 'A', key = 'back' }", "has both tap and key", "two steps"),
        ("{ drag = 'A' }", "drag needs to", "to = "),
        ("{ tap = 'A', else = [] }", "else needs when", ""),
        ("{ for_each = 'A', as = 'a', steps = [] }", "takes a list", ""),
        ("{ tap = 'matches=(' }", "not a regular expression", ""),
        ("{ key = 'bakc' }", "no key \"bakc\"", "Did you mean back?"),
        ("{ tap = '{wrod}' }", "{wrod} is no input", "Did you mean word?"),
        ("{ call = 'ui.tap' }", "not among the calls", "line 9 of skill.toml"),
        ("{ repeat = 101, steps = [] }", "from 1 to 100", ""),
        ("{ tap = 'rol=button' }", "rol", "role"),
        ("{ tap = “A” }", "", "curly quotes"),
        ("{ tap\u{a0}= \"A\" }", "", "no-break"),
        ("'tap A'", "a step such as", ""),
    ];
    for (step, message, hint) in cases {
        let error = &with(&format!("{{ key = 'home' }},\n{step}")).json("skill build")["error"];
        let says = |key: &str, part: &str| error[key].as_str().unwrap_or_default().contains(part);
        assert!(
            says("message", "skill.toml, line 14: ")
                && says("message", message)
                && says("hint", hint),
            "{error}"
        );
    }
}

#[test]
fn a_failed_case_tells_its_story_in_text_and_junit() {
    let program = with(
        r#"{ open = "com.example.shop" },
        { tap = "Cookies", optional = true },
        { tap = "{word}", seconds = 0 },"#,
    );
    let cases = r#"[[case]]
        name = "passes"
        input.word = "Cart"
        [[case]]
        name = "<fails> & \u001b"
        input.word = "Kart"
        [[case]]
        name = "wrong"
        input.word = "Cart"
        output.total = 1
        screen = "Order placed"
        verified = true"#;
    // As Notepad saves it.
    program.write("tests.toml", format!("\u{feff}{}", cases.replace('\n', "  \r\n")));
    let ran = program.run("skill test --junit out/results.xml");
    let xml = std::fs::read_to_string(program.folder.path().join("out/results.xml")).unwrap();
    for part in [
        "tests.toml, line 4: it failed with TARGET_NOT_FOUND",
        "tap label=",
        "skipped the step on line 14",
        "at skill.toml, line 15",
        "Desk lamp | $24.00",
        "output.total is null, not 1",
        "verified is false, not true",
        "does not hold on the last screen: Order placed",
    ] {
        assert!(ran.out.contains(part) && xml.contains(part), "{part}\n{}\n{xml}", ran.out);
    }
    assert!(
        ran.exit == 1 && ran.out.ends_with("1 passed, 2 failed\n") && !ran.out.contains('\u{1b}')
    );
    assert!(
        xml.contains(r#"tests="3""#)
            && xml.contains(r#"failures="2""#)
            && xml.contains("&lt;fails&gt; &amp;")
    );
    program.ok("skill test --case passes");

    for (line, fix) in [
        ("faults = ['dead-tuch']", "dead-touch"),
        ("sceren = 'A'", "screen"),
        ("skill = 'local.min'", "local.mine"),
    ] {
        program.write("tests.toml", format!("[[case]]\nname = 'a'\n{line}"));
        let ran = program.run("skill test");
        assert!(
            ran.exit == 2 && ran.err.contains("tests.toml, line 3") && ran.err.contains(fix),
            "{}",
            ran.err
        );
    }
}

#[test]
fn a_recording_replays_what_was_done_and_nothing_else() {
    let mut program = with(
        r#"{ open = "settings" }, { scroll_to = "About phone" }, { tap = "About phone" }, { key = "back" },
        { open = "com.example.shop" }, { tap = "Sign in" }, { type = "{word}", into = "Email" },
        { secret = "shop", into = "Password" }, { key = "hide_keyboard" }, { tap = "id=sign_in" },
        { expect = "contains=Signed" },"#,
    );
    program.environment.push(("SHOP", "hunter22".into()));
    program.ok("secret set shop --app com.example.shop --env SHOP --skill local.mine");
    program.ok(&format!(
        "virtual record phone -- {} run . word=ana --yes",
        env!("CARGO_BIN_EXE_thenar")
    ));
    let files = walkdir::WalkDir::new(program.folder.path().join("phone")).into_iter().flatten();
    let saved: String =
        files.filter_map(|file| std::fs::read_to_string(file.path()).ok()).collect();
    assert!(saved.contains("Signed in as ana") && !saved.contains("hunter22"));

    let case = "[[case]]\nname = 'a'\nphone = 'phone'\ninput.word = 'ana'\napprove = true\nverified = true\n";
    program.write(
        "tests.toml",
        format!("{case}secrets.shop = {{ app = 'com.example.shop', value = 'other value' }}"),
    );
    assert_eq!(program.json("skill test")["cases"][0]["task"]["notes"], json!([]));
    program.ok("skill test");
    let typing = r#"{ open = "com.example.shop" }, { tap = "Sign in" }, { type = "Zoë 茶", into = "Email" },
        { read = "id=email", as = "typed" }"#;
    program.write("skill.toml", flow(typing));
    for phone in ["generic", "phone"] {
        program.write(
            "tests.toml",
            format!("[[case]]\nname = 'a'\nphone = '{phone}'\noutput.typed = 'Zoë 茶'"),
        );
        program.ok("skill test");
    }
    program.write(
        "skill.toml",
        flow(r#"{ open = "com.example.shop" }, { tap = "Cart" }, { expect = "Pay now", seconds = 0 }"#),
    );
    let task = program.json("run . --device virtual:phone");
    assert_eq!(task["error"]["code"], "NOT_VERIFIED");
    let note = r#"changed nothing: tap "Cart". Recorded there: tap "Sign in"."#;
    assert!(task["notes"][0].as_str().unwrap().ends_with(note), "{task}");
    assert!(program.run("skill test").out.contains("was not recorded"));
    assert!(program.run("virtual record home").err.contains("neither empty nor a recording"));
}

#[test]
fn a_replay_needs_no_phone_and_names_the_first_difference() {
    let steps =
        r#"{ open = "com.example.shop" }, { tap = "Cart" }, { read = "id=total", as = "total" }"#;
    let mut program = with(steps);
    let task = program.json("run .");
    program.ok("virtual reset");
    program.environment.push(("ANDROID_SERIAL", "gone".into()));
    let replay = program.json(&format!("task replay {}", id(&task)));
    assert_eq!(
        (&replay["same"], &replay["output"]),
        (&json!(true), &json!({"total": "Total: $24.00"}))
    );

    program.write("skill.toml", flow(&steps.replace("Cart", "Help")));
    let ran = program.run(&format!("task replay {} --skill .", id(&task)));
    assert!(
        ran.exit == 1 && ran.out.starts_with("Call 2 differs") && ran.out.contains("Help"),
        "{}",
        ran.out
    );
    program.write("home/config.toml", "tape_hours = 0");
    assert!(program.run(&format!("task replay {}", id(&task))).err.contains("has no tape"));
}
