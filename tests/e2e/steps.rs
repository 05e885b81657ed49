//! Branches, loops, retries and includes in flows, and `ui.steps`.

use serde_json::{Value, json};
use thenar_core::Task;

use crate::flows::flow;
use crate::mcp::{Client, text};
use crate::model::{Model, call};
use crate::program::Program;
use crate::rig::{Rig, Told};

async fn steps(rig: &Rig, steps: Value) -> Task {
    rig.run("ui.steps", json!({"steps": steps})).await
}

#[tokio::test(start_paused = true)]
async fn steps_branch_loop_and_read_fields() {
    let rig = Rig::new().await;
    let add = json!([{"tap": "New note"},
        {"type": "{note.title} {other.title}", "into": "id=title"}, {"tap": "Save"}]);
    let task = steps(&rig, json!([
    {"open": "Notes"},
    {"when": "Cookies", "steps": [{"tap": "Reject"}], "else": [{"info": true, "as": "phone"}]},
    {"tap": "Nothing", "when": "{phone.locked}", "seconds": null},
    {"when": "{phone.awake}", "steps": [{"for_each": [{"title": "A"},
    {"title": "API {phone.api_level}"}], "as": "note", "steps": add}]},
    {"expect": r"matches=^API.\d{2} count=1"},
])).await;
    assert!(task.verified && task.text("view").contains("API 34"), "{task:#?}");
    assert!(rig.control("get notes").await.starts_with("API 34 {other.title}\nA {other.title}\n"));

    rig.control("log clear").await;
    for (wrong, message) in [
        (json!({"tapp": "A"}), "step 2: this step does nothing"),
        (json!({"include": "a.toml"}), "step 2: ui.steps takes no include"),
        (json!({"retry": 1, "steps": [{"tap": 5}]}), "step 2.1: tap takes text"),
        (json!("tap"), "is not"),
    ] {
        let error = rig
            .machine
            .tasks
            .run(rig.named("ui.steps", json!({"steps": [{"key": "home"}, wrong]})))
            .await
            .unwrap_err();
        assert!(error.is("INVALID_ARGUMENT") && error.message.contains(message), "{error}");
    }
    assert_eq!(rig.events().await, [""; 0]);
    let missing =
        steps(&rig, json!([{"info": true, "as": "phone"}, {"tap": "{phone.colour}"}])).await;
    assert_eq!(missing.error.unwrap().message, "step 2: there is no value for {phone.colour}");
}

#[tokio::test(start_paused = true)]
async fn a_retry_is_new_input_and_follows_no_payment_and_no_doubt() {
    let rig = Rig::new().await;
    let retried = |target: &str| {
        json!({"steps": [{"retry": 2, "steps": [{"open": "Shop"},
        {"tap": "Cart"}, {"tap": target}, {"expect": "Never", "seconds": 0}]}]})
    };
    let harmless = rig.approved("ui.steps", retried("Desk lamp")).await;
    assert_eq!((harmless.failure().as_str(), harmless.steps.len()), ("NOT_VERIFIED failed", 9));

    let paid = rig.approved("ui.steps", retried("Pay now")).await;
    assert_eq!((paid.steps.len(), rig.control("get payments").await.as_str()), (3, "1"));
    assert!(paid.logs[0].message.contains("may have paid"));

    rig.fault("helper-dies").await;
    let doubtful = rig.approved("ui.steps", retried("Desk lamp")).await;
    assert_eq!((doubtful.failure().as_str(), doubtful.steps.len()), ("DRIVER_FAILED unknown", 2));
}

#[tokio::test(start_paused = true)]
async fn each_step_is_judged_as_the_skill_that_it_replaces() {
    let rig = Rig::new().await;
    rig.lend_secret("shop", "com.example.shop", "hunter22").await;
    let sign_in =
        json!([{"open": "Shop"}, {"tap": "Sign in"}, {"secret": "shop", "into": "id=password"}]);
    let lift = |skill: &str| {
        format!("[[rule]]\neffect = 'allow'\nskill = '{skill}'\nguard = 'sensitive-field'\n")
    };
    rig.policy(&lift("ui.steps"));
    assert_eq!(steps(&rig, sign_in.clone()).await.failure(), "APPROVAL_REQUIRED failed");
    rig.policy(&lift("ui.type"));
    let task = steps(&rig, sign_in.clone()).await;
    assert!(task.verified, "{task:#?}");
    assert_eq!(
        task.steps.iter().map(|step| step.skill.as_str()).collect::<Vec<_>>(),
        ["app.open", "ui.tap", "ui.type"]
    );
    for denied in ["app.open", "ui.tap", "ui.type", "ui.steps"] {
        rig.policy(&format!("{}[[rule]]\neffect = 'deny'\nskill = '{denied}'", lift("ui.type")));
        assert!(
            steps(&rig, sign_in.clone()).await.failure().starts_with("POLICY_DENIED"),
            "{denied}"
        );
    }
}

#[test]
fn steps_are_no_way_around_what_is_hidden_forbidden_or_strict() {
    let (model, program) = Model::with_program();
    let typing = json!({"steps": [{"open": "Notes"},
        {"when": "Notes", "steps": [{"type": "a", "into": "Title"}]}]});
    model.will(&[call("ui_steps", typing.clone()), call("ui_steps", typing.clone())]);
    let task =
        program.json(r#"run agent.run --input '{"goal": "write a poem", "forbid": ["ui.type"]}'"#);
    assert!(
        task["steps"] == json!([])
            && task["error"]["message"].as_str().unwrap().contains("work of ui.type"),
        "{task:#}"
    );

    let program = Program::new();
    program.write("home/config.toml", "mcp.hide = ['ui.type']");
    let mut client = Client::start(&program, "2025-11-25", false);
    assert!(text(&client.call("ui_steps", typing)).contains("work of ui.type"));
    program.write("home/policy.toml", "profile = 'strict'");
    assert!(
        text(&client.call("ui_steps", json!({"steps": [{"key": "home"}]})))
            .starts_with("SKILL_NOT_FOUND")
    );
}

#[test]
fn a_flow_types_fields_and_numbers_as_they_are() {
    let program = Program::new();
    let steps = r#"{ open = "com.example.notes" }, { call = "ui.find", input = { target = "New note" }, as = "f" }, { tap = "New note" }, { type = "{f.found} {f.elements.0.role} {word}", into = "id=title" },"#;
    program.write("skill.toml", flow(steps).replace("word.type = \"string\"", "word = {}"));
    assert_eq!(program.json("run . word=1.10")["verified"], true);
    assert!(program.ok("run ui.observe").contains("= true button 1.10"));
}

#[test]
fn included_steps_go_into_the_package_and_keep_their_places() {
    let program = Program::new();
    std::fs::create_dir(program.folder.path().join("parts")).unwrap();
    program.write("skill.toml", flow(r#"{ include = "parts/cart.toml" },"#));
    program.write("parts/cart.toml", "\u{feff}steps = [\r\n{ include = 'parts/open.toml' },\r\n{ tap = '{word}', seconds = 0 },\r\n{ expect = 'Pay now' },\r\n]");
    program.write("parts/open.toml", "steps = [{ open = 'com.example.shop' }]");
    program.ok("skill build");
    for (content, message) in [
        ("steps = [{ include = 'parts/cart.toml' }]", "includes itself"),
        (
            "steps = [\n{ key = 'bakc' }]",
            "skill.toml, line 13: parts/open.toml, line 2: there is no key",
        ),
        ("steps = [{ wake = true }]", "does not have the capability \"state\""),
        ("steps = [{ include = 'none.toml' }]", "none.toml cannot be read"),
        ("steps = [{ include = '/etc/hostname' }]", "not a relative path"),
    ] {
        program.write("parts/open.toml", content);
        let error = &program.json("skill build")["error"];
        assert!(error["message"].as_str().unwrap().contains(message), "{error}");
    }
    std::fs::remove_dir_all(program.folder.path().join("parts")).unwrap();
    assert_eq!(program.json("run mine.wasm word=Cart")["verified"], true);
    assert_eq!(
        program.json("run mine.wasm word=Kart")["error"]["details"]["stack"],
        json!(["parts/cart.toml, line 3", "skill.toml, line 13"])
    );
}

#[test]
fn gestures_and_changes_of_state_are_learned_and_replayed() {
    let program = Program::new();
    let steps = json!({"steps": [
        {"set_state": "dark_mode", "to": "on"}, {"open": "Notes"},
        {"drag": "Shopping list", "to": "Ideas for the weekend"},
        {"open": "Shop"}, {"tap": "Store map"}, {"tap": "Floor plan", "count": 2},
        {"pinch": 0.5, "within": "Floor plan"},
        {"open_settings": "sound"}, {"set": "Media volume", "percent": 30}, {"key": "back"},
        {"open": "Shop"}, {"tap": "Delivery address"}, {"type": "Ana", "into": "id=name"},
        {"type": " Lee", "append": true},
    ]});
    let task = program.json(&format!("run ui.steps --yes --input '{steps}'"));
    let id = task["id"].as_str().unwrap();
    assert_eq!(program.json(&format!("task replay {id}"))["same"], true, "{task:#}");
    program.ok(&format!("skill learn {id} -o learned"));
    let learned =
        std::fs::read_to_string(program.folder.path().join("learned/skill.toml")).unwrap();
    for part in [
        "set_state = \"dark_mode\"",
        "to = \"Ideas for the weekend\"",
        "count = 2",
        "pinch = 0.5",
        "percent = 30",
        "append = true",
    ] {
        assert!(learned.contains(part), "{part}\n{learned}");
    }
    program.ok("virtual reset");
    assert_eq!(program.json("run ./learned --yes")["verified"], true);
}

#[tokio::test]
async fn the_steps_of_one_call_may_have_refs() {
    let rig = Rig::new().await;
    rig.go("Shop", &["Delivery address"]).await;
    let fields = rig.run("ui.find", json!({"target": "role=field"})).await.ok()["elements"].clone();
    let typing = |(place, text): (usize, &str)| json!({"type": text, "into": fields[place]["ref"]});
    let all: Value = ["Ana", "1 Long Road", "Ulm"].into_iter().enumerate().map(typing).collect();
    assert!(steps(&rig, all).await.verified);
    assert_eq!(rig.control("get street").await, "1 Long Road");
}
