//! `thenar test` as a team runs it. `maestro.rs` has what each command does.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};
use thenar_virtual_phone::Phone;

use crate::model::{Model, Say, call};
use crate::program::{Program, signal};
use crate::rig::{Adb, Process, captures, root};

const SHOP: &str = "appId: com.example.shop\n";
const MISS: &str = "- extendedWaitUntil: {visible: Nowhere, timeout: 0}";

fn write(program: &Program, name: &str, text: &str) {
    std::fs::create_dir_all(program.folder.path().join(name).parent().unwrap()).unwrap();
    program.write(name, text);
}

fn read(program: &Program, name: &str) -> String {
    std::fs::read_to_string(program.folder.path().join(name)).unwrap()
}

/// Each case's name, status and attempts.
fn outcomes(results: &Value) -> Vec<String> {
    let cases = results["cases"].as_array().unwrap_or_else(|| panic!("{results}")).iter();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    cases
        .map(|case| {
            format!("{} {} {}", text(&case["name"]), text(&case["status"]), case["attempts"])
        })
        .collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn the_shops_suite_passes_through_adb_and_fails_usefully_when_the_total_changes() {
    let adb = Adb::start().await;
    let phones = [Phone::built_in(), Phone::built_in()];
    let serials = [adb.connect(&phones[0]).await, adb.connect(&phones[1]).await];
    let program = Program::with_adb(adb.port);
    let line =
        format!("test {}/examples/shop-suite --yes -e PASSWORD=correct-horse", root().display());
    let ran = program.run(&format!("{line} --all-devices --json -v"));
    let results = ran.json();
    assert_eq!((ran.exit, outcomes(&results).len()), (0, 5), "{results}");
    assert!(serials.iter().all(|serial| results.to_string().contains(serial)));
    assert!(!ran.err.contains("correct-horse") && program.files_with("correct-horse").is_empty());

    phones[0].shell("virtual set total '$29.00'").await.unwrap();
    let ran = program
        .run(&format!("{line} -d {} --tags smoke --junit out/j.xml --html out/r.html", serials[0]));
    assert_eq!(ran.exit, 1);
    assert!(ran.out.contains("1 passed, 0 flaky, 1 failed, 0 skipped"), "{}", ran.out);
    for report in [ran.out, read(&program, "out/j.xml"), read(&program, "out/r.html")] {
        for part in ["cart.yaml, line 7", "Total: $24.00", "Total: $29.00"] {
            assert!(report.contains(part), "{part}: {report}");
        }
    }
    assert!(read(&program, "out/r.html").contains("<img src=\"data:image/"));
}

#[test]
#[cfg_attr(not(feature = "test-captures"), ignore = "needs THENAR_CAPTURES")]
fn real_apps_flows_are_supported_but_for_their_missing_scripts() {
    let checked = Program::new().json(&format!("test --check {}/maestro", captures().display()));
    let files = checked["files"].as_array().unwrap();
    let whole = files.iter().filter(|file| file["supported"] == true).count();
    println!("figure: {whole} of {} flows are supported as they stand", files.len());
    assert!(files.len() > 250);
    for problem in files.iter().flat_map(|file| file["problems"].as_array().unwrap()) {
        assert!(problem.as_str().unwrap().ends_with(".js does not exist"), "{problem}");
    }
}

#[test]
fn what_cannot_run_is_named_with_its_line_before_anything_runs() {
    let program = Program::new();
    let mut bomb = "a0: &a0 [x, x, x, x, x, x, x, x]\n".to_owned();
    for level in 1..12 {
        bomb +=
            &format!("a{level}: &a{level} [{}]\n", vec![format!("*a{}", level - 1); 8].join(", "));
    }
    write(&program, "bad/broken.js", "\nlet = = 1");
    write(&program, "bad/a-good.yaml", &format!("{SHOP}---\n- launchApp"));
    for (name, rest, problem) in [
        ("ai", "---\n- back\n- assertWithAI: Fine", "line 4: assertWithAI is not supported"),
        ("typo", "---\n- tapon: A", "line 3: there is no command \"tapon\". Did you mean tapOn?"),
        (
            "key",
            "---\n- tapOn:\n    text: A\n    indx: 1",
            "line 5: tapOn has no key \"indx\". Did you mean index?",
        ),
        ("power", "---\n- pressKey: Power", "line 3: pressKey Power is not supported"),
        (
            "faker",
            "---\n- inputText: ${faker.name().firstName()}",
            "line 3: faker is not supported",
        ),
        ("indent", "---\n- tapOn:\n  id: a", "line 3: a step has one command"),
        ("quote", "---\n- tapOn: \"A", "the YAML cannot be read"),
        ("headless", "", "line 1: a flow has a header"),
        ("circle", "---\n- runFlow: circle.yaml", "in a circle: bad/circle.yaml > bad/circle.yaml"),
        ("script", "---\n- runScript: broken.js", "bad/broken.js, line 2"),
        ("bomb", &format!("{bomb}---\n- back"), "the YAML cannot be read"),
        ("deep", &format!("---\n{}", "[".repeat(5_000)), "the YAML cannot be read"),
    ] {
        write(&program, &format!("bad/{name}.yaml"), &format!("{SHOP}{rest}"));
        let ran = program.run(&format!("test --check bad/{name}.yaml --json"));
        let said = ran.json()["files"][0]["problems"][0].as_str().unwrap_or_default().to_owned();
        assert!(
            ran.exit == 1
                && said.starts_with(&format!("bad/{name}.yaml, line "))
                && said.contains(problem),
            "{name}: {said}"
        );
    }
    let ran = program.run("test bad");
    assert!(ran.exit == 2 && ran.err.contains("because of 12 problems"), "{}", ran.err);
    assert_eq!(program.json("task list")["tasks"], json!([]));

    write(&program, "endless.yaml", &format!("{SHOP}---\n- evalScript: ${{while (true);}}"));
    assert!(
        program
            .run("test endless.yaml")
            .out
            .contains("endless.yaml, line 3: the script ran for more than 3 s")
    );
    write(&program, "loop.yaml", &format!("{SHOP}---\n- repeat: {{commands: []}}"));
    assert!(program.run("test loop.yaml --timeout 1").out.contains("TIMED_OUT: loop.yaml, line 3"));
}

#[test]
fn a_workspace_gives_tags_an_order_and_only_the_named_variables() {
    let mut program = Program::new();
    program.environment.extend([("MAESTRO_A", "1".into()), ("B", "2".into()), ("C", "3".into())]);
    let config = "flows: ['**']\nexcludeTags: util\nexecutionOrder: {flowsOrder: [z, y, x], continueOnFailure: false}";
    write(&program, "w/config.yaml", config);
    let variables = "- assertTrue: ${[MAESTRO_A, B, C, D].join() == '1,,3,4=5'}";
    for (name, tags, commands) in [
        ("a/b", "smoke", variables),
        ("u", "util", MISS),
        ("x", "", "- back"),
        ("y", "", MISS),
        ("z", "", "- scroll"),
    ] {
        write(
            &program,
            &format!("w/{name}.yaml"),
            &format!("{SHOP}tags: [{tags}]\n---\n{commands}"),
        );
    }
    let line = "test w -e C -e D=4=5";
    assert_eq!(
        outcomes(&program.json(line)),
        ["b passed 1", "x skipped 0", "y failed 1", "z passed 1"]
    );
    assert_eq!(outcomes(&program.json(&format!("{line} --tags smoke,other"))), ["b passed 1"]);
    assert_eq!(program.run(&format!("{line} --tags smoke --exclude-tags smoke")).exit, 2);
}

#[test]
fn a_case_that_passes_on_a_retry_is_flaky() {
    let program = Program::new();
    write(
        &program,
        "f.yaml",
        &format!(
            "{SHOP}onFlowComplete: [launchApp]\n---\n- extendedWaitUntil: {{visible: Cart, timeout: 0}}"
        ),
    );
    let ran = program.run("test f.yaml --retries 3 --json --junit j.xml");
    assert_eq!((ran.exit, outcomes(&ran.json())), (0, vec!["f flaky 2".into()]));
    assert!(read(&program, "j.xml").contains("<flakyFailure"));
}

#[test]
fn ctrl_c_leaves_a_report_of_what_ran() {
    let program = Program::new();
    for (name, command) in [("a", "launchApp"), ("b", "tapOn: Nowhere"), ("c", "back")] {
        write(&program, &format!("{name}.yaml"), &format!("{SHOP}---\n- {command}"));
    }
    let mut process = Process(
        program
            .command("test . --junit j.xml --html r.html")
            .stdout(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    let mut lines = BufReader::new(process.0.stdout.take().unwrap()).lines();
    assert!(lines.next().unwrap().unwrap().contains("✓ a"));
    signal(&process, "INT");
    assert!(lines.last().unwrap().unwrap().starts_with("1 passed, 0 flaky, 0 failed, 2 skipped"));
    assert_eq!(process.0.wait().unwrap().code(), Some(1));
    assert_eq!(read(&program, "j.xml").matches("<skipped").count(), 2);
    assert!(read(&program, "r.html").contains("the run was stopped"));
}

#[test]
fn own_suites_have_rows_set_up_and_tear_down_and_cannot_approve() {
    let program = Program::new();
    let suite = r#"
        apps = ["com.example.shop"]
        setup = [
          { skill = "app.restart", input = { app = "Shop" } },
          { skill = "device.set", input = { dark_mode = true, restore = true } },
        ]
        teardown = [{ skill = "ui.key", input = { key = "home" } }]
        [[case]]
        name = "opens ${page}"
        each = [{ page = "Cart", shows = "Pay now" }, { page = "Help", shows = 'No" absent="true' }]
        skill = "ui.tap"
        input.target = "${page}"
        screen = 'label="${shows}"'
        [[case]]
        name = "is dark"
        skill = "settings.navigate"
        input.path = "${PAGE}"
        screen = 'label="Dark theme" checked=true'
        screenshot = { baseline = "dark.png", masks = ["Dark theme"] }
        [[case]]
        name = "slow"
        skill = "ui.wait"
        input.target = "Nowhere"
        timeout_seconds = 1
        retries = 1
        [[case]]
        name = "virtual"
        skill = "ui.observe"
        faults = ["animation"]
    "#;
    write(&program, "tests.toml", suite);
    assert_eq!(program.run("test --check .").exit, 0);
    assert!(
        program.run("test .").err.contains("tests.toml, line 14: the variable PAGE has no value")
    );
    let results = program.json("test . --yes -e PAGE=Display --update-baselines");
    let expected = [
        "opens Cart passed 1",
        "opens Help failed 1",
        "is dark passed 1",
        "slow failed 2",
        "virtual skipped 0",
    ];
    assert_eq!(outcomes(&results), expected, "{results}");
    assert!(program.folder.path().join("dark.png").exists());
    assert!(program.ok("run ui.observe").contains("Weather"));
    assert_eq!(
        program.json(
            "run settings.navigate path=Display --expect 'label=\"Dark theme\" checked=false'"
        )["verified"],
        true
    );

    write(
        &program,
        "virtual.toml",
        "[[case]]\nname = 'v'\nskill = 'ui.observe'\nfaults = ['animation']",
    );
    assert_eq!(program.run("test virtual.toml").exit, 2);
    write(&program, "any.toml", "apps = ['*']\n[[case]]\nname = 'any'\nskill = 'ui.observe'");
    assert!(program.run("test any.toml --yes").err.contains("has the wildcard"));

    program.open_cart();
    write(
        &program,
        "pay.toml",
        "[[case]]\nname = 'pay'\nskill = 'ui.tap'\ninput.target = 'Pay now'\napprove = true",
    );
    for flags in ["", "--yes"] {
        assert!(program.run(&format!("test pay.toml {flags}")).out.contains("APPROVAL_REQUIRED"));
    }
    assert_eq!(program.payments(), 0);
}

#[test]
fn a_glob_gives_one_secret_to_a_publishers_skills_but_to_none_that_was_learned() {
    let mut program = Program::new();
    program.environment.push(("WORD", "correct-horse".into()));
    let set = |skill: &str| {
        program.run(&format!("secret set word --app com.example.shop --env WORD --skill {skill}"))
    };
    for glob in ["*", "*.sign_in", "lo*.sign_in"] {
        assert!(set(glob).err.contains("does not start with a publisher"));
    }
    set("ui.type");
    for line in [
        "app.open app=Shop from_start=true",
        "ui.tap 'target=Sign in'",
        "ui.type target=id=password secret=word --yes",
    ] {
        program.ok(&format!("run {line}"));
    }
    program.ok("skill learn --last 3 -o learned");
    write(
        &program,
        "own/skill.toml",
        &read(&program, "learned/skill.toml").replace("learned", "own"),
    );
    write(&program, "own/tests.toml", "[[case]]\nname = 'signs in'");
    assert_eq!(set("local.*").exit, 0);
    program.ok("test own --yes");
    assert_eq!(program.json("run ./learned --yes")["error"]["code"], "POLICY_DENIED");

    program
        .database()
        .execute("UPDATE secrets SET record = json_remove(record, '$.has_globs')", [])
        .unwrap();
    assert!(program.run("test own --yes").out.contains("POLICY_DENIED"));
}

#[test]
fn a_repair_is_a_checked_diff_that_changes_nothing_and_gets_no_yes() {
    let (model, program) = Model::with_program();
    let flow = |last: &str| {
        format!(
            "{SHOP}---\n- launchApp\n- scrollUntilVisible:\n    element: Basket # gone\n    timeout: 0\n- tapOn: Cart\n- {last}"
        )
    };
    write(&program, "shows.yaml", &flow("assertVisible: Pay now"));
    write(&program, "pays.yaml", &flow("tapOn: Pay now"));
    write(&program, "asserts.yaml", &format!("{SHOP}---\n{MISS}"));
    let own = "[[case]]\nname = 'own'\nbefore = [{skill = 'app.restart', input.app = 'Shop'}]\nskill = 'ui.tap'\ninput.target = 'Basket'\n";
    write(&program, "own.toml", own);
    model.will(&[call("propose", json!({"name": "Cart"}))]);
    let ran = program.run("test shows.yaml pays.yaml asserts.yaml own.toml --repair --yes --json");
    let results = ran.json();
    assert_eq!(ran.exit, 1);
    assert_eq!(
        outcomes(&results),
        ["shows failed 1", "pays failed 1", "asserts failed 1", "own failed 1"]
    );
    let repair = |index: usize| &results["cases"][index]["repair"];
    assert_eq!(
        [0, 1, 2, 3].map(|index| repair(index)["checked"].as_bool()),
        [Some(true), Some(false), None, Some(true)],
        "{results}"
    );
    assert_eq!(program.payments(), 0);
    assert_eq!(read(&program, "shows.yaml"), flow("assertVisible: Pay now"));
    program.write("fix.diff", repair(0)["diff"].as_str().unwrap());
    crate::program::shell(&program, "git apply -p0 fix.diff");
    assert!(read(&program, "shows.yaml").contains("element: \"Cart\" # gone"));

    let typed = "- launchApp\n- tapOn: Sign in\n- tapOn: {id: password}\n- inputText: hunter22\n- launchApp";
    let gone = "- scrollUntilVisible: {element: Basket, timeout: 0}";
    write(&program, "typed.yaml", &format!("{SHOP}---\n{typed}\n{gone}"));
    let said = program.run("test typed.yaml --repair --yes").out;
    assert!(said.contains("inputText: [secret]") && !said.contains("hunter22"), "{said}");

    model.will(&[call("propose", json!({"name": ".*"}))]);
    assert!(program.run("test pays.yaml --repair").out.contains("No fix is proposed"));
}

#[test]
fn a_script_reaches_only_named_hosts_and_follows_no_redirect() {
    let program = Program::new();
    let server = Model::start();
    server.will(&[Say::Raw(302, "location: /v1/chat/completions\r\n", "{\"id\": 7}".into())]);
    let script = format!(
        "const reply = http.post('{}/chat/completions', {{headers: {{'X-Key': 1}}, body: '{{}}'}});\n\
         output.all = [reply.ok, reply.status, json(reply.body).id, reply.headers.location].join()",
        server.url
    );
    write(&program, "post.js", &script);
    let commands =
        "[runScript: post.js, assertTrue: '${output.all == \"false,302,7,/v1/chat/completions\"}']";
    write(&program, "f.yaml", &format!("{SHOP}---\n{commands}"));
    let host = server.url.split('/').nth(2).unwrap();
    for (named, requests) in [("localhost", 0), ("127.0.0.1:1", 0), (host, 1)] {
        let ran = program.run(&format!("test f.yaml --allow-host {named}"));
        assert_eq!(server.heard().len(), requests);
        assert_eq!(ran.exit == 0, requests == 1, "{}", ran.out);
    }
}

#[test]
fn a_flow_records_on_a_private_emulator() {
    let program = Program::new();
    program.ok("emulator create --key mine --template virtual");
    let commands = "[startRecording: clips/first, launchApp, tapOn: Cart, stopRecording, startRecording: open, back]";
    write(&program, "f.yaml", &format!("{SHOP}---\n{commands}"));
    program.ok("test f.yaml --yes --device mine --output out");
    for clip in ["clips/first", "open"] {
        let probe =
            format!("ffprobe -v error -show_entries stream=codec_type -of csv=p=0 out/{clip}.mp4");
        assert_eq!(crate::program::shell(&program, &probe).trim(), "video");
    }
}
