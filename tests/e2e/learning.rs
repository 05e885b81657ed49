//! `skill learn`. It fails if the skill does not pass its own test.

use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use thenar_engine::{Approvals, Request};

use crate::mcp::Client;
use crate::model::{Model, call, tap};
use crate::program::Program;
use crate::rig::{Rig, Told};

/// The skill's part of the manifest.
#[track_caller]
fn learn(program: &Program, ids: &[Value], folder: &str) -> Value {
    let ids: Vec<&str> = ids.iter().map(|id| id.as_str().unwrap()).collect();
    program.ok(&format!("skill learn {} -o {folder}", ids.join(" ")));
    let text =
        std::fs::read_to_string(program.folder.path().join(folder).join("skill.toml")).unwrap();
    toml::from_str::<Value>(&text).unwrap()["skill"][0].take()
}

#[test]
fn a_planners_task_becomes_a_flow_without_its_detours() {
    let (model, program) = Model::with_program();
    let (back, down) = (call("ui_key", json!({"key": "back"})), call("ui_scroll", json!({})));
    let wander = [
        call("app_open", json!({"app": "Shop"})),
        call("ui_key", json!({"key": "home"})),
        tap("Settings"),
        tap("Battery"),
        back,
    ];
    let arrive = [
        down.clone(),
        down,
        tap("System"),
        tap("Date & time"),
        tap("Set time automatically"),
        tap("Set time automatically"),
        tap("Use 24-hour format"),
    ];
    model.will(
        &[
            wander.as_slice(),
            &arrive,
            &[call("finish", json!({"conditions": ["title=\"Date & time\""]}))],
        ]
        .concat(),
    );
    let id = program.json("agent 'use a 24-hour clock'")["id"].take();
    model.heard();
    let skill = learn(&program, &[id], "clock");
    let steps = json!([
        {"open": "com.android.settings"}, {"scroll_to": "System"}, {"tap": "System"}, {"tap": "Date & time"},
        {"tap": "label=\"Use 24-hour format\" checked=false", "optional": true},
        {"expect": "label=\"Use 24-hour format\" checked=true"}, {"expect": "title=\"Date & time\""},
    ]);
    assert_eq!(skill["steps"], steps);
    assert_eq!(
        json!([skill["capabilities"], skill["apps"]]),
        json!([["observe", "tap", "swipe", "launch"], ["com.android.settings"]])
    );
    program.ok("skill test clock");
    program.ok("virtual reset");
    // The second time, the switch is set already.
    for _ in 0..2 {
        assert_eq!(program.json("run ./clock")["verified"], true);
    }
    assert!(model.heard().is_empty());
}

#[test]
fn a_clients_taps_become_a_flow_with_inputs_and_no_refs() {
    let program = Program::new();
    let mut client = Client::start(&program, "2025-11-25", false);
    let mut run = |tool: &str, input| client.call(tool, input)["structuredContent"].take();
    let mut tasks = vec![
        run("app_open", json!({"app": "Notes"})),
        run("ui_find", json!({"target": "New note"})),
    ];
    tasks.push(run("ui_tap", json!({"target": tasks[1]["output"]["elements"][0]["ref"]})));
    tasks.push(run("ui_type", json!({"target": "Title", "text": "Say \"hi\" to {them}"})));
    tasks.push(run("ui_type", json!({"target": "id=title", "text": "Call Ann"})));
    tasks.push(run("ui_tap", json!({"target": "Done"})));
    let failed = run("ui_tap", json!({"target": "Nothing"}))["id"].take();
    let ids: Vec<Value> = tasks.iter().rev().map(|task| task["id"].clone()).collect();
    let skill = learn(&program, &ids, "note");
    let steps = json!([
        {"open": "com.example.notes"}, {"tap": "New note"}, {"type": "{title}", "into": "id=title"}, {"tap": "Done"},
        {"expect": "label=\"{title}\""}, {"expect": "title=\"Notes\""},
    ]);
    assert_eq!(
        (&skill["steps"], &skill["capabilities"]),
        (&steps, &json!(["observe", "tap", "text", "launch"]))
    );
    assert_eq!(program.json("run ./note 'title=Water id=x'")["verified"], true);

    for (id, folder, why) in [
        (&failed, "a", "did not succeed"),
        (&tasks[1]["id"], "b", "nothing to learn"),
        (&ids[0], "note", "not an empty folder"),
    ] {
        let ran = program.run(&format!("skill learn {} -o {folder}", id.as_str().unwrap()));
        assert!(ran.exit == 2 && ran.err.contains(why), "{}", ran.err);
    }
}

#[test]
fn a_check_that_will_not_follow_its_input_is_pointed_at() {
    for (check, is_tied) in [("contains=Leeds", false), ("'contains=\", Leeds\"'", true)] {
        let program = Program::new();
        program.ok("run app.open app=Shop");
        program.ok("run ui.tap target='Delivery address'");
        program.ok("run ui.type target=id=city text=Leeds");
        program.ok(&format!("run ui.tap target=Save --expect {check}"));
        let said = program.ok("skill learn --last 4 -o address");
        let note = "The check in step 5 holds the text that was typed for city";
        assert_eq!(said.contains(note), is_tied, "{said}");
        assert_eq!(program.run("run ./address city=York").exit, i32::from(is_tied));
    }
}

#[test]
fn passwords_become_secrets_and_what_may_have_had_an_effect_stays() {
    let program = Program::new();
    let lines = [
        "app.open app=Shop",
        "ui.tap 'target=Desk lamp'",
        "ui.tap 'target=Add to cart'",
        "ui.key key=back",
        "ui.key key=back",
        "ui.tap 'target=Sign in'",
        "ui.type target=Email text=ann@example.com",
        "ui.type target=id=password text=hunter2-x",
        "ui.tap target=id=sign_in",
        "ui.tap target=Cart",
        "ui.tap 'target=Pay now'",
    ];
    let skill = learn(
        &program,
        &lines.map(|line| program.json(&format!("run {line} --yes"))["id"].take()),
        "buy",
    );
    assert_eq!(
        (&skill["secrets"], &skill["steps"][2]),
        (&json!(["password"]), &json!({"tap": "Add to cart"}))
    );
    assert_eq!(
        skill["steps"].as_array().unwrap().last(),
        Some(&json!({"expect": "title=\"Order placed\""}))
    );
    for folder in [program.folder.path().join("buy"), program.home().join("tapes")] {
        let files = walkdir::WalkDir::new(folder)
            .into_iter()
            .flatten()
            .filter(|entry| entry.path().is_file());
        files.for_each(|file| {
            assert!(!std::fs::read_to_string(file.path()).unwrap().contains("hunter2"), "{file:?}")
        });
    }
}

#[test]
fn what_the_rule_planner_found_is_learned_however_it_searched() {
    let program = Program::new();
    for (place, goal) in
        ["turn off wifi", "turn on bold text", "open date and time settings", "open Weather"]
            .iter()
            .enumerate()
    {
        program.ok("virtual reset");
        learn(
            &program,
            &[program.json(&format!("agent '{goal}'"))["id"].take()],
            &format!("rule{place}"),
        );
        program.ok("virtual reset");
        assert_eq!(program.json(&format!("run ./rule{place}"))["verified"], true, "{goal}");
    }
}

#[test]
fn a_switch_that_was_set_already_is_still_set_by_the_flow() {
    let program = Program::new();
    program.ok("agent 'turn on dark theme'");
    program.ok("run ui.key key=home");
    learn(&program, &[program.json("agent 'turn on dark theme'")["id"].take()], "dark");
    program.ok("virtual reset");
    assert_eq!(program.json("run ./dark")["verified"], true);
}

#[test]
fn a_task_that_was_left_out_is_pointed_at() {
    let program = Program::new();
    let lines = [
        "app.open app=Notes",
        "ui.tap 'target=New note'",
        "ui.type target=Title text=Eggs",
        "ui.tap target=Done",
    ];
    let ids =
        lines.map(|line| program.json(&format!("run {line}"))["id"].as_str().unwrap().to_owned());
    assert!(
        !program
            .ok(&format!("skill learn {} -o whole", ids.join(" ")))
            .contains("The screen changed")
    );
    let learned = program.run(&format!("skill learn {} {} {} -o part", ids[0], ids[1], ids[3])).out;
    assert!(learned.contains(&format!("The screen changed before {}", ids[3])), "{learned}");
}

#[test]
fn typing_into_a_drawn_field_is_learned() {
    let program = Program::new();
    let lines =
        ["app.open app=Arcade", "ui.type 'target=Player name' text=Ana", "ui.tap target=Play"];
    let skill = learn(
        &program,
        &lines.map(|line| program.json(&format!("run {line}"))["id"].take()),
        "game",
    );
    assert_eq!(skill["steps"][1]["type"], "{player_name}");
}

#[tokio::test(flavor = "multi_thread")]
async fn seeded_walks_give_skills_that_pass_their_tests_and_end_on_the_same_screen() {
    let walks = std::env::var("THENAR_TEST_WALKS").map_or(6, |count| count.parse().unwrap());
    for seed in 0..walks {
        let (rig, mut random) = (Rig::new().await, rand::rngs::StdRng::seed_from_u64(seed));
        let mut ids = vec![
            rig.run("app.open", json!({"app": (["Settings", "Notes", "Shop"][seed as usize % 3])}))
                .await
                .id,
        ];
        for _ in 0..12 {
            let found =
                rig.run("ui.find", json!({"target": "enabled=true"})).await.ok()["elements"]
                    .clone();
            let element = &found[random.random_range(0..found.as_array().unwrap().len())];
            let task = match (random.random_range(0..8), element["role"].as_str().unwrap()) {
                (_, "field") => {
                    rig.run(
                        "ui.type",
                        json!({"target": element["ref"], "text": format!("word{}", ids.len())}),
                    )
                    .await
                }
                (0, _) => rig.run("ui.key", json!({"key": "back"})).await,
                (1, _) | (_, "list") => rig.run("ui.scroll", json!({})).await,
                _ => rig.tap(element["ref"].as_str().unwrap()).await,
            };
            ids.extend(task.error.is_none().then_some(task.id));
        }
        let folder = rig.home.path().join("walk");
        let project = thenar_author::learn(
            &rig.machine.engine,
            &ids,
            &folder,
            thenar_author::TypedText::KeptAsDefault,
        )
        .unwrap()
        .project;
        println!("seed {seed}:\n{}", project.manifest.text);
        let package = || thenar_engine::Loaded::new("walk", project.build().unwrap()).unwrap();
        let suite = thenar_author::Suite::read(&folder.join("tests.toml")).unwrap();
        let bench = thenar_author::TestRunner::new(package(), crate::rig::sandbox());
        let trial = bench.run(&suite, &suite.cases[0]).await.unwrap();
        assert!(trial.passed, "{:?}", trial.task.error);
        let fresh = Rig::new().await;
        let request = Request {
            approvals: Approvals::Yes,
            ..fresh.request(package().skills.remove(0), json!({}))
        };
        assert!(fresh.submit(request).await.verified);
        let page = async |rig: &Rig| rig.run("ui.observe", json!({})).await.text("title");
        assert_eq!(page(&fresh).await, page(&rig).await);
    }
}

#[test]
fn the_last_tasks_are_learned_without_the_failed_one_and_no_unsaved_form_passes() {
    let program = Program::new();
    program.ok("run ui.key key=home");
    program.ok("run app.open app=Notes");
    program.ok("run ui.tap target='New note'");
    program.ok("run ui.type target=id=title text=Milk");
    assert_eq!(program.run("run ui.tap target=Keep").exit, 1);
    program.ok("run ui.tap target=Save");
    program.ok("skill learn --last 4 -o note");
    program.ok("run ./note title=Eggs");

    // As if the tap on Save had done nothing.
    let manifest = std::fs::read_to_string(program.folder.path().join("note/skill.toml")).unwrap();
    let without_save: Vec<&str> = manifest.lines().filter(|line| !line.contains("Save")).collect();
    assert_eq!(without_save.len() + 1, manifest.lines().count(), "{manifest}");
    program.write("note/skill.toml", without_save.join("\n"));
    assert_eq!(program.run("run ./note title=Bread").exit, 1, "{manifest}");
}

#[tokio::test]
async fn a_task_that_a_person_may_have_helped_is_marked() {
    let rig = Rig::new().await;
    let steps = json!([{"open": "Shop"}, {"wait": "Pay now"}]);
    let id = rig.machine.tasks.start(rig.named("ui.steps", json!({"steps": steps}))).await.unwrap();
    let opened = async || {
        let task = rig.machine.store.journal.task(&id).unwrap();
        task.steps.into_iter().find(|step| step.status == thenar_core::StepStatus::Done)
    };
    crate::rig::until(opened).await;
    crate::takeover::take(&rig).await;
    crate::takeover::paused(&rig, &id).await;
    crate::takeover::press(&rig, "Cart").await;
    crate::takeover::release(&rig).await;
    rig.end(&id).await.ok();
    let folder = tempfile::tempdir().unwrap();
    let learned = thenar_author::learn(
        &rig.machine.engine,
        &[id],
        &folder.path().join("shop"),
        thenar_author::TypedText::KeptAsDefault,
    )
    .unwrap();
    assert!(learned.notes[0].starts_with("A person took the phone over"));
    assert!(learned.project.manifest.skills[0].description.starts_with("[lacks steps"));
}
