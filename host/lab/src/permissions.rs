//! The subjects that the broker lets each role use.
//!
//! NATS does not check a request's reply subject, so a member can have the broker's own answer sent
//! anywhere. No agent may therefore use JetStream's direct get, whose answer would be bytes of the
//! agent's choosing.

use serde_json::{Value, json};

use crate::member::Role;
use crate::names;

fn reading(stream: &str) -> [String; 4] {
    ["STREAM.INFO", "STREAM.MSG.GET", "CONSUMER.CREATE", "CONSUMER.INFO"]
        .map(|call| format!("$JS.API.{call}.{stream}"))
}

fn agent_publishes(name: &str) -> Vec<String> {
    let tasks = names::tasks(name);
    let parcels = names::parcels(name);
    let mut subjects = vec![
        names::work(name, "*"),
        names::news(name, "*"),
        names::ask("*", Role::Agent, name),
        format!("$KV.{tasks}.{}", names::state_key("*")),
        format!("$KV.{tasks}.{}", names::session_key("*")),
        format!("$O.{parcels}.>"),
        format!("$JS.API.STREAM.PURGE.OBJ_{parcels}"),
        format!("$JS.API.STREAM.INFO.{}", names::WORK),
        format!("$JS.API.STREAM.INFO.KV_{}", names::NODES),
        format!("$JS.API.STREAM.MSG.GET.KV_{}", names::NODES),
        // Flow control, whose subjects only a consumer's own messages name.
        "$JS.FC.>".into(),
    ];
    let artifacts = names::artifacts(name);
    for stream in [format!("KV_{tasks}"), format!("OBJ_{artifacts}"), format!("OBJ_{parcels}")] {
        subjects.extend(reading(&stream));
        subjects.push(format!("$JS.API.CONSUMER.INFO.{stream}.*"));
    }
    subjects
}

pub fn of(role: Role, name: &str) -> Value {
    let inbox = format!("{}.>", names::inbox(name));
    let mut publish: Vec<String> = ["$JS.>", "$KV.>", "$O.>"].map(String::from).into();
    publish.push(names::news("*", "*"));
    match role {
        Role::Agent => {
            json!({"publish": agent_publishes(name), "subscribe": [inbox, names::news(name, "*")]})
        }
        Role::Operator => {
            publish.extend([names::work(name, "*"), names::ask("*", Role::Operator, name)]);
            json!({"publish": publish, "subscribe": [inbox, names::news("*", "*")]})
        }
        Role::Node => {
            let asks = [Role::Agent, Role::Operator].map(|asker| names::ask(name, asker, "*"));
            json!({
                "publish": publish,
                "subscribe": [inbox, asks[0], asks[1]],
                "allow_responses": {"max": 1, "expires": "2m"},
            })
        }
    }
}
