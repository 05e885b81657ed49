//! A failure says what it saw, and keeps its last screen.

use serde_json::json;
use thenar_core::Task;

use crate::mcp::{Client, text};
use crate::program::Program;
use crate::rig::{Rig, Told, Way, script};

fn kinds(task: &Task) -> Vec<&str> {
    task.artifacts.iter().map(|artifact| &artifact.media_type[..4]).collect()
}

#[tokio::test]
async fn it_says_what_stood_where_the_condition_looked() {
    let rig = Rig::new().await;
    rig.go("Shop", &["Cart"]).await;
    for (condition, told) in [
        ("Total: $25", r#"expected "Total: $25", saw "Total: $24.00""#),
        ("id=total text=Free", r#"expected "Free", saw "Total: $24.00""#),
        ("id=total number>30", r#"saw "Total: $24.00""#),
        ("title=Receipt", r#"expected the title "Receipt", saw "Cart""#),
        ("role=field count=3", "expected a count of 3, saw 1"),
        ("id=pay absent=true", r#"expected none, saw "Pay now""#),
    ] {
        for (skill, input) in [
            ("ui.key", json!({"key": "hide_keyboard", "expect": condition})),
            ("ui.steps", json!({"steps": [{"expect": condition, "seconds": 0}]})),
        ] {
            let task = rig.run(skill, input).await;
            assert_eq!(task.failure(), "NOT_VERIFIED failed");
            assert!(task.error.unwrap().message.ends_with(told), "{told}");
        }
    }
    let blind = script("verify", "com.example.shop", "");
    let task = rig.submit(rig.request(blind, json!({"steps": [["verify", "Total: $25"]]}))).await;
    assert!(
        !json!(task.error).to_string().contains("24.00")
            && task.artifacts.iter().all(|kept| kept.operator_only)
    );

    rig.go("Settings", &[]).await;
    for (skill, input) in [
        ("ui.tap", json!({"target": "Batery"})),
        ("ui.scroll", json!({"target": "Batery"})),
        ("ui.wait", json!({"target": "Batery", "timeout_ms": 0})),
        ("settings.navigate", json!({"path": "Batery"})),
    ] {
        let error = json!(rig.run(skill, input).await.error).to_string();
        assert!(error.contains("Battery"), "{error}");
    }
}

#[tokio::test]
async fn its_picture_is_left_out_where_one_is_not_wanted() {
    let rule = "[[rule]]\neffect = 'ask'\ncapability = 'screenshot'";
    for (config, policy, kept) in [
        ("", "", vec!["text", "imag"]),
        ("redact = true", "", vec!["text"]),
        ("", rule, vec!["text"]),
        ("tape_hours = 0", "", vec![]),
    ] {
        let rig = Rig::with(Way::default(), config).await;
        rig.policy(policy);
        assert_eq!(kinds(&rig.tap("Nothing").await), kept);
    }
    let rig = Rig::new().await;
    rig.go("Shop", &["Sign in"]).await;
    let steps = json!([{"type": "hunter22", "into": "id=password"}, {"key": "hide_keyboard"},
        {"tap": "Show password"}, {"expect": "Nothing", "seconds": 0}]);
    let task = rig.approved("ui.steps", json!({"steps": steps})).await;
    assert_eq!(kinds(&task), ["text"]);
    let view = String::from_utf8(rig.machine.store.artifacts.content(&task.artifacts[0]).unwrap())
        .unwrap();
    assert!(
        view.contains("You typed [secret]") && !json!(task).to_string().contains("hunter22"),
        "{view}"
    );

    rig.go("Notes", &[]).await;
    let holder = script("screenshot tap", "*", "");
    let task = rig.submit(rig.request(holder, json!({"steps": [["tap", "Nothing"]]}))).await;
    assert_eq!(
        task.artifacts.iter().map(|kept| kept.operator_only).collect::<Vec<_>>(),
        [true, false]
    );
}

#[test]
fn its_picture_is_the_operators_and_expires_with_the_tapes() {
    let program = Program::new();
    let mut client = Client::start(&program, "2025-11-25", false);
    let failed = client.call("ui_tap", json!({"target": "Nothing"}));
    assert_eq!(failed["content"].as_array().unwrap().len(), 1);
    let show = format!("task show {}", failed["structuredContent"]["id"].as_str().unwrap());
    let kept = program.json(&show)["artifacts"].take();
    assert!(
        text(&client.call("thenar_artifact", json!({"id": kept[1]["id"]})))
            .starts_with("FORBIDDEN")
    );
    assert!(
        client
            .call("thenar_artifact", json!({"id": kept[0]["id"]}))
            .to_string()
            .contains("Settings")
    );
    let get = format!("artifact get {}", kept[1]["id"].as_str().unwrap());
    image::open(program.folder.path().join(program.json(&get)["file"].as_str().unwrap())).unwrap();

    program.write("home/config.toml", "tape_hours = 0");
    assert_eq!(program.json(&get)["error"]["code"], "NOT_FOUND");
    assert!(program.json(&show)["artifacts"][1]["deleted_at"].is_string());
}

#[test]
fn only_an_operators_report_has_its_picture() {
    let program = Program::new();
    let token = |line: &str| program.ok(line).trim().to_owned();
    let (agent, operator) =
        (token("token create --role agent"), token("token create --role operator"));
    let server = crate::http::Server::of(program);
    let body = json!({"skill": "ui.tap", "input": {"target": "Nothing"}});
    let id =
        server.with(&agent, "POST /v1/tasks", "", body).json()["id"].as_str().unwrap().to_owned();
    crate::program::eventually(|| {
        (server.ask(&agent, &format!("GET /v1/tasks/{id}")).json()["status"] == "failed")
            .then_some(())
    });
    let has_picture = |token: &str| {
        server.ask(token, &format!("GET /v1/tasks/{id}/report")).text().contains("data:image")
    };
    assert!(has_picture(&operator) && !has_picture(&agent));
}
