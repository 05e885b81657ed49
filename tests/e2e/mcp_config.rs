//! `thenar mcp config`, and what it does to a client's own file.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::program::Program;

/// Its working folder is also the user's home.
fn at_home() -> Program {
    let mut program = Program::new();
    let home = program.folder.path().display().to_string();
    program.environment.extend([
        ("HOME", home),
        ("CODEX_HOME", String::new()),
        ("XDG_CONFIG_HOME", String::new()),
    ]);
    for folder in [".codex", ".cursor", ".vscode"] {
        std::fs::create_dir(program.folder.path().join(folder)).unwrap();
    }
    program
}

fn read(program: &Program, file: &str) -> String {
    std::fs::read_to_string(program.folder.path().join(file)).unwrap()
}

#[test]
fn an_entry_starts_this_program_with_what_the_shell_had() {
    let mut program = at_home();
    program.environment.push(("THENAR_ADB", "true".into()));
    let entry = program.run("mcp config cursor --device virtual --read-only").json()["mcpServers"]
        ["thenar"]
        .take();
    assert_eq!(entry["command"], env!("CARGO_BIN_EXE_thenar"));
    assert_eq!(
        entry["args"],
        json!(["mcp", "--device", "virtual", "--tools", "core", "--read-only"])
    );
    assert_eq!(entry["env"]["THENAR_HOME"], json!(program.home()));
    assert_eq!(entry["env"]["THENAR_ADB"], json!(which::which("true").unwrap()));
    assert_eq!(entry["env"]["ANDROID_SERIAL"], "virtual");
    assert!(program.ok("mcp config codex").starts_with("[mcp_servers.thenar]\ncommand = "));
}

#[test]
fn every_client_gets_a_file_and_no_key() {
    let mut program = at_home();
    program.environment.extend([
        ("THENAR_MODEL_API_KEY", "hush-1".into()),
        ("THENAR_MODEL_BASE_URL", "http://127.0.0.1:9/v1?key=hush-2".into()),
        ("SHOP_PASSWORD", "hush-3".into()),
    ]);
    program.ok("secret set shop --app com.example.shop --env SHOP_PASSWORD");
    for (client, ending, passes_it_on) in [
        ("claude-code", ".mcp.json", "thenar"),
        ("claude-desktop", "Claude/claude_desktop_config.json", "cannot pass $SHOP_PASSWORD on"),
        ("codex", ".codex/config.toml", r#"env_vars = ["SHOP_PASSWORD", "THENAR_MODEL_API_KEY""#),
        ("cursor", ".cursor/mcp.json", "${env:THENAR_MODEL_API_KEY}"),
        ("gemini", ".gemini/settings.json", "${SHOP_PASSWORD}"),
        ("vscode", ".vscode/mcp.json", "${env:THENAR_MODEL_BASE_URL}"),
        ("windsurf", ".codeium/windsurf/mcp_config.json", "${env:SHOP_PASSWORD}"),
    ] {
        let ran = program.run(&format!("mcp config {client} --install --json"));
        let file = ran.json()["file"].as_str().unwrap().to_owned();
        assert!(file.ends_with(ending) && ran.json()["backup"].is_null(), "{}", ran.out);
        let written = read(&program, &file);
        let parsed: Value = match client {
            "codex" => toml::from_str(&written).unwrap(),
            _ => serde_json::from_str(&written).unwrap(),
        };
        assert_eq!(parsed, program.json(&format!("mcp config {client}")));
        let shown = written + &ran.err;
        assert!(shown.contains(passes_it_on) && !shown.contains("hush"), "{shown}");
        assert_eq!(program.json(&format!("mcp config {client} --install"))["changed"], false);
    }
}

#[test]
fn installing_keeps_everything_else_and_a_backup() {
    let program = at_home();
    let jsonc = "\u{feff}{\r\n  // Mine\r\n  \"servers\": {\r\n    \"other\": {\"command\": \"x\"},\r\n    \
                 \"thenar\": {\"command\": \"old\", \"env\": {\"MINE\": \"1\"}},\r\n  },\r\n}\r\n";
    let toml = "# Mine\nmodel = 'x'\n\n[mcp_servers.thenar]\ncommand = 'old' # Why\n\
                tool_timeout_sec = 90\nenv = { MINE = '1' }\n\n[mcp_servers.other]\ncommand = 'x'\n";
    for (client, file, old, kept) in [
        (
            "vscode",
            ".vscode/mcp.json",
            jsonc,
            ["// Mine\r\n", r#"{"command": "x"}"#, r#""MINE": "1""#],
        ),
        (
            "codex",
            ".codex/config.toml",
            toml,
            ["# Mine\nmodel = 'x'", "# Why\ntool_timeout_sec = 90", "MINE = '1'"],
        ),
    ] {
        program.write(file, old);
        let backup = program.json(&format!("mcp config {client} --install"))["backup"].take();
        let new = read(&program, file);
        assert!(kept.iter().all(|part| new.contains(part)) && new.contains("other"), "{new}");
        assert!(new.contains("THENAR_HOME") && !new.contains("old"), "{new}");
        program.ok(&format!("mcp config {client} --install --read-only"));
        assert!(read(&program, file).contains("--read-only"));
        assert_eq!(read(&program, backup.as_str().unwrap()), old);
    }
}

#[test]
fn installing_again_keeps_the_users_key_and_says_what_else_differs() {
    let mut program = at_home();
    program.environment.push(("THENAR_MODEL_API_KEY", "new".into()));
    let env = json!({"THENAR_MODEL_API_KEY": "mine", "THENAR_MODEL_BASE_URL": "http://old"});
    let old = json!({"thenar": {"args": ["mcp", "--read-only"], "env": env}});
    program.write(".cursor/mcp.json", json!({"mcpServers": old}).to_string());
    program.write(".codex/config.toml", toml::to_string(&json!({"mcp_servers": old})).unwrap());
    for (client, file) in [("cursor", ".cursor/mcp.json"), ("codex", ".codex/config.toml")] {
        let said = program.run(&format!("mcp --client ann config {client} --install")).err;
        assert!(said.contains("no longer has --read-only"), "{said}");
        assert!(said.contains("still sets THENAR_MODEL_BASE_URL"), "{said}");
        let new = read(&program, file);
        assert!(new.contains("\"mine\"") && new.contains("\"ann\""), "{new}");
    }
}

#[test]
fn a_linked_file_stays_linked_and_as_private_as_it_was() {
    let program = at_home();
    let real = program.folder.path().join("dotfile.json");
    let link = program.folder.path().join(".cursor/mcp.json");
    program.write("dotfile.json", "");
    std::fs::set_permissions(&real, PermissionsExt::from_mode(0o640)).unwrap();
    std::os::unix::fs::symlink(&real, &link).unwrap();
    let backup = program.json("mcp config cursor --install")["backup"].take();
    assert!(link.is_symlink() && read(&program, "dotfile.json").contains("thenar"));
    for file in [real, backup.as_str().unwrap().into()] {
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    }
}

#[test]
fn a_file_that_cannot_take_the_entry_is_left_alone() {
    let program = at_home();
    for (client, file, old, cause) in [
        ("cursor", ".cursor/mcp.json", "{\n\"a\": ", "line 2"),
        ("cursor", ".cursor/mcp.json", "[]", "not a JSON object"),
        ("cursor", ".cursor/mcp.json", r#"{"mcpServers": []}"#, "mcpServers is not an object"),
        ("cursor", ".cursor/mcp.json", r#"{"mcpServers": {"thenar": {"url": "x"}}}"#, "has a url"),
        ("codex", ".codex/config.toml", "a = 1\nkey = 'hush", "line 2"),
        ("codex", ".codex/config.toml", "mcp_servers = 1", "mcp_servers is not a table"),
    ] {
        program.write(file, old);
        let ran = program.run(&format!("mcp config {client} --install"));
        assert!(
            ran.exit == 2 && ran.err.contains(cause) && !ran.err.contains("hush"),
            "{}",
            ran.err
        );
        assert_eq!(read(&program, file), old);
    }
}
