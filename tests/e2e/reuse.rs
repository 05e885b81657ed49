//! An agent that keeps what it learned, with a scripted model.

use serde_json::{Value, json};

use crate::mcp::{Client, REVISIONS, STATELESS, text};
use crate::model::{Model, Say, call, tap};
use crate::program::Program;
use crate::publisher::{key, source};

const NOTE_GOAL: &str = "Create a note with the title Call the dentist";

fn answer(is_yes: bool) -> Value {
    json!({"action": "accept", "content": {"approve": is_yes}})
}

fn write_note(client: &mut Client, title: &str) {
    for (tool, input) in [
        ("app_open", json!({"app": "Notes", "from_start": true})),
        ("ui_tap", json!({"target": "No such button"})),
        ("ui_tap", json!({"target": "New note"})),
        ("ui_type", json!({"target": "id=title", "text": title})),
        ("ui_tap", json!({"target": "Save"})),
    ] {
        client.call(tool, input);
    }
}

fn is_installed(program: &Program, skill: &str) -> bool {
    program.run(&format!("skill show {skill}")).exit == 0
}

fn notes(program: &Program) -> String {
    let state = std::fs::read(program.home().join("virtual-phone.json")).unwrap();
    serde_json::from_slice::<Value>(&state).unwrap()["values"]["notes"].to_string()
}

#[test]
fn a_client_learns_from_its_tasks_and_only_a_person_installs() {
    for revision in [REVISIONS[3], STATELESS] {
        let program = Program::new();
        let mut client = Client::start(&program, revision, true);
        write_note(&mut client, "Private words");
        program.ok("run settings.navigate path=Battery");
        let asked = json!({"name": "new_note", "last": 4, "install": true});

        client.answer = answer(false);
        assert!(text(&client.call("skill_learn", asked.clone())).starts_with("APPROVAL_DENIED"));
        assert!(!is_installed(&program, "local.new_note"));
        let question = client.questions[0]["params"]["message"].as_str().unwrap();
        assert!(question.contains("- in: com.example.notes\n"), "{question}");
        assert!(question.contains("tap = \"Save\""), "{question}");

        client.answer = answer(true);
        let learned = client.call("skill_learn", asked);
        assert_eq!(learned["structuredContent"]["installed"], true, "{learned}");
        assert!(!program.ok("skill show local.new_note --json").contains("Private words"));
        assert!(text(&client.call("local_new_note", json!({}))).starts_with("INVALID_ARGUMENT"));
        let ran = client.call("local_new_note", json!({"title": "Eggs"}));
        assert!(text(&ran).starts_with("succeeded, verified"), "{ran}");
        assert!(notes(&program).contains("Eggs"));

        client.call("settings_navigate", json!({"path": "Display"}));
        let again = client.call("skill_learn", json!({"name": "new-note", "install": true}));
        assert!(text(&again).starts_with("CONFLICT"), "{again}");
        assert_eq!(client.questions.len(), 2);
    }
}

#[test]
fn learning_is_refused_what_is_not_the_clients() {
    let mut program = Program::new();
    program.environment.push(("WORD", "correct-horse".into()));
    program.ok("secret set word --app com.example.shop --env WORD --skill local.sign_in");
    let others = program.json("run settings.navigate path=Battery")["id"].take();
    let mut client = Client::start(&program, REVISIONS[3], false);
    client.call("settings_navigate", json!({"path": "Display"}));
    for (arguments, code) in [
        (json!({"name": "a", "tasks": [others]}), "NOT_FOUND"),
        (json!({"name": "../a"}), "INVALID_ARGUMENT"),
        (json!({"name": "a", "last": 0}), "INVALID_ARGUMENT"),
        (json!({"name": "sign_in"}), "CONFLICT"),
    ] {
        let refused = client.call("skill_learn", arguments);
        assert!(text(&refused).starts_with(code), "{refused}");
    }
    assert_eq!(program.home().join("learned").read_dir().unwrap().count(), 0);
    let mut looking = Client::of(&program, "mcp --read-only", REVISIONS[3], true);
    assert_eq!(looking.call("skill_learn", json!({"name": "a"}))["isError"], true);

    let unasked = client.call("skill_learn", json!({"name": "display", "install": true}));
    assert!(text(&unasked).starts_with("APPROVAL_REQUIRED"), "{unasked}");
    assert!(!is_installed(&program, "local.display"));
    let file = text(&unasked).split("thenar skill install ").nth(1).unwrap().replace('"', "");
    program.ok(&format!("skill install {} --yes", file.lines().next().unwrap()));
    assert!(text(&client.call("local_display", json!({}))).starts_with("succeeded, verified"));
}

#[test]
fn a_client_finds_a_markets_package_and_asks_for_it() {
    let program = Program::new();
    program.ok(&format!("market init shop --key {}", key(&program, "acme")));
    program.write("skill.toml", source("acme/opener", "1.0.0", ""));
    program.ok("skill build -o a.wasm");
    program.ok("skill sign a.wasm --key acme");
    program.ok("market publish a.wasm --market shop --key acme");
    program.ok("market add shop");
    let mut client = Client::start(&program, STATELESS, true);
    let find = |client: &mut Client| {
        let found = client.call("skill_find", json!({"query": "some opener of things"}));
        found["structuredContent"]["packages"].clone()
    };
    let found = find(&mut client);
    assert_eq!(found[0]["package"], "acme/opener");
    assert!(found[0]["description"].as_str().unwrap().starts_with("[third-party text"));

    let install = json!({"install": "acme/opener"});
    let mut looking = Client::of(&program, "mcp --read-only", STATELESS, true);
    assert!(text(&looking.call("skill_find", install.clone())).starts_with("FORBIDDEN"));
    let unasked = Client::start(&program, STATELESS, false).call("skill_find", install.clone());
    assert!(text(&unasked).contains("thenar skill install acme/opener@1.0.0"), "{unasked}");
    for is_yes in [false, true] {
        client.answer = answer(is_yes);
        client.call("skill_find", install.clone());
        assert_eq!(is_installed(&program, "acme.opener"), is_yes);
    }
    assert!(client.questions[0].to_string().contains("Signed by acme"));
    assert_eq!(find(&mut client), json!([]));
}

fn note_script(title: &str) -> Vec<Say> {
    vec![
        call("app_open", json!({"app": "Notes", "from_start": true})),
        tap("New note"),
        call("ui_type", json!({"target": "id=title", "text": title})),
        tap("Save"),
        call("finish", json!({"conditions": ["title=Notes", title]})),
    ]
}

/// Has the model reach the goal, and learns `local.learned` from that. Gives the notes on it.
fn learn(model: &Model, program: &Program, goal: &str, script: &[Say]) -> String {
    model.will(script);
    let task = program.json(&format!("agent '{goal}'"));
    assert_eq!(task["verified"], true, "{task}");
    let learned = program.ok("skill learn --last 1 -o learned");
    program.ok("skill build learned -o learned.wasm");
    learned
}

/// The task, and whether the model was asked. It gives up at once.
fn pursue(model: &Model, program: &Program, words: &str) -> (Value, bool) {
    model.will(&[call("finish", json!({"gave_up": true}))]);
    let task = program.json(&format!("agent {words}"));
    (task, !model.heard().is_empty())
}

#[test]
fn an_installed_skill_reaches_its_goal_again_with_no_model() {
    let (model, program) = Model::with_program();
    learn(&model, &program, NOTE_GOAL, &note_script("Call the dentist"));
    assert!(pursue(&model, &program, &format!("'{NOTE_GOAL}'")).1, "it is not installed yet");
    program.ok("skill install learned.wasm --yes");

    let (task, asked) = pursue(&model, &program, "'create a note with the title Buy milk'");
    assert!(!asked && task["verified"] == true, "{task}");
    assert_eq!(task["output"]["skill"], "local.learned");
    assert_eq!(task["output"]["acceptance"], "skill");
    assert!(notes(&program).contains("Buy milk"));

    let before = notes(&program);
    for words in [
        "'Do not create a note with the title Ham'",
        "'Create a note with the title Ham but do not save it'",
        "'Create a note with the title Ham' --forbid ui.type",
        "'Create a note with the title Ham' --forbid local.learned",
    ] {
        assert!(pursue(&model, &program, words).1, "{words}");
    }
    assert_eq!(notes(&program), before);

    // It has acted, so a planner could do the same again.
    let (task, asked) = pursue(&model, &program, "'Create a note with the title Ham' --expect Jam");
    assert!(!asked && task["error"]["code"] == "NOT_VERIFIED", "{task}");
    assert_eq!(notes(&program).matches("Ham").count(), 1);

    let manifest = std::fs::read_to_string(program.folder.path().join("learned/skill.toml"));
    program.write("learned/skill.toml", manifest.unwrap() + "# Edited.\n");
    program.ok("skill build learned -o learned.wasm");
    program.ok("skill install learned.wasm --yes");
    assert!(pursue(&model, &program, &format!("'{NOTE_GOAL}'")).1);
}

#[test]
fn a_learned_skill_gives_way_only_before_any_effect_and_keeps_the_planners_rules() {
    let (model, program) = Model::with_program();
    let script = [
        call("app_open", json!({"app": "Shop", "from_start": true})),
        tap("Cart"),
        tap("Pay now"),
        call("finish", json!({"conditions": ["Order placed"]})),
    ];
    program.write("home/policy.toml", "[[rule]]\neffect = 'allow'\nguard = 'pay'");
    learn(&model, &program, "Pay the 24 dollars in my cart", &script);
    program.ok("skill install learned.wasm --yes");
    program.write("home/policy.toml", "profile = 'standard'");

    assert!(pursue(&model, &program, "'Pay the 240 dollars in my cart'").1);
    let (task, asked) = pursue(&model, &program, "'Pay the 24 dollars in my cart'");
    assert!(!asked && task["error"]["code"] == "APPROVAL_REQUIRED", "{task}");
    assert_eq!(program.payments(), 1);

    let page = r#"<node class="a" package="a.other" text="Hello" bounds="[0,0][1080,2400]"/>"#;
    program.write("other.xml", format!("<hierarchy>{page}</hierarchy>"));
    let elsewhere = "'Pay the 24 dollars in my cart' --device virtual:other.xml";
    let (task, asked) = pursue(&model, &program, elsewhere);
    assert!(asked && task["rounds"][0]["calls"][0]["skill"] == "local.learned", "{task}");
}

#[test]
fn a_goal_that_depended_on_what_the_phone_showed_is_planned_each_time() {
    let weather = vec![call("app_open", json!({"app": "Weather"}))];
    for (goal, script) in [
        ("Note the temperature", note_script("21 °C")),
        ("Note Hat on a sunny day", [weather, note_script("Hat")].concat()),
    ] {
        let (model, program) = Model::with_program();
        assert!(learn(&model, &program, goal, &script).contains("will not run it by itself"));
        program.ok("skill install learned.wasm --yes");
        assert!(pursue(&model, &program, &format!("'{goal}'")).1);
    }
}
