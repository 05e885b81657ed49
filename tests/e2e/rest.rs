//! The REST routes, over a real socket.

use std::io::{BufRead, BufReader, Write};

use serde_json::{Value, json};

use crate::http::Server;
use crate::program::{eventually, signal};

fn id(task: &Value) -> &str {
    task["id"].as_str().unwrap()
}

fn long_wait(ms: u32) -> Value {
    json!({"skill": "ui.wait", "input": {"target": "Never", "timeout_ms": ms}})
}

#[test]
fn every_route_checks_host_origin_and_token() {
    let server = Server::start("");
    let host = format!("Host: {}\r\n", server.address);
    let document = server.send("GET /openapi.json", &host, "").json();
    let paths = document["paths"].as_object().unwrap().iter();
    let routes = paths.flat_map(|(path, item)| {
        item.as_object().unwrap().keys().map(move |method| {
            format!("{} {}", method.to_uppercase(), path.replace(['{', '}'], ""))
        })
    });
    let routes: Vec<String> =
        routes.chain(["POST /mcp", "GET /openapi.json", "GET /v1/other"].map(Into::into)).collect();
    assert!(routes.len() > 20);
    for route in routes {
        let bearer = format!("Authorization: Bearer {}\r\n", server.operator);
        for wrong in [
            String::new(),
            "Host: localhost\r\n".into(),
            format!("Host: {}.example\r\n", server.address),
            format!("{host}Origin: null\r\n"),
            format!("{host}Origin: https://{}\r\n", server.address),
            format!("{host}Origin: http://localhost:1\r\n"),
        ] {
            assert_eq!(
                server.send(&route, &(wrong + &bearer), "").refusal(),
                "403 FORBIDDEN",
                "{route}"
            );
        }
        let open = route.ends_with("health") || route.ends_with("openapi.json");
        assert_eq!(
            [server.send(&route, &host, "").status, server.ask("thenar_0", &route).status],
            [if open { 200 } else { 401 }; 2],
            "{route}"
        );
    }
}

#[test]
fn an_agent_sees_its_own_and_only_an_operator_approves_or_administers() {
    let server = Server::start("");
    let other = server.program.json("token create --role agent --device R58M");
    let (other_id, other) = (id(&other), other["token"].as_str().unwrap());
    let task = server.post("/v1/skills/ui.screenshot/invoke", json!({"device": "virtual"})).json();
    let content = format!("GET /v1/artifacts/{}/content", id(&task["artifacts"][0]));
    let picture = server.ask(&server.agent, &content);
    assert!(
        picture.head.contains("cache-control: no-store") && picture.body.starts_with(b"\x89PNG")
    );
    for route in [
        content,
        format!("GET /v1/tasks/{}", id(&task)),
        format!("GET /v1/tasks/{}/events", id(&task)),
        format!("POST /v1/tasks/{}/cancel", id(&task)),
    ] {
        assert_eq!(
            (server.ask(other, &route).status, server.ask(&server.operator, &route).status),
            (404, 200),
            "{route}"
        );
    }
    assert_eq!(
        (
            server.ask(other, "GET /v1/tasks").json()["tasks"].clone(),
            server.ask(other, "GET /v1/devices").json()["devices"].clone()
        ),
        (json!([]), json!([]))
    );
    for route in [
        "POST /v1/devices/virtual/observe",
        "GET /v1/devices/virtual",
        "GET /v1/readiness?device=virtual",
        "GET /v1/tokens",
        "POST /v1/budgets/a/reset",
    ] {
        assert_eq!(server.ask(other, route).refusal(), "403 FORBIDDEN", "{route}");
    }
    assert_eq!(
        server
            .post("/v1/skills/ui.observe/invoke", json!({"device": "virtual:home/config.toml"}))
            .refusal(),
        "403 FORBIDDEN"
    );
    assert_eq!(server.ask(&server.agent, "GET /v1/artifacts/..%2Fthenar.db/content").status, 404);
    assert_eq!(server.ask(&server.operator, &format!("DELETE /v1/tokens/{other_id}")).status, 204);
    assert_eq!(server.ask(other, "GET /v1/skills").status, 401);
    let stored: String = server
        .program
        .database()
        .query_row("SELECT group_concat(hash || record) FROM tokens", [], |row| row.get(0))
        .unwrap();
    assert!(!stored.contains(&server.agent));

    server.program.open_cart();
    let waiting = server.post("/v1/skills/ui.tap/invoke", json!({"input": {"target": "Pay now"}}));
    let (status, waiting) = (waiting.status, waiting.json());
    let approve = format!("POST /v1/approvals/{}/approve", id(&waiting["approval"]));
    assert_eq!((status, server.ask(&server.agent, &approve).status), (202, 403));
    assert!(server.post("/v1/devices/virtual/observe", Value::Null).text().contains("Pay now"));
    assert_eq!(
        server.ask(&server.operator, "GET /v1/approvals").json()["approvals"][0],
        waiting["approval"]
    );
    assert_eq!(
        [
            server.ask(&server.operator, &approve).status,
            server.ask(&server.operator, &approve).status
        ],
        [200, 409]
    );
    assert!(
        server
            .ask(&server.agent, &format!("GET /v1/tasks/{}/events", id(&waiting)))
            .text()
            .contains("succeeded")
    );
    assert_eq!(server.program.payments(), 1);
}

#[test]
fn a_revoked_token_loses_its_tasks_and_its_streams() {
    let server = Server::start("");
    let leaver = server.program.json("token create --role operator");
    let (token, start) = (leaver["token"].as_str().unwrap(), "POST /v1/tasks");
    let own = [(); 2].map(|()| server.with(token, start, "", long_wait(60_000)).json());
    let others = server.post("/v1/tasks", long_wait(1)).json();
    let mut stream = std::net::TcpStream::connect(&server.address).unwrap();
    let head = format!("Host: {}\r\nAuthorization: Bearer {token}", server.address);
    write!(stream, "GET /v1/tasks/{}/events HTTP/1.0\r\n{head}\r\n\r\n", id(&others)).unwrap();
    let mut lines = BufReader::new(stream).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.contains("queued")));
    server.program.ok(&format!("token revoke {}", id(&leaver)));
    assert_eq!(lines.filter(|line| line.starts_with("data:")).count(), 0);
    let end = |task: &Value| {
        server.ask(&server.operator, &format!("GET /v1/tasks/{}/events", id(task)));
        server.ask(&server.operator, &format!("GET /v1/tasks/{}", id(task))).json()["status"]
            .clone()
    };
    assert_eq!([end(&own[0]), end(&own[1]), end(&others)], ["cancelled", "cancelled", "failed"]);
}

#[test]
fn asynchronous_tasks_are_idempotent_streamed_and_paged() {
    let server = Server::start("");
    let submit = |path: &str| {
        server.with(
            &server.agent,
            "POST /v1/tasks",
            "Idempotency-Key: one\r\n",
            json!({"skill": "settings.navigate", "input": {"path": path}}),
        )
    };
    let answers: Vec<_> = std::thread::scope(|scope| {
        [(); 4]
            .map(|()| scope.spawn(|| submit("Battery")))
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    });
    let task = answers[0].json();
    assert!(answers.iter().all(|answer| answer.status == 202 && answer.json()["id"] == task["id"]));
    assert_eq!(submit("Display").refusal(), "409 CONFLICT");
    let events = |headers: &str| {
        server
            .with(
                &server.agent,
                &format!("GET /v1/tasks/{}/events", id(&task)),
                headers,
                Value::Null,
            )
            .text()
    };
    let (all, resumed) = (events(""), events("Last-Event-ID: 3\r\n"));
    assert!(
        all.trim_end().ends_with(r#"{"type":"status","status":"succeeded"}"#)
            && all.ends_with(&resumed)
            && resumed.starts_with("id: 4\n"),
        "{all}"
    );
    (0..4).for_each(|_| drop(server.post("/v1/devices/virtual/observe", Value::Null)));
    let page =
        |query: &str| server.ask(&server.agent, &format!("GET /v1/tasks?limit=3{query}")).json();
    let second = page(&format!("&after={}", page("")["next"].as_str().unwrap()));
    assert_eq!((&second["tasks"][1]["id"], &second["next"]), (&task["id"], &Value::Null));
    let mut late = long_wait(60_000);
    late["deadline_ms"] = 200.into();
    let late = server.post("/v1/tasks", late).json();
    assert!(
        server
            .ask(&server.agent, &format!("GET /v1/tasks/{}/events", id(&late)))
            .text()
            .contains("timed_out")
    );
}

#[test]
fn limits_and_mistakes_get_clear_refusals() {
    let server = Server::start("[server]\nqueue_length = 1\nrequests_per_second = 20");
    assert_eq!(
        server
            .with(&server.agent, "POST /v1/tasks", "Content-Length: 2000000\r\n", Value::Null)
            .refusal(),
        "413 TOO_LARGE"
    );
    for body in [
        json!([]),
        json!({}),
        json!({"skill": "ui.tap", "approve": true}),
        json!({"skill": "ui.tap", "input": {"target": 1}}),
    ] {
        assert_eq!(server.post("/v1/tasks", body).refusal(), "400 INVALID_ARGUMENT");
    }
    let started = [(); 3].map(|()| server.post("/v1/tasks", long_wait(60_000)));
    assert_eq!(started[2].refusal(), "429 QUEUE_FULL");
    assert_eq!(
        server.post(&format!("/v1/tasks/{}/cancel", id(&started[1].json())), Value::Null).json()["status"],
        "cancelled"
    );
    let refused = (0..2_000)
        .map(|_| server.ask(&server.agent, "GET /v1/tasks/none"))
        .find(|answer| answer.status == 429)
        .unwrap();
    assert!(
        refused.head.contains("retry-after")
            && server.ask(&server.operator, "GET /v1/skills").status == 200
    );
}

#[test]
fn sigterm_drains_and_a_kill_leaves_records() {
    for (name, endings) in [("TERM", ["WAIT_TIMED_OUT", "CANCELLED"]), ("KILL", ["INTERRUPTED"; 2])]
    {
        let mut server = Server::start("");
        let tasks = [(); 2].map(|()| server.post("/v1/tasks", long_wait(3_000)).json());
        let read = |server: &Server, task: &Value| {
            server.ask(&server.agent, &format!("GET /v1/tasks/{}", id(task))).json()
        };
        eventually(|| (read(&server, &tasks[0])["status"] == "running").then_some(()));
        signal(&server.process, name);
        assert_eq!(server.process.0.wait().unwrap().success(), name == "TERM");
        let (process, url) = server.program.listening("serve --port 0");
        (server.process, server.address) = (process, url.replace("http://", ""));
        assert_eq!(tasks.map(|task| read(&server, &task)["error"]["code"].clone()), endings);
    }
}
