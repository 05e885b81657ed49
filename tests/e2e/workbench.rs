//! Signing in, and the report. The pages are tested in Chromium by `tests/workbench`.

use serde_json::json;

use crate::clients::{client, succeed};
use crate::http::{Answer, Server};
use crate::program::{Program, eventually, shell};
use crate::rig::{Adb, root, tools};

impl Server {
    fn browse(&self, line: &str, headers: &str) -> Answer {
        self.send(line, &format!("Host: {}\r\n{headers}", self.address), "")
    }

    /// The request that a new link makes.
    fn link(&self) -> String {
        let opened = self.program.json("open --no-browser");
        assert_eq!(opened["started"], false);
        opened["url"].as_str().unwrap().replace(&format!("http://{}", self.address), "GET ")
    }
}

#[test]
fn a_link_works_once_for_two_minutes_and_its_cookie_only_from_the_workbench() {
    let server = Server::start("");
    let page = server.browse("GET /ui", "");
    assert!(
        page.status == 200
            && page.head.contains("frame-ancestors 'none'")
            && !page.head.contains("unsafe-")
    );
    assert_eq!(server.browse("GET /ui/api/activity", "").refusal(), "401 UNAUTHENTICATED");
    assert_eq!(server.ask(&server.agent, "GET /ui/api/activity").refusal(), "403 FORBIDDEN");
    assert_eq!(server.ask(&server.agent, "POST /ui/api/demo").refusal(), "403 FORBIDDEN");

    let (link, database) = (server.link(), server.program.database());
    let left = "SELECT unixepoch(expires_at) - unixepoch() FROM tickets";
    assert!(
        (60..=120).contains(&database.query_row(left, [], |row| row.get::<_, i64>(0)).unwrap())
    );
    assert_eq!(server.ask(link.rsplit('=').next().unwrap(), "GET /v1/tasks").status, 401);
    assert!(!server.browse(&link.replace("GET", "HEAD"), "").head.contains("set-cookie"));
    let head = server.browse(&link, "").head;
    let set = head.lines().find_map(|line| line.strip_prefix("set-cookie: ")).unwrap();
    assert!(
        ["httponly", "samesite=strict", "max-age=7200"].iter().all(|part| set.contains(part)),
        "{set}"
    );
    assert!(!server.browse(&link, "").head.contains("set-cookie"));
    let late = server.link();
    database.execute("UPDATE tickets SET expires_at = ?", [thenar_core::now()]).unwrap();
    assert!(!server.browse(&late, "").head.contains("set-cookie"));

    let (cookie, own) =
        (set.split(';').next().unwrap(), format!("Origin: http://{}\r\n", server.address));
    for (line, more, status) in [
        ("GET /v1/tokens", "", 200),
        ("GET /v1/tokens", "Sec-Fetch-Site: same-site\r\n", 403),
        ("GET /v1/tokens", "Authorization: Bearer wrong\r\n", 401),
        ("POST /mcp", &own, 401),
        ("POST /ui/api/sign-out", "", 403),
        ("POST /ui/api/sign-out", "Origin: http://127.0.0.1:1\r\n", 403),
        ("POST /ui/api/sign-out", &own, 204),
        ("GET /v1/tokens", "", 401),
    ] {
        assert_eq!(
            server.browse(line, &format!("Cookie: {cookie}\r\n{more}")).status,
            status,
            "{line} {more}"
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn open_hands_the_link_to_a_browser_and_takes_no_dead_server_for_its_own() {
    let Server { process, mut program, .. } = Server::start("");
    drop(process);
    shell(
        &program,
        "mkdir bin; printf '#!/bin/sh\\necho \"$1\" > opened' > bin/xdg-open; chmod +x bin/xdg-open",
    );
    program.environment.push(("PATH", program.folder.path().join("bin").display().to_string()));
    let (_server, link) = program.listening("open --port 0");
    let opened = || std::fs::read_to_string(program.folder.path().join("opened")).ok();
    assert_eq!(eventually(|| opened().filter(|text| !text.is_empty())).trim(), link);
    let again = program.json("open --no-browser")["url"].take();
    assert!(again != link && again.as_str().unwrap().starts_with(link.split('?').next().unwrap()));
}

#[test]
fn tasks_are_filtered_and_a_report_is_one_file_that_only_their_caller_gets() {
    let server = Server::start("");
    let program = &server.program;
    let task = program.json("run settings.navigate path=Battery --evidence");
    program.run("run ui.tap target=Nothing");
    let count = |query: &str| {
        server.ask(&server.operator, &format!("GET /v1/tasks?{query}")).json()["tasks"]
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!(
        ["", "status=failed", "skill=nav&device=virtual", "skill=%25", "device=other"].map(count),
        [2, 1, 1, 0, 0]
    );
    let (id, steps) = (task["id"].as_str().unwrap(), &task["steps"]);
    assert_eq!(
        (&steps[1]["aim"]["picture"], &steps[1]["aim"]["display"]),
        (&steps[0]["evidence"], &json!([1080, 2400]))
    );

    let piped = program.ok(&format!("task show {id} --html"));
    assert_eq!(piped.matches("src=\"data:image/png").count(), steps.as_array().unwrap().len());
    let file = program.json(&format!("task show {id} --html"))["file"].take();
    assert_eq!(
        std::fs::read_to_string(program.folder.path().join(file.as_str().unwrap())).unwrap(),
        piped.trim_end()
    );
    assert_eq!(
        server.ask(&server.operator, &format!("GET /v1/tasks/{id}/report")).text(),
        piped.trim_end()
    );
    assert_eq!(server.ask(&server.agent, &format!("GET /v1/tasks/{id}/report")).status, 404);

    let content = format!("GET /v1/artifacts/{}/content", steps[0]["evidence"].as_str().unwrap());
    let part = |range: &str| {
        server.with(&server.operator, &content, &format!("Range: bytes={range}\r\n"), json!(null))
    };
    assert_eq!((part("1-3").status, part("1-3").text()), (206, "PNG".into()));
    assert!(
        ["9999999-", "5-2", "-0", "x"].iter().all(|range| part(range).body.starts_with(b"\x89PNG"))
    );
}

#[test]
fn the_pages_work_in_chromium() {
    let tools = tools();
    succeed(&mut client(&Program::new(), &tools, "workbench/pages.mjs"));
}

#[test]
fn records_packages_and_policy_work_in_chromium() {
    succeed(&mut client(&Program::new(), &tools(), "workbench/records.mjs"));
}

/// Runs a script on a virtual phone behind a real adb server, with the stand-in for scrcpy.
async fn on_served_phone(script: &str, latency: &str) {
    let adb = Adb::start().await;
    let mut program = Program::with_adb(adb.port);
    let (_phone, serial) =
        program.listening(&format!("virtual serve --port 0 --latency {latency}"));
    adb.run(&["connect", &serial]).await;
    adb.run(&["wait-for-device"]).await;
    let folder = program.folder.path().display().to_string();
    program.environment.extend([("ANDROID_SERIAL", serial), ("ANDROID_HOME", folder.clone())]);
    shell(
        &program,
        &format!(
            "cp '{}/tests/stand-ins/scrcpy.py' scrcpy; chmod +x scrcpy; echo 4.1 > scrcpy-server",
            root().display()
        ),
    );
    let path = format!("{folder}:{}", std::env::var("PATH").unwrap());
    succeed(client(&program, &tools(), script).env("PATH", path));
}

#[tokio::test(flavor = "multi_thread")]
async fn approvals_and_takeovers_work_in_chromium() {
    on_served_phone("workbench/actions.mjs", "none").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn approvals_and_takeovers_work_in_chromium_with_a_phones_latency() {
    on_served_phone("workbench/actions.mjs", "phone").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn video_and_sound_play_in_chromium() {
    on_served_phone("workbench/live.mjs", "none").await;
}
