//! Programs that others wrote, unmodified, against the virtual phone and against thenar's servers.

use std::path::Path;
use std::process::Command;

use crate::http::Server;
use crate::program::Program;
use crate::rig::{Adb, captures, root, tools};

#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{said}");
    said.into()
}

/// Runs a script from `tests/clients`. A JavaScript one runs from its copy beside the packages that
/// it imports.
pub fn client(program: &Program, tools: &Path, script: &str) -> Command {
    let python = script.ends_with(".py");
    let mut command =
        program.other(tools.join(if python { "venv/bin/python" } else { "bin/node" }));
    let path = format!("{}:{}", tools.join("bin").display(), std::env::var("PATH").unwrap());
    command
        .arg(if python { root().join("tests/clients") } else { tools.into() }.join(script))
        .env("PATH", path);
    command
}

/// `thenar virtual serve`, attached to a real adb server.
async fn served() -> (Program, Adb, crate::rig::Process, String) {
    let adb = Adb::start().await;
    let program = Program::with_adb(adb.port);
    let (phone, serial) = program.listening("virtual serve --port 0");
    assert!(
        String::from_utf8_lossy(&adb.run(&["connect", &serial]).await.stdout)
            .contains("connected to")
    );
    adb.run(&["wait-for-device"]).await;
    (program, adb, phone, serial)
}

#[tokio::test]
async fn adb_itself_works() {
    let (program, adb, _phone, serial) = served().await;
    let said = async |words: &[&str]| String::from_utf8(adb.run(words).await.stdout).unwrap();
    assert!(said(&["devices", "-l"]).await.contains(&serial));
    assert_eq!(
        said(&["shell", "getprop ro.product.model; false; echo $?"]).await,
        "Virtual Phone\n1\n"
    );
    assert_eq!(adb.run(&["shell", "nonsense"]).await.status.code(), Some(127));
    assert_eq!(
        image::load_from_memory(&adb.run(&["exec-out", "screencap", "-p"]).await.stdout)
            .unwrap()
            .width(),
        1080
    );
    let content: Vec<u8> = (0..700_000u32).map(|number| number as u8).collect();
    program.write("sent", &content);
    succeed(program.other("adb").args(["push", "sent", "/data/local/tmp/"]));
    succeed(program.other("adb").args(["pull", "/data/local/tmp/sent", "back"]));
    assert!(std::fs::read(program.folder.path().join("back")).unwrap() == content);
}

#[tokio::test]
#[cfg_attr(not(feature = "test-captures"), ignore = "needs THENAR_CAPTURES")]
async fn adb_installs_a_real_apk() {
    let (program, adb, _phone, _) = served().await;
    let said = async |words: &[&str]| String::from_utf8(adb.run(words).await.stdout).unwrap();
    let captures = captures();
    assert!(
        succeed(program.other("adb").arg("install").arg(captures.join("apks/tc_debug.apk")))
            .contains("Success")
    );
    assert!(
        said(&["shell", "pm list packages -3"]).await.contains("package:org.t0t0.androguard.TC\n")
    );
}

#[tokio::test]
async fn uiautomator2_works() {
    let tools = tools();
    let (program, _adb, _phone, serial) = served().await;
    succeed(client(&program, &tools, "use_uiautomator2.py").arg(serial));
}

#[tokio::test]
async fn mobile_mcp_works_in_its_plain_adb_mode() {
    let tools = tools();
    let (program, _adb, _phone, serial) = served().await;
    let server = tools.join("node_modules/@mobilenext/mobile-mcp/lib/index.js");
    succeed(
        client(&program, &tools, "use_mobile_mcp.py")
            .arg(server)
            .arg(serial)
            .env_remove("ANDROID_HOME"),
    );
}

#[test]
fn the_official_mcp_clients_navigate_pay_and_decline() {
    let tools = tools();
    let server = Server::start("");
    let (mut paid, url) = (0, format!("http://{}/mcp", server.address));
    for script in ["use_thenar.py", "use-thenar.mjs"] {
        for (mode, over_http) in
            [("legacy", false), ("auto", false), ("legacy", true), ("auto", true)]
        {
            let said = succeed(
                client(&server.program, &tools, script)
                    .arg(mode)
                    .args(over_http.then_some(&url))
                    .env("TOKEN", &server.operator),
            );
            paid += 1;
            assert_eq!(
                (said.contains("2026-07-28"), server.program.payments()),
                (mode == "auto", paid),
                "{script} {said}"
            );
        }
    }
    // An agent's token cannot approve, whatever its client answers.
    let refused = client(&server.program, &tools, "use_thenar.py")
        .args(["auto", &url])
        .env("TOKEN", &server.agent)
        .output()
        .unwrap();
    assert!(
        String::from_utf8_lossy(&refused.stderr).contains("APPROVAL_REQUIRED")
            && server.program.payments() == paid
    );
}

#[test]
fn the_conformance_scenarios_that_apply_pass() {
    let tools = tools();
    let server = Server::start("");
    succeed(
        client(&server.program, &tools, "conformance.mjs")
            .arg(&server.address)
            .env("TOKEN", &server.agent),
    );
}

#[test]
fn schemathesis_finds_no_server_error_or_mismatch() {
    let tools = tools();
    let server = Server::start("[server]\nrequests_per_second = 100000");
    let checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,ignored_auth";
    let mut command = server.program.other(tools.join("venv/bin/schemathesis"));
    command.args([
        "run",
        &format!("http://{}/openapi.json", server.address),
        "--checks",
        checks,
        "--seed",
        "7",
        "--max-examples",
        "25",
    ]);
    println!(
        "{}",
        succeed(command.args([
            "--phases",
            "examples,coverage,fuzzing",
            "-H",
            &format!("Authorization: Bearer {}", server.operator)
        ]))
    );
}
