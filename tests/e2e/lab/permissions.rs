//! What the broker lets an agent's credentials do, asked by a plain NATS client and not by thenar.

use async_nats::{Client, ConnectOptions, Event, ServerError};
use base64::Engine as _;
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::{Lab, Node, begin, open_cart, outcome};
use crate::program::eventually;

/// Also gives the broker's complaints.
pub async fn connect(lab: &Lab, member: &str) -> (Client, UnboundedReceiver<String>) {
    let file: Value = toml::from_str(&std::fs::read_to_string(lab.file(member)).unwrap()).unwrap();
    let [name, password] = ["name", "password"].map(|key| file[key].as_str().unwrap().to_owned());
    let (complain, complaints) = unbounded_channel();
    let options = ConnectOptions::with_user_and_password(name.clone(), password)
        .add_root_certificates(lab.admin.folder.path().join("lab/authority.pem"))
        .custom_inbox_prefix(format!("_INBOX_{name}"))
        .event_callback(move |event| {
            if let Event::ServerError(ServerError::Other(text)) = event {
                let _ = complain.send(text.to_lowercase());
            }
            async {}
        });
    (options.connect(format!("tls://127.0.0.1:{}", lab.port)).await.unwrap(), complaints)
}

async fn assert_refused(complaints: &mut UnboundedReceiver<String>, subject: &str) {
    let complaint = tokio::time::timeout(std::time::Duration::from_secs(20), complaints.recv());
    let complaint = complaint.await.unwrap_or_else(|_| panic!("{subject} is allowed")).unwrap();
    assert!(
        complaint.contains("violation") && complaint.contains(&subject.to_lowercase()),
        "{complaint}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_cannot_approve_read_anothers_tasks_or_pose_as_a_node() {
    let lab = Lab::start();
    let node = lab.node("a", "--device virtual");
    lab.member("agent-two").ok("run ui.observe");
    let agent = lab.member("agent-one");
    open_cart(&agent, "a/virtual");
    let paying = begin(&agent, "run ui.tap 'target=Pay now' --wait");
    let approval = lab.approval();
    let (client, mut complaints) = connect(&lab, "agent-one").await;

    for subject in [
        "thenar.ask.a.operator.admin",
        "thenar.ask.a.operator.one",
        "thenar.ask.a.agent.two",
        "thenar.work.two.any",
        "$KV.thenar_nodes.c",
        "$KV.thenar_tasks_one.part.t_0000000000000000.1",
        "$KV.thenar_tasks_two.state.t_0000000000000000",
        "$O.thenar_artifacts_one.M.x",
        "$JS.API.STREAM.MSG.GET.KV_thenar_tasks_two",
        "$JS.API.CONSUMER.CREATE.KV_thenar_tasks_two",
        "$JS.API.STREAM.MSG.GET.OBJ_thenar_artifacts_two",
        "$JS.API.STREAM.MSG.GET.OBJ_thenar_operators_files",
        "$JS.API.STREAM.MSG.GET.thenar_work",
        "$JS.API.CONSUMER.MSG.NEXT.thenar_work.any",
        "$JS.API.CONSUMER.CREATE.thenar_work",
        "$JS.API.DIRECT.GET.KV_thenar_tasks_one",
        "$JS.API.STREAM.CREATE.copy",
        "$JS.API.STREAM.UPDATE.KV_thenar_tasks_one",
        "_INBOX_two.x",
    ] {
        client.publish(subject, "{}".into()).await.unwrap();
        assert_refused(&mut complaints, subject).await;
    }
    for subject in
        [">", "thenar.ask.a.>", "thenar.work.>", "thenar.news.two.*", "_INBOX_a.>", "$KV.>"]
    {
        let _subscriber = client.subscribe(subject).await.unwrap();
        assert_refused(&mut complaints, subject).await;
    }

    // The node refuses an agent that asks on its own subject.
    let decide = json!({"decide": {"id": approval["id"], "answer": "approve", "by": "admin"}});
    let reply = client.request("thenar.ask.a.agent.one", decide.to_string().into()).await.unwrap();
    assert!(String::from_utf8_lossy(&reply.payload).contains("FORBIDDEN"));

    // Nor does it help to store the question, and have the broker deliver it to an operator's subject.
    let key = "$KV.thenar_tasks_one.session.x";
    client.request(key, decide.to_string().into()).await.unwrap();

    let config = json!({"deliver_subject": "thenar.ask.a.operator.admin", "filter_subject": key});
    let create = json!({"stream_name": "KV_thenar_tasks_one", "config": config}).to_string();

    client.request("$JS.API.CONSUMER.CREATE.KV_thenar_tasks_one", create.into()).await.unwrap();

    // The broker's own reply, sent to the node's key, does not make the node look dead.
    let info = "$JS.API.STREAM.INFO.thenar_work";
    client.publish_with_reply(info, "$KV.thenar_nodes.a", "".into()).await.unwrap();

    assert_eq!(lab.approval()["status"], "pending");
    lab.admin.ok(&format!("approval deny {}", lab.approval()["id"].as_str().unwrap()));
    assert_eq!(outcome(paying)["error"]["code"], "APPROVAL_DENIED");
    assert_eq!(node.program.payments(), 0);
}

/// Queues a case as thenar would, after storing `metadata` and `content` as its parcel, and gives
/// the error that it ends with.
async fn send_case(lab: &Lab, id: &str, mut metadata: Value, content: &str) -> Value {
    let (client, _) = connect(lab, "agent-one").await;
    let store = async |subject: String, payload: String| -> Value {
        serde_json::from_slice(&client.request(subject, payload.into()).await.unwrap().payload)
            .unwrap()
    };
    let name = format!("{id}.case");
    let fields = json!({"name": name, "bucket": "thenar_parcels_one", "nuid": id, "size": content.len(), "chunks": 1});
    metadata.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    store(format!("$O.thenar_parcels_one.C.{id}"), content.into()).await;
    let encoded = base64::engine::general_purpose::URL_SAFE.encode(name);
    store(format!("$O.thenar_parcels_one.M.{encoded}"), metadata.to_string()).await;
    let state = json!({
        "id": id, "skill": "test.case", "device": "any", "caller": "cli", "stage": "queued", "nonce": id,
        "created_at": thenar_core::now(), "expires_at": "2200-01-01T00:00:00Z", "expires_at_deadline": false,
    });
    let stored = store(format!("$KV.thenar_tasks_one.state.{id}"), state.to_string()).await;
    let job = json!({"state": state, "revision": stored["seq"], "waits_for_approval": false, "work": "case"});
    let queue = format!("thenar.work.one.any-1-{}", &thenar_core::sha256("")[..16]);
    store(queue.clone(), "not a task".into()).await;
    store(queue, job.to_string()).await;
    let agent = lab.member("agent-one");
    eventually(|| {
        Some(agent.json(&format!("task show {id}"))["error"].take()).filter(Value::is_object)
    })
}

#[tokio::test(flavor = "multi_thread")]
async fn a_node_checks_for_itself_what_thenars_own_client_would_not_send() {
    let lab = Lab::start();
    let node = lab.node("a", "--device virtual");
    lab.member("agent-one").ok("run ui.observe");
    let flow =
        base64::engine::general_purpose::STANDARD.encode("appId: com.example.notes\n---\n- back");
    let case = |variables: Value| {
        let files = json!({"f.yaml": flow});
        json!({"files": files, "file": "f.yaml", "working_folder": "", "digests": {}, "variables": variables, "baselines": "compare"}).to_string()
    };
    let to_itself = json!({"options": {"link": {"bucket": "thenar_parcels_one", "name": "t_0000000000000001.case"}}});
    let error = send_case(&lab, "t_0000000000000001", to_itself, &case(json!({}))).await;
    assert_eq!(error["message"], "the node runs no suites");

    drop(node.process);
    node.program.write("home/config.toml", "lab.suite_apps = ['com.example.shop']");
    let _node = Node::start(node.program, "--device virtual");
    let error = send_case(&lab, "t_0000000000000002", json!({}), &case(json!({}))).await;
    assert_eq!(error["message"], "the node runs no suites for com.example.notes");
    let error =
        send_case(&lab, "t_0000000000000003", json!({}), &case(json!({"TOKEN": "$24.00"}))).await;
    assert!(error["message"].as_str().unwrap().contains("looks like a credential"), "{error}");
}
