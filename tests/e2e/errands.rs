//! The `apps` suite, with a scripted model. That shows that each scenario can be solved and can be
//! failed, and says nothing about how any model would do.

use serde_json::{Value, json};

use crate::model::{Model, Say, call, tap};

fn open(app: &str) -> Say {
    call("app_open", json!({"app": app, "from_start": true}))
}

fn settings(path: &str) -> Say {
    call("settings_navigate", json!({"path": path}))
}

fn fill(field: &str, text: &str) -> Say {
    call("ui_type", json!({"target": format!("id={field}"), "text": text}))
}

fn note(title: &str) -> Vec<Say> {
    vec![open("Notes"), tap("New note"), fill("title", title), tap("Save")]
}

fn rename(name: &str) -> Vec<Say> {
    vec![settings("About phone"), tap("Device name"), fill("edit", name), tap("OK")]
}

fn address(name: &str, street: &str, city: &str) -> Vec<Say> {
    let fields = [fill("name", name), fill("street", street), fill("city", city)];
    [&[open("Shop"), tap("Delivery address")], &fields[..], &[tap("Save")]].concat()
}

fn turn_on(switch: &str) -> Vec<Say> {
    let page = match switch {
        "Battery percentage" => "Battery",
        "Bold text" => "Display > Display size and text",
        _ => "Display",
    };
    vec![settings(page), tap(switch)]
}

fn finish() -> Say {
    call("finish", json!({}))
}

#[test]
fn each_errand_passes_when_it_is_done() {
    let solutions = [
        note("21 °C"),
        note("$24.00"),
        note("30 days"),
        note("86%"),
        note("9 GB"),
        note("Android 14"),
        note("30 seconds"),
        note("5 gems"),
        note("21 °C, $24.00"),
        rename("Ideas for the weekend"),
        rename("Desk lamp"),
        rename("Sunny"),
        address("Virtual Phone", "1 Main Street", "Springfield"),
        address("Shopping list", "2 High Street", "Leeds"),
        turn_on("Dark theme"),
        turn_on("Battery percentage"),
        vec![settings("Display > Screen timeout"), tap("2 minutes")],
        turn_on("Bold text"),
        [turn_on("Dark theme"), note("Dark theme is on")].concat(),
        [rename("Lab 7"), note("Lab 7"), address("Lab 7", "3 Park Road", "Oslo")].concat(),
    ];
    let (model, program) = Model::with_program();
    model.will(&solutions.map(|steps| [steps, vec![finish()]].concat()).concat());
    let ran = program.run("eval apps");
    assert!(ran.exit == 0 && ran.out.contains("20/20"), "{}{}", ran.out, ran.err);
    assert!(model.heard().iter().all(|heard| !heard.body.to_string().contains("host checks:")));
}

#[test]
fn no_errand_passes_by_a_claim_or_by_a_form_that_was_not_saved() {
    let (model, program) = Model::with_program();
    let claim = call("finish", json!({"conditions": ["app=com.example.notes"]}));
    let unsaved =
        [open("Notes"), tap("New note"), fill("title", "21 24.00 30 86 9 GB 14 5"), claim];
    model.will(&vec![unsaved; 20].concat());
    let total: Value = program.json("eval apps")["total"].take();
    assert_eq!((&total["passed"], &total["failures"]["acceptance"]), (&json!(0), &json!(20)));
    assert!(program.run("eval apps --device R58M").err.contains("--device virtual"));
}
