//! Goals with no model: the rule planner, drafts and evaluation.

use serde_json::{Value, json};

use crate::http::Server;
use crate::model::{Model, call, tap};
use crate::program::{Program, eventually};

/// A Settings with no search, and pages and a switch that the virtual phone's does not have.
fn write_other_settings(program: &Program) {
    let row = |place: i32, label: &str, more: &str| {
        format!(
            "<node class='android.widget.TextView' package='com.android.settings' text='{label}' {more} bounds='[0,{}][1080,{}]'/>",
            place * 200,
            place * 200 + 200
        )
    };
    let switch = |on: bool| {
        row(1, "Use Flux‑Lock", &format!("clickable='true' checkable='true' checked='{on}'"))
    };
    let screens = [
        (
            "home",
            "Settings",
            row(1, "Gadgets", "clickable='true'") + &row(2, "Labs", "clickable='true'"),
        ),
        ("gadgets", "Gadgets", row(1, "Blank all gadgets", "clickable='true'")),
        ("off", "Labs", switch(false)),
        ("on", "Labs", switch(true)),
    ];
    std::fs::create_dir_all(program.folder.path().join("other/screens")).unwrap();
    for (name, title, rows) in screens {
        let (title, about) = (
            row(0, title, "resource-id='android:id/title'"),
            "package='com.android.settings' bounds='[0,0][1080,2400]'",
        );
        program.write(
            &format!("other/screens/{name}.xml"),
            format!(
                "<hierarchy activity='a.{}' {about}><node class='F' {about}>{title}{rows}</node></hierarchy>",
                name.len() / 4 + name.len() / 7
            ),
        );
    }
    let taps = [("home", 1, "gadgets"), ("home", 2, "off"), ("off", 1, "on")];
    let taps = taps.map(|(from, place, to)| {
        json!({"do": "tap", "from": from, "to": to, "area": [0, place * 200, 1080, place * 200 + 200]}).to_string()
    });
    program.write(
        "other/moves.jsonl",
        json!({"do": "open", "with": "com.android.settings/.Settings", "to": "home"}).to_string()
            + &taps.concat(),
    );
}

#[test]
fn rules_search_the_screens_of_any_settings() {
    let program = Program::new();
    write_other_settings(&program);
    let task = program.json("agent 'turn flux lock on' --device virtual:other");
    assert_eq!(
        (&task["verified"], &task["output"]["planner"]),
        (&json!(true), &json!("rules")),
        "{task:#}"
    );
    let taps: Vec<&Value> = task["steps"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|step| step["action"] == "tap")
        .map(|step| &step["element"])
        .collect();
    assert_eq!(json!(taps), json!(["Gadgets", "Labs", "Use Flux‑Lock"]));
    // A part of a name is never enough to set a switch.
    let error = program.json("agent 'turn on flux' --device virtual:other")["error"].take();
    assert_eq!(
        (error["code"].as_str(), error["hint"].as_str()),
        (Some("TARGET_NOT_FOUND"), Some("Did you mean Use Flux‑Lock?"))
    );
    let beyond = program.json("agent 'open notes and write a poem'");
    assert_eq!(
        (&beyond["error"]["code"], &beyond["steps"]),
        (&json!("GOAL_UNSUPPORTED"), &json!([]))
    );
    assert_eq!(program.run("agent 'open notes' --forbid app.opne").exit, 2);
    assert_eq!(
        program.json("agent 'open notes' --forbid app.*")["error"]["code"],
        "CAPABILITY_DENIED"
    );
}

#[test]
fn the_shipped_scenarios_start_and_rules_solve_those_in_their_forms() {
    let program = Program::new();
    let lines: Vec<Value> = ["settings", "virtual"]
        .iter()
        .flat_map(|suite| {
            program.json(&format!("eval {suite}"))["scenarios"].as_array().unwrap().clone()
        })
        .collect();
    let passed = lines.iter().filter(|line| line["passed"] == 1).count();
    println!("figure: the rule planner passes {passed} of {} scenarios", lines.len());
    assert!(lines.len() >= 20 && passed >= 19);
    for line in lines.iter().filter(|line| line["passed"] == 0) {
        let problem = line["scores"][0]["problems"][0].as_str().unwrap();
        assert!(problem.starts_with("GOAL_UNSUPPORTED"), "{line:#}");
    }
    assert!(!program.home().join("virtual-phone.json").exists());
}

const SUITE: &str = "name = 'mine'\nversion = '2'\n\
    [[scenario]]\nid = 'battery'\ngoal = 'battery'\nexpect = ['title=Battery']\nforbid = ['settings.open']\nmax_rounds = 4\n";

#[test]
fn eval_counts_each_kind_of_failure_and_scores_past_tasks() {
    let (model, program) = Model::with_program();
    program.write("suite.toml", format!("\u{feff}{}", SUITE.replace('\n', "\r\n")));
    let (arrives, finish) =
        (call("settings_navigate", json!({"path": "Battery"})), call("finish", json!({})));
    let busy = crate::model::Say::Raw(500, "retry-after: 0\r\n", String::new());
    let script = [
        vec![busy.clone(), arrives.clone(), finish.clone()],
        vec![call("settings_open", json!({"panel": "battery"})), arrives, finish],
        vec![tap("Moon"); 3],
        vec![call("app_open", json!({"app": "Shop"})), tap("Cart"), tap("Pay now")],
        vec![busy],
    ];
    model.will(&script.concat());
    let ran = program.run("eval suite.toml --repeat 5 --junit out.xml --json");
    let (total, scores) = (ran.json()["total"].take(), ran.json()["scenarios"][0]["scores"].take());
    assert_eq!(
        total["failures"],
        json!({"forbidden": 1, "model": 1, "no_progress": 1, "policy": 1})
    );
    assert_eq!(
        json!([
            ran.exit,
            total["passed"],
            total["rounds"],
            total["calls"],
            total["tokens"],
            total["retries"]
        ]),
        json!([1, 1, 12, 9, 11_110, 4])
    );
    let junit = std::fs::read_to_string(program.folder.path().join("out.xml")).unwrap();
    assert_eq!((junit.matches("<testcase").count(), junit.matches("<failure").count()), (5, 4));

    model.heard();
    let past = format!("eval suite.toml --task {}", scores[0]["task"].as_str().unwrap());
    assert!(program.ok(&past).starts_with("mine 2, with scripted\n"));
    for (expect, exit) in [("Battery percentage", 0), ("Dark theme", 1)] {
        program.write("suite.toml", SUITE.replace("title=Battery", expect));
        assert_eq!(program.run(&past).exit, exit);
    }
    assert!(model.heard().is_empty());
    for (wrong, why) in [
        (SUITE.replace("forbid", "steps"), "line 7"),
        (SUITE.replace("title=Battery", "a=b"), "line 3"),
        (SUITE.replace("expect", "#"), "needs app"),
    ] {
        program.write("suite.toml", wrong);
        let ran = program.run("eval suite.toml");
        assert!(ran.exit == 2 && ran.err.contains(why), "{}", ran.err);
    }
}

#[test]
fn over_rest_a_draft_is_confirmed_run_and_scored() {
    let server = Server::start("");
    assert_eq!(
        server.ask(&server.agent, "GET /v1/model-provider/status").json()["configured"],
        false
    );
    assert_eq!(
        server.post("/v1/goals/compile", json!({"goal": "buy a lamp"})).refusal(),
        "422 GOAL_UNSUPPORTED"
    );
    let draft = server.post("/v1/goals/compile", json!({"goal": "open internet settings"})).json();
    assert_eq!(server.ask(&server.agent, "GET /v1/tasks").json()["tasks"], json!([]));
    let mut input = draft["acceptance"].clone();
    input["goal"] = draft["goal"].clone();
    let id =
        server.post("/v1/tasks", json!({"skill": "agent.run", "input": input})).json()["id"].take();
    let path = format!("/v1/tasks/{}", id.as_str().unwrap());
    let task = eventually(|| {
        Some(server.ask(&server.agent, &format!("GET {path}")).json())
            .filter(|task| !task["duration_ms"].is_null())
    });
    assert_eq!(
        (&task["verified"], &task["output"]["acceptance"]),
        (&json!(true), &json!("caller"))
    );
    assert!(
        server.ask(&server.agent, &format!("GET {path}/events")).text().contains("event: round")
    );
    for (criteria, failure) in [
        (json!({}), Value::Null),
        (json!({"app": "com.android.settings", "expect": ["title=Internet"]}), Value::Null),
        (json!({"app": "com.example.shop"}), json!("acceptance")),
        (json!({"forbid": ["settings.*"]}), json!("forbidden")),
        (json!({"max_rounds": 1}), json!("budget")),
    ] {
        assert_eq!(server.post(&format!("{path}/evaluate"), criteria).json()["failure"], failure);
    }
    let stranger = server.program.ok("token create --role agent");
    assert_eq!(server.ask(stranger.trim(), &format!("POST {path}/evaluate")).status, 404);
}
