//! From an author's folder to an agent's call, through a real OCI registry that wants a login.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::languages::{author, copy};
use crate::program::{Program, eventually, refused, shell};
use crate::publisher::key;
use crate::rig::{Process, free_port, root};

#[test]
fn the_examples_reach_an_agent_through_a_registry() {
    let mut keeper = author();
    let (host, folder) =
        (format!("127.0.0.1:{}", free_port()), keeper.folder.path().display().to_string());
    shell(&keeper, "htpasswd -Bbc logins keeper sesame");
    let config = json!({
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": format!("{folder}/blobs")}},
        "http": {"addr": host},
        "auth": {"htpasswd": {"realm": "test", "path": "logins"}},
    });
    keeper.write("registry.yml", config.to_string());
    let mut registry = keeper.other("docker-registry");
    let _registry = Process(
        registry
            .args(["serve", "registry.yml"])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    eventually(|| std::net::TcpStream::connect(&host).ok());
    let docker = ("DOCKER_CONFIG", format!("{folder}/docker"));
    keeper.environment.push(docker.clone());

    copy(&root().join("examples"), keeper.folder.path());
    keeper
        .ok(&format!("market init shop --registry {host}/skills --key {}", key(&keeper, "keeper")));
    key(&keeper, "author");
    let publish = "market publish a.wasm --market shop --key keeper";
    for example in [
        "k9-setup",
        "about-phone/flow",
        "about-phone/rust",
        "about-phone/python",
        "about-phone/js",
        "about-phone/c",
    ] {
        keeper.ok(&format!("skill build {example} -o a.wasm"));
        keeper.ok("skill sign a.wasm --key author");
        if example == "k9-setup" {
            refused(&keeper, publish, "DOWNLOAD_FAILED", "docker login");
            shell(&keeper, &format!("oras login --plain-http -u keeper -p sesame {host}"));
        }
        keeper.ok(publish);
    }
    let reference = format!("--plain-http {host}/skills/example/about-c:1.0.0");
    shell(
        &keeper,
        &format!(
            "oras pull -o pulled {reference}; cmp pulled/about-c.wasm a.wasm; test ! -e shop/packages"
        ),
    );
    let manifest: Value =
        serde_json::from_str(&shell(&keeper, &format!("oras manifest fetch {reference}"))).unwrap();
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    assert_eq!(manifest["layers"][0]["mediaType"], "application/wasm");

    let mut user = Program::new();
    assert_eq!(user.json(&format!("market add {folder}/shop"))["packages"], 6);
    refused(&user, "skill install example/about-c --yes", "DOWNLOAD_FAILED", "docker login");
    user.environment.push(docker);
    user.ok("skill install example/about-c --yes");
    let result =
        crate::mcp::Client::start(&user, "2025-11-25", false).call("example_about_c", json!({}));
    let text = result["content"][0]["text"].as_str().unwrap();
    assert!(text.starts_with("succeeded, verified") && text.contains("value"), "{result}");

    shell(
        &keeper,
        "grep -rl example.about_flow blobs | xargs sed -i 's/Read one fact/Read any fact/'",
    );
    refused(
        &user,
        "skill install example/about-flow --yes",
        "TAMPERED",
        "not the file that the index",
    );
}
