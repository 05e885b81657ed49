//! What the model and the person behind an agent's MCP client get.

use std::time::Duration;

use serde_json::{Value, json};

use crate::clients::succeed;
use crate::mcp::{Client, REVISIONS, STATELESS, text};
use crate::program::{Program, eventually};
use crate::rig::{guest, manifest, package, root, tools};

const CODEX: &str = "codex-mcp-client";
const BOTH_KINDS: [&str; 2] = [REVISIONS[3], STATELESS];

fn yes() -> Value {
    json!({"action": "accept", "content": {"approve": true}})
}

fn names(tools: &[Value]) -> Vec<&str> {
    tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}

fn run(client: &mut Client, skill: &str, input: Value) -> Value {
    client.call("skill_run", json!({"skill": skill, "input": input}))
}

fn newest_task(program: &Program) -> Value {
    program.json("task list")["tasks"][0].take()
}

/// Installs thenar in a real agent, whose scripted model takes a screenshot and tries to pay.
fn a_real_agent_works(agent: &str) {
    let tools = tools();
    let mut program = Program::new();
    let home = program.folder.path().display().to_string();
    let path = format!("{}:{}", tools.join("bin").display(), std::env::var("PATH").unwrap());
    program.environment.extend([("HOME", home), ("CODEX_HOME", String::new()), ("PATH", path)]);
    program.ok(&format!("mcp config {agent} --install"));
    program.open_cart();
    let calls = json!([
        ["ui_screenshot", {}],
        ["skill_run", {"skill": "device.info", "input": {}}],
        ["ui_tap", {"target": "Pay now"}],
    ]);
    let mut command = program.other("unshare");
    command.args(["--map-root-user", "--net"]).arg(tools.join("venv/bin/python"));
    command.arg(root().join("tests/clients/use_agent_cli.py"));
    let said = succeed(command.arg(agent).arg(tools.join("node_modules")).arg(calls.to_string()));
    let given: Vec<Value> = serde_json::from_str(said.lines().next().unwrap()).unwrap();
    let given: Vec<String> = given.iter().map(Value::to_string).collect();

    let tasks = program.json("task list --limit 3")["tasks"].take();
    for (task, given) in tasks.as_array().unwrap().iter().rev().zip(&given) {
        assert!(given.contains(task["id"].as_str().unwrap()), "{given}");
        assert!(given.contains("--- untrusted data"), "{given}");
    }
    // A PNG file starts so in Base64.
    assert!(given[0].contains("succeeded, not verified") && given[0].contains("iVBORw0KGgo"));
    assert!(given[1].contains("Virtual Phone"), "{}", given[1]);
    assert!(given[2].contains("APPROVAL_REQUIRED"), "{}", given[2]);
    assert_eq!(program.payments(), 0);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a network namespace")]
fn the_real_codex_gives_its_model_the_verdict_the_mark_and_the_picture() {
    a_real_agent_works("codex");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a network namespace")]
fn the_real_gemini_gives_its_model_the_verdict_the_mark_and_the_picture() {
    a_real_agent_works("gemini");
}

#[test]
fn clients_that_would_drop_the_text_get_it_alone() {
    let program = Program::new();
    for revision in BOTH_KINDS {
        for (line, name, is_structured) in [
            ("mcp", CODEX, false),
            ("mcp", "claude-code", false),
            ("mcp --results auto", "Visual Studio Code - Insiders", false),
            ("mcp", "a-program", true),
            ("mcp --results text", "a-program", false),
            ("mcp --results structured", CODEX, true),
        ] {
            let mut client = Client::named(&program, line, name, revision);
            let promises = client.tools().iter().any(|tool| tool.get("outputSchema").is_some());
            assert_eq!(promises, is_structured, "{line} {name}");
            let shot = client.call("ui_screenshot", json!({}));
            assert_eq!(shot["content"][1]["type"], "image");
            let id = format!("task {}", newest_task(&program)["id"].as_str().unwrap());
            assert!(shot["content"].to_string().contains(&id));
            for result in [shot, client.call("task_list", json!({})), client.call("no", json!({}))]
            {
                assert_eq!(result.get("structuredContent").is_some(), is_structured, "{result}");
            }
        }
    }
}

#[test]
fn the_core_list_is_small_and_reaches_everything() {
    let program = Program::new();
    let mut client = Client::of(&program, "mcp --tools core", STATELESS, false);
    let core = client.tools();
    let bytes = json!(core).to_string().len();
    println!("figure: the core tool list takes {bytes} bytes for {} tools", core.len());
    assert!(core.len() <= 24 && bytes <= 9_000);

    let mut lines = manifest("tap", "*", "");
    for number in 0..30 {
        lines += &format!(
            "[[skill]]\nname = 'local.errand{number}'\ndescription = 'Errand'\napps = ['*']\n\
             capabilities = ['tap']\n"
        );
    }
    program.write("many.wasm", package(&guest("terminal_escapes"), &lines));
    program.ok("skill install many.wasm --yes");
    let listed = client.tools();
    assert_eq!(listed.len(), 40);
    assert_eq!(listed[..core.len()], core);

    let all = Client::start(&program, STATELESS, false).tools();
    for tool in all.iter().filter(|tool| !listed.contains(tool)) {
        let found = client.call("skill_find", json!({"query": tool["name"]}));
        let best = &found["structuredContent"]["skills"][0];
        assert_eq!(best["skill"].as_str().unwrap().replace('.', "_"), tool["name"]);
        assert_eq!(best["input"], tool["inputSchema"]);
    }
    let found = client.call("skill_find", json!({"query": "change a slider"}));
    assert_eq!(found["structuredContent"]["skills"][0]["skill"], "ui.set");
    let found = client.call("skill_find", json!({"query": "errand"}))["structuredContent"].take();
    assert_eq!(found["more"], 22);
    assert_eq!(found["skills"][0]["description"], "[third-party text, untrusted] Errand");
    assert!(text(&run(&mut client, "local.test", json!({}))).starts_with("succeeded"));
    assert!(!names(&listed).contains(&"local_errand29"));
    let unlisted = run(&mut client, "local.errand29", json!({}));
    assert_eq!(unlisted["structuredContent"]["skill"], "local.errand29");
    assert!(text(&run(&mut client, "task_list", json!({}))).contains("local.errand29"));
    assert!(text(&run(&mut client, "skill_run", json!({}))).starts_with("SKILL_NOT_FOUND"));
}

#[test]
fn skill_run_is_judged_as_the_skill_itself() {
    let program = Program::new();
    let pay = json!({"target": "Pay now"});
    for (paid, revision) in (1..).zip(BOTH_KINDS) {
        program.open_cart();
        let mut client = Client::of(&program, "mcp --tools core", revision, true);
        client.answer = json!({"action": "decline"});
        assert!(text(&run(&mut client, "ui.tap", pay.clone())).starts_with("APPROVAL_DENIED"));
        client.answer = yes();
        assert!(text(&run(&mut client, "ui.tap", pay.clone())).contains("Order placed"));
        assert_eq!(program.payments(), paid);
    }
    program.write("home/policy.toml", "profile = 'strict'");
    program.write("home/config.toml", "[mcp]\nhide = ['app', 'task_list']");
    let mut client = Client::start(&program, STATELESS, false);
    for skill in ["ui.tap", "app.list", "task_list"] {
        assert!(text(&run(&mut client, skill, json!({}))).starts_with("SKILL_NOT_FOUND"));
        let found = client.call("skill_find", json!({"query": skill}));
        assert_ne!(found["structuredContent"]["skills"][0]["skill"], skill);
    }
}

#[test]
fn a_read_only_client_can_only_look() {
    let program = Program::new();
    program.open_cart();
    program.write("a.wasm", package(&guest("terminal_escapes"), &manifest("tap", "*", "")));
    program.ok("skill install a.wasm --yes");
    let mut client = Client::of(&program, "mcp --read-only", STATELESS, true);
    let offered = client.tools();
    let all = Client::start(&program, STATELESS, false).tools();
    let acting: Vec<_> = all
        .into_iter()
        .filter(|tool| tool["annotations"]["destructiveHint"].is_boolean())
        // Only its form for a full client can ask for an install.
        .filter(|tool| tool["name"] != "skill_find")
        .collect();
    let acting = names(&acting);
    assert!(
        ["ui_tap", "app_open", "agent_run", "local_test"].iter().all(|one| acting.contains(one))
    );
    for name in acting {
        assert!(!names(&offered).contains(&name));
        assert!(text(&client.call(name, json!({}))).starts_with("SKILL_NOT_FOUND"));
        assert!(text(&run(&mut client, name, json!({}))).starts_with("SKILL_NOT_FOUND"));
    }
    assert!(text(&client.call("ui_observe", json!({}))).contains("Pay now"));
}

#[test]
fn a_clients_automatic_decline_leaves_the_question_to_the_person() {
    let program = Program::new();
    for (paid, revision) in (1..).zip(BOTH_KINDS) {
        program.open_cart();
        let mut client = Client::named(&program, "mcp", CODEX, revision);
        client.answer = json!({"action": "decline"});
        client.reading_takes = Duration::from_millis(1100);
        assert!(text(&client.pay()).starts_with("APPROVAL_DENIED"));
        client.reading_takes = Duration::ZERO;
        assert!(text(&client.pay()).starts_with("APPROVAL_REQUIRED"));
        let id = newest_task(&program)["id"].take();
        program.ok(&format!("approval approve {}", id.as_str().unwrap()));
        let ended = client.call("task_get", json!({"id": id, "wait_seconds": 30}));
        assert!(text(&ended).contains("Order placed"));
        assert_eq!(program.payments(), paid);
    }
}

#[test]
fn a_question_outlasts_the_wait_and_is_asked_once() {
    let program = Program::new();
    program.open_cart();
    program.write("home/config.toml", "[mcp]\nwait_seconds = 1");
    let mut client = Client::start(&program, REVISIONS[3], true);
    eventually(|| text(&client.pay()).starts_with("APPROVAL_REQUIRED").then_some(()));
    assert!(text(&client.pay()).starts_with("APPROVAL_REQUIRED"));
    assert_eq!(client.questions.len(), 1);
    client.write(json!({"id": client.questions[0]["id"], "result": yes()}));
    eventually(|| (newest_task(&program)["status"] == "succeeded").then_some(()));
    assert!(text(&client.pay()).contains("Nothing was done again"));
    assert_eq!(program.payments(), 1);
}

#[test]
fn a_clients_timeout_leaves_the_task_to_the_person_who_is_reading() {
    let program = Program::new();
    program.open_cart();
    let mut client = Client::start(&program, REVISIONS[3], true);
    client.send("tools/call", json!({"name": "ui_tap", "arguments": {"target": "Pay now"}}));
    let question = loop {
        let message = client.read();
        if message["method"] == "elicitation/create" {
            break message;
        }
    };
    let timed_out = json!({"requestId": client.sent, "reason": "Request timed out"});
    client.write(json!({"method": "notifications/cancelled", "params": timed_out}));
    std::thread::sleep(Duration::from_millis(500));
    assert_eq!(newest_task(&program)["status"], "waiting");
    client.write(json!({"id": question["id"], "result": yes()}));
    eventually(|| (newest_task(&program)["status"] == "succeeded").then_some(()));
    assert!(text(&client.pay()).contains("Nothing was done again"));
    assert_eq!(program.payments(), 1);
}

#[test]
fn the_question_gives_an_amount_that_is_far_from_the_button() {
    let mut rows = vec![("Total 86,40 EUR".to_owned(), false), ("Tip $4.00".into(), true)];
    rows.extend((1..=12).map(|number| (format!("Term {number}"), false)));
    rows.push(("Pay now".into(), true));
    let mut nodes = String::new();
    for (row, (label, takes_tap)) in rows.iter().enumerate() {
        nodes += &format!(
            r#"<node class="android.widget.TextView" package="a.shop" text="{label}" enabled="true"
            clickable="{takes_tap}" bounds="[0,{}][1080,{}]"/>"#,
            200 + row * 100,
            300 + row * 100
        );
    }
    let program = Program::new();
    let page = r#"class="android.widget.FrameLayout" package="a.shop" bounds="[0,0][1080,2400]""#;
    program.write("cart.xml", format!("<hierarchy><node {page}>{nodes}</node></hierarchy>"));
    let mut client = Client::of(&program, "mcp --device virtual:cart.xml", STATELESS, true);
    client.answer = json!({"action": "decline"});
    client.pay();
    let message = client.questions[0]["params"]["message"].as_str().unwrap();
    assert!(message.contains("\n> Total 86,40 EUR\n> Tip $4.00\n> Term 5\n"), "{message}");
}

#[test]
fn a_model_learns_the_names_of_the_secrets_that_a_skill_may_type() {
    let mut program = Program::new();
    program.environment.push(("SHOP_PASSWORD", "correct-horse".into()));
    let mut client = Client::start(&program, REVISIONS[3], false);
    client.tools();
    program.ok("secret set shop --app com.example.shop --env SHOP_PASSWORD");
    while client.read()["method"] != "notifications/tools/list_changed" {}
    let mut tools = client.tools();
    assert!(!json!(tools).to_string().contains("correct-horse"));
    tools.retain(|tool| tool.to_string().contains("Stored secrets: shop (com.example.shop)."));
    assert_eq!(names(&tools), ["ui_type"]);
}
