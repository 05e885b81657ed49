//! Markets where people host them: HTTPS, git hosts, and a registry with tokens, all on loopback.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::languages::author;
use crate::program::{Program, eventually, refused, shell};
use crate::publisher::{key, source};
use crate::rig::{Process, free_port, root};

/// A keeper whose folder is served over HTTPS.
struct Host {
    keeper: Program,
    address: String,
    _server: Process,
}

impl Host {
    fn new() -> Self {
        let mut keeper = author();
        key(&keeper, "key");
        shell(
            &keeper,
            "openssl req -x509 -newkey rsa:2048 -nodes -keyout tls.key -out tls.crt -subj /CN=test \
             -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
        );
        let mut python = keeper.other("python3");
        python.arg(root().join("tests/clients/https_host.py"));
        let mut server =
            Process(python.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
        let address =
            BufReader::new(server.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        let folder = keeper.folder.path().display().to_string();
        keeper.environment.extend([
            ("SSL_CERT_FILE", format!("{folder}/tls.crt")),
            ("GIT_SSL_CAINFO", format!("{folder}/tls.crt")),
            ("DOCKER_CONFIG", folder),
        ]);
        Self { keeper, address, _server: server }
    }

    /// Gives the command that publishes it.
    fn build(&self, version: &str) -> &str {
        self.keeper.write("skill.toml", source("acme/a", version, ""));
        self.keeper.ok("skill build -o a.wasm");
        self.keeper.ok("skill sign a.wasm --key key");
        "market publish a.wasm --market shop --key key"
    }

    fn with_package() -> Self {
        let host = Self::new();
        host.keeper.ok("market init shop --key key");
        host.keeper.ok(host.build("1.0.0"));
        host
    }

    /// Someone who trusts the certificate, and has the keeper's logins.
    fn user(&self) -> Program {
        let mut user = Program::new();
        let shared = ["SSL_CERT_FILE", "GIT_SSL_CAINFO", "DOCKER_CONFIG"];
        user.environment.extend(
            self.keeper.environment.iter().filter(|(name, _)| shared.contains(name)).cloned(),
        );
        user
    }
}

#[test]
fn a_pasted_address_of_a_repository_or_a_catalogue_is_a_market() {
    let host = Host::with_package();
    host.keeper.ok("market site --market shop -o pages");
    shell(
        &host.keeper,
        "cd shop; git init -q; git add -A; git -c user.name=test -c user.email=test@example.com commit -qm skills",
    );
    for page in [
        "owner/repo",
        "pages/index.html#q=a",
        "pages/packages/acme/a/index.html",
        "pages/packages/acme/a/",
        "shop/",
    ] {
        let user = host.user();
        user.ok(&format!("market add {}/{page}", host.address));
        user.ok("skill install acme/a --yes");
    }
    refused(
        &host.user(),
        &format!("market add {}/nothing", host.address),
        "DOWNLOAD_FAILED",
        "404",
    );
    refused(
        &Program::new(),
        &format!("market add {}/shop", host.address),
        "DOWNLOAD_FAILED",
        "certificate",
    );
}

#[test]
fn the_commands_on_a_packages_page_work() {
    let host = Host::with_package();
    host.keeper.ok("market init other --key key");
    refused(&host.keeper, "market site --market other -o shop", "CONFLICT", "not a copy");
    let given = format!("--address {}/pages --get-thenar https://example.com/thenar", host.address);
    for (flags, start) in [("", "cargo install"), (&given, "https://example.com/thenar")] {
        host.keeper.ok(&format!("market site --market shop -o pages {flags}"));
        let page = shell(
            &host.keeper,
            "chromium --headless --no-sandbox --user-data-dir=browser --disable-background-networking \
             --disable-component-update --no-first-run --host-resolver-rules='MAP * ~NOTFOUND' \
             --dump-dom \"file://$PWD/pages/packages/acme/a/index.html\"",
        );
        assert!(page.find(start).unwrap() < page.find("thenar market add").unwrap());
        let page = page.replace("<span class=\"address\">", "").replace("</span>", "");
        let commands =
            page.split("<pre>thenar ").skip(1).map(|rest| rest.split('<').next().unwrap());
        let user = host.user();
        let mut said = String::new();
        for command in commands {
            said = user.ok(&command.replace("skill install", "skill install --yes"));
        }
        assert!(said.contains("succeeded"), "{said}");
    }
}

#[test]
fn a_registry_takes_helpers_and_identity_tokens_and_a_stale_login_still_pulls() {
    let mut host = Host::new();
    let registry = format!("127.0.0.1:{}", free_port());
    let token = json!({"realm": format!("{}/token", host.address), "service": "test", "issuer": "test", "rootcertbundle": "tls.crt"});
    let config = json!({
        "version": "0.1",
        "storage": {"inmemory": {}},
        "http": {"addr": registry, "tls": {"certificate": "tls.crt", "key": "tls.key"}},
        "auth": {"token": token},
    });
    host.keeper.write("registry.yml", config.to_string());
    let mut command = host.keeper.other("docker-registry");
    command.args(["serve", "registry.yml"]).stdout(Stdio::null()).stderr(Stdio::null());
    let _registry = Process(command.spawn().unwrap());
    eventually(|| std::net::TcpStream::connect(&registry).ok());
    let path = shell(&host.keeper, "printf %s \"$PWD:$PATH\"");
    host.keeper.environment.push(("PATH", path));
    let keeper = &host.keeper;
    keeper.ok(&format!("market init shop --registry https://{registry}/Skills --key key"));
    for (helper, user, secret) in [("word", "keeper", "sesame"), ("token", "<token>", "identity")] {
        let answer = json!({"Username": user, "Secret": secret});
        keeper.write(
            &format!("docker-credential-{helper}"),
            format!("#!/bin/sh\ncat >/dev/null\necho '{answer}'"),
        );
        shell(keeper, "chmod +x docker-credential-*");
    }
    let log_in = |config: &Value| keeper.write("config.json", config.to_string());

    let good = [
        json!({"credsStore": "word"}),
        json!({"credHelpers": {&registry: "token"}}),
        json!({"auths": {&registry: {"identitytoken": "identity"}}}),
    ];
    for (number, config) in good.iter().enumerate() {
        log_in(config);
        keeper.ok(host.build(&format!("1.0.{number}")));
        // The real client takes the same login from the same service.
        shell(keeper, &format!("oras tag {registry}/skills/acme/a:1.0.{number} latest"));
    }

    let stale = [
        json!({"auths": {&registry: {"auth": "a2VlcGVyOm9sZA=="}}}),
        json!({"auths": {&registry: {"identitytoken": "old"}}}),
        json!({"credsStore": "uninstalled"}),
    ];
    for config in &stale {
        log_in(config);
        refused(keeper, host.build("2.0.0"), "DOWNLOAD_FAILED", "docker login");
        let user = host.user();
        user.ok(&format!("market add {}/shop", host.address));
        user.ok("skill install acme/a@1.0.2 --yes");
    }
}

#[test]
fn a_crash_between_the_index_and_its_signature_stops_nobody() {
    let host = Host::with_package();
    let keeper = &host.keeper;
    let user = host.user();
    user.ok(&format!("market add {}/shop", host.address));
    // The files are put back as they stand between the two renames.
    shell(keeper, "cp shop/index.json.sig old.sig");
    let publish = host.build("1.0.1");
    keeper.ok(publish);
    shell(
        keeper,
        "mv shop/index.json.sig shop/index.json.sig.partial; cp old.sig shop/index.json.sig",
    );
    user.ok("skill install acme/a@1.0.1 --yes");
    keeper.ok(publish);
    shell(
        keeper,
        "test ! -e shop/index.json.sig.partial; ssh-keygen -Y check-novalidate -n thenar-market -s shop/index.json.sig < shop/index.json",
    );

    // Here it came before either was in place.
    shell(keeper, "cp old.sig shop/index.json.sig.partial; echo half > shop/index.json.partial");
    user.ok("market refresh");
    keeper.ok(host.build("1.0.2"));
    user.ok("skill update");
}

#[test]
fn a_server_fetches_revocations_only_if_the_operator_says_so() {
    let host = Host::with_package();
    let users = [host.user(), host.user()];
    users[0].write("home/config.toml", "markets.refresh_seconds = 1");
    let _servers = users.each_ref().map(|user| {
        user.ok(&format!("market add {}/shop", host.address));
        user.ok("skill install acme/a --yes");
        crate::mcp::Client::start(user, "2025-11-25", false)
    });
    host.keeper.ok("market revoke acme/a --market shop --key key");
    eventually(|| users[0].json("market list")["revoked"].get(0).cloned());
    assert_eq!(users[0].json("run acme.a")["error"]["code"], "REVOKED");
    users[1].ok("run acme.a");
}

#[test]
fn the_workflows_audit_step_passes_a_good_package_and_stops_a_strangers() {
    let host = Host::with_package();
    let keeper = &host.keeper;
    keeper.ok("market init shop --ci github");
    let workflow = shell(keeper, "cat shop/.github/workflows/audit.yml");
    let audit = workflow.lines().last().unwrap();
    shell(keeper, "mkdir -p proposed/submissions; cp -r shop market; ln -s \"$THENAR\" thenar");
    host.build("1.0.1");
    let submit = format!("cp a.wasm a.wasm.sig proposed/submissions; {audit} 2>&1");
    assert!(shell(keeper, &submit).contains("acme/a 1.0.1 can be published"));
    keeper.ok(&format!("skill sign a.wasm --key {}", key(keeper, "thief")));
    let said = shell(keeper, &format!("{submit} || echo stopped"));
    assert!(said.contains("NAME_TAKEN") && said.ends_with("stopped\n"), "{said}");
}
