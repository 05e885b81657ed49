//! Signatures, updates and markets, with OpenSSH, git and Chromium. `registry.rs` has OCI.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::program::{Program, eventually, refused, shell};
use crate::publisher::{key, source};
use crate::rig::Process;

/// Someone who keeps the market `shop` and writes as `acme`.
struct Shop(Program);

impl Shop {
    fn new() -> Self {
        let program = Program::new();
        for name in ["keeper", "acme", "thief"] {
            key(&program, name);
        }
        program.ok("market init shop --key keeper");
        Self(program)
    }

    fn path(&self, inner: &str) -> String {
        self.0.folder.path().join(inner).display().to_string()
    }

    fn build(&self, manifest: &str, key: &str) -> String {
        self.0.write("skill.toml", manifest);
        self.0.ok("skill build -o a.wasm");
        self.0.ok(&format!("skill sign a.wasm --key {key}"));
        self.path("a.wasm")
    }

    fn keep(&self, words: &str) {
        self.0.ok(&format!("market {words} --market shop --key keeper"));
    }

    fn publish(&self, version: &str, more: &str) {
        self.keep(&format!("publish {}", self.build(&source("acme/a", version, more), "acme")));
    }

    fn user(&self, source: &str) -> Program {
        let user = Program::new();
        user.ok(&format!("market add {source} --key {}", self.path("keeper.pub")));
        user
    }

    /// A keeper who has turned bad, or lost the key.
    fn forge(&self, key: &str, edit: impl FnOnce(&mut Value)) {
        let mut index: Value =
            serde_json::from_slice(&std::fs::read(self.path("shop/index.json")).unwrap()).unwrap();
        index["serial"] = (index["serial"].as_u64().unwrap() + 1).into();
        edit(&mut index);
        self.0.write("shop/index.json", index.to_string());
        shell(
            &self.0,
            &format!(
                "ssh-keygen -q -Y sign -n thenar-market -f {key} < shop/index.json > shop/index.json.sig"
            ),
        );
    }

    /// Serves the folder. While the flag is set, it hangs up halfway through each package.
    fn serve(&self) -> (String, Arc<AtomicBool>) {
        let (listener, cut) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicBool::new(false)));
        let (address, folder, flag) =
            (listener.local_addr().unwrap(), PathBuf::from(self.path("shop")), cut.clone());
        let answer = move |mut stream: std::net::TcpStream| {
            let head: Vec<String> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let path = &head.first()?.split(' ').nth(1)?[1..];
            let (status, body) =
                std::fs::read(folder.join(path)).map_or((404, Vec::new()), |body| (200, body));
            let sent = if path.ends_with(".wasm") && flag.load(Ordering::SeqCst) {
                body.len() / 2
            } else {
                body.len()
            };
            write!(
                stream,
                "HTTP/1.1 {status} \r\ncontent-length: {}\r\nconnection: close\r\n\r\n",
                body.len()
            )
            .ok()?;
            stream.write_all(&body[..sent]).ok()
        };
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|stream| {
                _ = std::thread::spawn({
                    let answer = answer.clone();
                    move || answer(stream)
                })
            })
        });
        (format!("http://{address}"), cut)
    }
}

#[test]
fn signatures_are_openssh_s_in_both_directions() {
    let Shop(program) = &Shop::new();
    for kind in ["ed25519", "ecdsa", "rsa"] {
        program.write("skill.toml", source(&format!("{kind}/a"), "1.0.0", ""));
        program.ok("skill build -o a.wasm");
        shell(
            program,
            &format!(
                "rm -f a.wasm.sig; ssh-keygen -q -t {kind} -N '' -f {kind}; echo \"me $(cat {kind}.pub)\" > signers"
            ),
        );
        refused(program, "skill install a.wasm --yes", "UNSIGNED", "nothing proves");
        program.ok(&format!("skill sign a.wasm --key {kind}"));
        shell(
            program,
            "ssh-keygen -Y verify -f signers -I me -n thenar-skill -s a.wasm.sig < a.wasm",
        );
        shell(program, &format!("ssh-keygen -q -Y sign -n git -f {kind} < a.wasm > a.wasm.sig"));
        refused(program, "skill install a.wasm --yes", "TAMPERED", "not made for thenar-skill");
        shell(
            program,
            &format!(
                "ssh-keygen -q -Y sign -n thenar-skill -f {kind} < a.wasm | sed 's/$/\\r/' > a.wasm.sig"
            ),
        );
        program.ok("skill install a.wasm --yes");
    }
    shell(
        program,
        "ssh-keygen -Y check-novalidate -n thenar-market -s shop/index.json.sig < shop/index.json",
    );
}

#[test]
fn a_name_is_bound_to_its_keys() {
    let (shop, user) = (Shop::new(), Program::new());
    let install =
        format!("skill install {} --yes", shop.build(&source("acme/a", "1.0.0", ""), "acme"));
    assert!(user.run(&install).err.contains("a new key"));
    shop.keep("trust acme thief.pub");
    shop.keep("trust acme thief.pub --remove");
    shop.keep("publish a.wasm");
    refused(
        &shop.0,
        "market trust acme acme.pub --remove --market shop --key keeper",
        "INVALID_ARGUMENT",
        "only key",
    );
    user.write("home/policy.toml", "[[rule]]\neffect = 'deny'\npublisher = 'acme'");
    assert_eq!(user.json("run acme.a")["error"]["code"], "POLICY_DENIED");
    shell(&shop.0, "sed -i s/Opens/Opins/ a.wasm");
    assert_eq!(shop.0.json("skill audit a.wasm")["findings"][0]["check"], "signature");
    assert_eq!(refused(&user, &install, "TAMPERED", "changed since it was signed"), 3);

    shop.build(&source("acme/b", "1.0.0", ""), "thief");
    assert_eq!(refused(&user, &install, "WRONG_KEY", "not a key of acme"), 3);
    refused(&shop.user(&shop.path("shop")), &install, "WRONG_KEY", "not a key of acme");
    refused(
        &shop.0,
        "market publish a.wasm --market shop --key keeper",
        "NAME_TAKEN",
        "belongs to another key",
    );
    shop.keep("trust acme thief.pub");
    refused(
        &shop.0,
        "market publish a.wasm --market shop --key thief",
        "WRONG_KEY",
        "is another key",
    );
    shop.keep("publish a.wasm");
    // The market's word does not overrule a pinned key.
    user.ok(&format!("market add {}", shop.path("shop")));
    refused(&user, "skill install acme/b --yes", "WRONG_KEY", "thenar publisher trust acme");
    user.ok(&format!("publisher trust acme {}", shop.path("thief.pub")));
    user.ok("skill install acme/b --yes");
    assert_eq!(user.json("publisher list")["publishers"].as_array().unwrap().len(), 2);
    user.ok("publisher remove acme");
    assert_eq!(user.json("publisher list")["publishers"], json!([]));
}

#[test]
fn only_a_wider_update_asks_and_none_goes_back() {
    let shop = Shop::new();
    shop.publish("1.9.0", "'swipe'");
    let user = shop.user(&shop.path("shop"));
    assert_eq!(refused(&user, "skill install acme/a", "APPROVAL_REQUIRED", "swipe and scroll"), 3);
    user.ok("skill install acme/a --yes");
    assert!(user.ok("skill update").contains("nothing newer"));

    shop.keep(&format!(
        "publish {}",
        shop.build(&source("acme/a", "1.10.0", "").replace("Opens", "Shows"), "acme")
    ));
    shop.publish("2.0.0-beta", "'tap'");
    let ran = user.run("skill update");
    assert_eq!(ran.out, "Updated acme/a to 1.10.0.\n");
    assert!(
        ran.err.contains("may no longer swipe")
            && ran.err.contains("gains description \"Shows Settings\""),
        "{}",
        ran.err
    );
    shop.publish("2.0.0", "'tap'");
    assert_eq!(
        refused(
            &user,
            "skill update acme.a",
            "APPROVAL_REQUIRED",
            "wants wider authority: acme.a may now tap"
        ),
        3
    );
    assert_eq!(user.json("skill show acme.a")["version"], "1.10.0");
    user.ok("skill update --yes");
    refused(
        &user,
        "skill install acme/a@1.9.0 --yes",
        "DOWNGRADE",
        "older than the installed 2.0.0",
    );

    let twin = shop.build(&source("acme/a", "2.0.0", ""), "acme");
    refused(&user, &format!("skill install {twin} --yes"), "CONFLICT", "another file");
    refused(
        &shop.0,
        "market publish a.wasm --market shop --key keeper",
        "CONFLICT",
        "never changes",
    );
    assert_eq!(user.home().join("packages").read_dir().unwrap().count(), 1);
}

#[test]
fn a_revoked_version_stops_running_and_a_replayed_index_cannot_bring_it_back() {
    let shop = Shop::new();
    shop.publish("1.0.0", "");
    let user = shop.user(&shop.path("shop"));
    user.ok("skill install acme/a --yes");
    let caller = source("local/caller", "1.0.0", "'call'")
        .replace("steps = [", "calls = ['acme.a']\nsteps = [{ call = 'acme.a' }, ");
    user.write("skill.toml", caller);
    user.ok("run .");
    shell(&shop.0, "cp -r shop before");
    shop.keep("revoke acme/a@1.0.0 --reason 'It leaks'");
    assert_eq!(user.json("market refresh")["revoked"], json!(["acme.a"]));
    assert_eq!(
        user.json(&format!("skill audit {}", shop.path("a.wasm")))["findings"][0]["check"],
        "revoked"
    );
    for line in [
        "run acme.a",
        "skill install acme/a --yes",
        "skill update",
        "skill lock",
        &format!("run {}", shop.path("a.wasm")),
    ] {
        assert_eq!(refused(&user, line, "REVOKED", "has revoked acme/a 1.0.0: \"It leaks\""), 3);
    }
    assert_eq!(user.json("run .")["error"]["code"], "REVOKED");
    assert!(
        crate::mcp::Client::start(&user, "2025-11-25", false)
            .tools()
            .iter()
            .all(|tool| tool["name"] != "acme_a")
    );

    shell(&shop.0, "mv shop after; mv before shop");
    assert_eq!(refused(&user, "market refresh", "INDEX_STALE", "is a replay"), 3);
    shell(&shop.0, "rm -r shop; mv after shop");
    user.ok("market remove shop");
    refused(&user, "run acme.a", "REVOKED", "It leaks");
    shop.publish("1.0.1", "");
    user.ok(&format!("market add {}", shop.path("shop")));
    user.ok("skill update");
    user.ok("run acme.a");
}

#[test]
fn a_revocation_stops_a_task_that_is_running() {
    let shop = Shop::new();
    let two = source("acme/a", "1.0.0", "")
        .replace("steps = [", "steps = [{ open = 'com.android.settings' }, ");
    shop.keep(&format!("publish {}", shop.build(&two, "acme")));
    let user = shop.user(&shop.path("shop"));
    user.ok("skill install acme/a --yes");
    user.write("home/policy.toml", "profile = 'strict'");
    let mut run = Process(
        user.command("run acme.a --wait").stderr(std::process::Stdio::null()).spawn().unwrap(),
    );
    let id =
        eventually(|| user.json("approval list")["approvals"][0]["id"].as_str().map(str::to_owned));
    shop.keep("revoke acme/a");
    user.ok("market refresh");
    user.ok(&format!("approval approve {id}"));
    assert_eq!(run.0.wait().unwrap().code(), Some(3));
    assert_eq!(user.json("task list")["tasks"][0]["error"]["code"], "REVOKED");
}

#[test]
fn a_forged_index_or_file_is_refused() {
    let shop = Shop::new();
    shop.publish("1.0.0", "");
    let user = shop.user(&shop.path("shop"));
    shell(&shop.0, "cp -r shop good");
    let check = |code: &str, words: &str| {
        refused(&user, "skill install acme/a --yes", code, words);
        shell(&shop.0, "rm -r shop; cp -r good shop");
    };
    shell(&shop.0, "sed -i s/Opens/Opins/ shop/packages/acme/a/1.0.0.wasm");
    check("TAMPERED", "not the file that the index of shop lists");
    shell(&shop.0, "sed -i s/Opens/Opins/ shop/index.json");
    refused(&shop.0, "market renew --market shop --key keeper", "TAMPERED", "Put back");
    check("TAMPERED", "the index of shop has been changed");
    shop.forge("thief", |_| {});
    check("WRONG_KEY", "not by the market's key");
    for (pointer, value, code, words) in [
        ("/expires_at", json!("2020-01-01T00:00:00Z"), "INDEX_STALE", "expired at 2020"),
        ("/serial", json!(2), "INDEX_STALE", "is a replay"),
        ("/name", json!("other"), "TAMPERED", "now serves the index of other"),
        ("/format", json!(2), "INVALID_CONFIG", "newer than this thenar"),
        ("/packages/0/digest", json!("0".repeat(64)), "TAMPERED", "has replaced the file"),
        ("/packages/0/name", json!("../../x"), "INVALID_CONFIG", "not publisher/name"),
    ] {
        shop.forge("keeper", |index| *index.pointer_mut(pointer).unwrap() = value);
        check(code, words);
    }
    shell(&shop.0, "cp shop/packages/acme/a/1.0.0.wasm shop/packages/acme/a/9.0.0.wasm");
    shop.forge("keeper", |index| index["packages"][0]["version"] = "9.0.0".into());
    check("TAMPERED", "listed as acme/a 9.0.0 is acme/a 1.0.0");
    assert_eq!(user.run("run acme.a").exit, 2);
}

#[test]
fn a_market_audits_against_its_own_policy() {
    let shop = Shop::new();
    let publish = "market publish a.wasm --market shop --key keeper";
    shop.build(&source("acme/a", "1.0.0", "'screenshot'"), "acme");
    shop.0.write("shop/market.toml", "\u{feff}refuse = ['privileged']\r\n");
    refused(&shop.0, publish, "AUDIT_FAILED", "which this market refuses");
    shop.0.write("shop/market.toml", "refuse = ['privilege']");
    refused(&shop.0, publish, "line 1", "privileged");
    shop.0.write("shop/market.toml", "");
    shop.0.write("shop/policy.toml", "[[rule]]\neffect = 'deny'\ncapability = 'screenshot'");
    refused(&shop.0, publish, "AUDIT_FAILED", "the market's policy does not let acme.a");
    shop.publish("1.0.0", "");
    assert!(shell(&shop.0, "cat shop/reports/acme/a/1.0.0.json").contains("sensitive-app"));
    shop.build(&source("local/a", "1.0.0", ""), "acme");
    refused(&shop.0, publish, "INVALID_ARGUMENT", "cannot be published");
}

#[test]
fn git_and_the_web_serve_a_market_and_a_cut_download_leaves_nothing() {
    let shop = Shop::new();
    shop.publish("1.0.0", "");
    shell(
        &shop.0,
        "cd shop; git init -q; git add -A; git -c user.name=test -c user.email=test@example.com commit -qm skills",
    );
    shop.user(&format!("git+file://{}", shop.path("shop"))).ok("skill install acme/a --yes");
    let (address, cut) = shop.serve();
    let user = shop.user(&address);
    cut.store(true, Ordering::SeqCst);
    refused(&user, "skill install acme/a --yes", "DOWNLOAD_FAILED", "1.0.0.wasm");
    assert_eq!(
        (user.run("run acme.a").exit, user.home().join("packages").read_dir().unwrap().count()),
        (2, 0)
    );
    cut.store(false, Ordering::SeqCst);
    user.ok(&format!("market add {} --name mirror", shop.path("shop")));
    refused(&user, "skill install acme/a --yes", "several markets", "mirror, shop");
    user.ok("skill install acme/a --market shop --yes");
}

#[test]
fn a_lock_file_reproduces_the_skills_or_installs_none() {
    let shop = Shop::new();
    shop.publish("1.0.0", "");
    let (first, second) = (shop.user(&shop.serve().0), Program::new());
    first.ok("skill install acme/a --yes");
    for name in ["local/mine", "zed/a"] {
        first.ok(&format!(
            "skill install {} --yes",
            shop.build(&source(name, "1.0.0", ""), "thief")
        ));
    }
    assert_eq!(first.json("skill lock")["copied"], 2);
    shop.publish("1.1.0", "");
    let install = format!("skill install --lock {}/skills.lock", first.folder.path().display());
    assert_eq!(refused(&second, &install, "APPROVAL_REQUIRED", "Adds the market shop"), 3);
    shell(&first, "sed -i s/Opens/Opins/ skills.lock.d/*.wasm");
    refused(&second, &format!("{install} --yes"), "TAMPERED", "not the file that was locked");
    assert_eq!(
        (second.run("run acme.a").exit, &second.json("market list")["markets"]),
        (2, &json!([]))
    );
    first.ok("skill lock");
    second.ok(&format!("{install} --yes"));
    assert_eq!(second.json("skill list"), first.json("skill list"));
    second.ok(&install);
    assert!(second.ok("skill update").contains("1.1.0"));
}

#[test]
fn search_offers_the_newest_version_that_has_every_word() {
    let shop = Shop::new();
    for (name, version, words) in [
        ("acme/a", "1.0.0", "Old"),
        ("acme/a", "1.1.0", "100% Wifi 电池"),
        ("acme/wifi", "1.0.0", "Radio"),
    ] {
        shop.keep(&format!(
            "publish {}",
            shop.build(&source(name, version, "").replace("Opens", words), "acme")
        ));
    }
    let user = shop.user(&shop.path("shop"));
    for (query, names) in [
        ("WIFI", &["acme/wifi", "acme/a"][..]),
        ("电池 com.android", &["acme/a"]),
        ("%", &["acme/a"]),
        ("old", &[]),
    ] {
        let found = user.json(&format!("market search {query}"));
        assert_eq!(
            found["packages"]
                .as_array()
                .unwrap()
                .iter()
                .map(|one| &one["name"])
                .collect::<Vec<_>>(),
            names
        );
    }
    assert!(user.ok("market show acme/a").contains("1.1.0, 1.0.0"));
}

#[test]
fn the_site_searches_in_a_browser_and_authors_text_stays_text() {
    let shop = Shop::new();
    shop.publish("1.0.0", "");
    let hostile = source("acme/b", "1.0.0", "")
        .replace("Opens", "\"><img src=x><script>document.body.remove()</script>");
    shop.keep(&format!(
        "publish {}",
        shop.build(&hostile.replace("[[skill]]", "repository = 'javascript:1'\n[[skill]]"), "acme")
    ));
    shop.0.ok("market site --market shop -o pages");
    let page = |path: &str| {
        let quiet = "--disable-background-networking --disable-component-update --no-first-run --host-resolver-rules='MAP * ~NOTFOUND'";
        shell(
            &shop.0,
            &format!(
                "chromium --headless --no-sandbox --user-data-dir=browser {quiet} --dump-dom 'file://{}'",
                shop.path(path)
            ),
        )
    };
    let (found, own) =
        (page("pages/index.html#q=IMG+acme"), page("pages/packages/acme/b/index.html"));
    assert!(
        found.contains("Packages: 1 of 2")
            && found.contains(">acme/b<")
            && !found.contains(">acme/a<"),
        "{found}"
    );
    assert!(
        own.contains("&lt;img src=x&gt;&lt;script&gt;")
            && own.contains("open its apps")
            && own.contains("sensitive-app"),
        "{own}"
    );
    assert!(!own.contains("<img") && !own.contains("href=\"javascript"), "{own}");
}
