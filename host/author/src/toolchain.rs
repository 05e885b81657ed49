//! Each language's compiler: where it is, how to get it, and how it is run.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use thenar_core::{Capability, Error, Result, code};
use thenar_package::wit::WORLD;

use crate::{Project, files};

/// Where every toolchain but Rust's writes its result, relative to the skill's folder.
pub const OUTPUT: &str = ".thenar/component.wasm";

fn missing(what: &str, command: &str) -> Error {
    Error::new(code::TOOLCHAIN_MISSING, format!("{what} is not installed"))
        .hint(format!("Install it with: {command}"))
}

/// A command that runs in the skill's folder. A tool installed there is preferred to one on PATH.
pub(crate) fn find_tool(folder: &Path, name: &str) -> Option<Command> {
    let folder = std::path::absolute(folder).ok()?;
    let own = [".venv/bin", ".venv/Scripts", "node_modules/.bin"].map(|inner| folder.join(inner));
    let path = std::env::var_os("PATH").unwrap_or_default();
    let path =
        std::env::join_paths(own.into_iter().chain(std::env::split_paths(&path))).unwrap_or(path);
    let mut command = Command::new(which::which_in(name, Some(&path), &folder).ok()?);
    command
        .current_dir(folder)
        .env("PATH", path)
        .stdin(Stdio::null())
        .stdout(std::io::stderr())
        .stderr(Stdio::inherit());
    Some(command)
}

/// Gives what it wrote to standard output, if that is piped.
fn run(command: &mut Command) -> Result<Vec<u8>> {
    let name = Path::new(command.get_program())
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    match command.output() {
        Ok(output) if output.status.success() => Ok(output.stdout),
        Ok(output) => {
            Err(Error::new(code::BUILD_FAILED, format!("{name} failed, with {}", output.status))
                .hint("Its messages are above, on standard error."))
        }
        Err(cause) => Err(Error::new(code::BUILD_FAILED, format!("{name} cannot be run: {cause}"))),
    }
}

/// The interfaces that the skill's world imports, beside `types`.
fn interfaces(project: &Project) -> Vec<String> {
    let declared =
        Capability::ALL.iter().filter(|capability| project.manifest.imports(**capability));
    declared
        .map(|capability| capability.to_string())
        .chain(["log".into(), "history".into()])
        .collect()
}

/// Gives the file that cargo wrote.
pub fn rust(folder: &Path) -> Result<PathBuf> {
    const TARGETS: [&str; 3] = ["wasm32-unknown-unknown", "wasm32-wasip2", "wasm32-wasip1"];
    let mut cargo = find_tool(folder, "cargo")
        .ok_or_else(|| missing("Rust", "rustup, from https://rustup.rs"))?;
    let is_installed = |target: &&str| {
        let asked = find_tool(folder, "rustc").and_then(|mut rustc| {
            run(rustc.args(["--print", "target-libdir", "--target", target]).stdout(Stdio::piped()))
                .ok()
        });
        asked.is_some_and(|path| Path::new(String::from_utf8_lossy(&path).trim()).is_dir())
    };
    let target = TARGETS.into_iter().find(is_installed);
    let target = target.ok_or_else(|| {
        missing("Rust's Wasm target", &format!("rustup target add {}", TARGETS[0]))
    })?;
    cargo.args([
        "build",
        "--release",
        "--message-format=json-render-diagnostics",
        "--target",
        target,
    ]);
    let messages = run(cargo.stdout(Stdio::piped()))?;
    let messages =
        serde_json::Deserializer::from_slice(&messages).into_iter::<Value>().map_while(Result::ok);
    let written = messages.filter_map(|message| message["filenames"].as_array().cloned()).flatten();
    written
        .filter_map(|file| file.as_str().filter(|file| file.ends_with(".wasm")).map(PathBuf::from))
        .last()
        .ok_or_else(|| {
            Error::new(code::BUILD_FAILED, "cargo wrote no .wasm file")
                .hint("In Cargo.toml, [lib] needs crate-type = [\"cdylib\"].")
        })
}

pub fn python(project: &Project) -> Result<()> {
    let folder = &project.folder;
    let mut tool = find_tool(folder, "componentize-py")
        .ok_or_else(|| missing("componentize-py", "pip install componentize-py"))?;
    let entry = format!(
        "from wit_world.imports import types, {}\n\
         from thenar._host import Entry as WitWorld\n\
         import skill\n",
        interfaces(project).join(", ")
    );
    files::write(&folder.join(".thenar/entry/thenar_entry.py"), entry)?;
    if let Ok(environment) = dunce::canonicalize(folder.join(".venv")) {
        tool.env("VIRTUAL_ENV", environment);
    }
    tool.args([
        "--quiet",
        "-d",
        ".thenar/wit",
        "-w",
        WORLD,
        "componentize",
        "thenar_entry",
        "-o",
        OUTPUT,
    ]);
    run(tool.args(["-p", ".thenar/entry", "-p", ".thenar/sdk/python", "-p", "."]))?;
    Ok(())
}

pub fn js(project: &Project, main: &str) -> Result<()> {
    let folder = &project.folder;
    let mut tool = find_tool(folder, "jco")
        .ok_or_else(|| missing("jco", "npm install --global @bytecodealliance/jco"))?;
    let connect = |name: &String| {
        format!(
            "import * as {name} from \"thenar:skill/{name}@1.0.0\";\n\
             interfaces.{name} = {name};\n"
        )
    };
    let entry = format!(
        "import {{ interfaces }} from \"./sdk/js/host.js\";\n\
         import \"../{main}\";\n\
         export {{ run }} from \"./sdk/js/host.js\";\n{}",
        interfaces(project).iter().map(connect).collect::<String>()
    );
    files::write(&folder.join(".thenar/main.js"), entry)?;
    tool.args([
        "componentize",
        ".thenar/main.js",
        "--bundle",
        "--bundle-config",
        ".thenar/sdk/js/bundle.config.mjs",
    ]);
    run(tool.args(["-w", ".thenar/wit", "-n", WORLD, "-o", OUTPUT, "-d", "http", "fetch-event"]))?;
    Ok(())
}

pub fn c(folder: &Path) -> Result<()> {
    let command_with = |name: &str, words: &[&str]| {
        let mut command = find_tool(folder, name)?;
        command.args(words);
        Some(command)
    };
    let wasi_sdk = std::env::var("WASI_SDK_PATH")
        .ok()
        .and_then(|sdk| command_with(&format!("{sdk}/bin/clang"), &[]));
    let zig = || {
        ["zig", "python-zig"]
            .into_iter()
            .find_map(|name| command_with(name, &["cc", "--target=wasm32-wasi"]))
    };
    let tool = wasi_sdk.or_else(zig).or_else(|| command_with("clang", &["--target=wasm32-wasi"]));
    let mut tool = tool.ok_or_else(|| missing("a C compiler for Wasm", "pip install ziglang"))?;
    for inner in ["", "src", ".thenar/sdk/c"] {
        let names = folder
            .join(inner)
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.file_name());
        let mut sources: Vec<PathBuf> =
            names.map(|name| Path::new(".").join(inner).join(name)).collect();
        sources.retain(|source| source.extension().is_some_and(|kind| kind == "c"));
        sources.sort();
        tool.args(sources);
    }
    tool.args(["-Os", "-Wall", "-mexec-model=reactor", "-I.thenar/sdk/c", "-o", OUTPUT]);
    let hint = "Its messages are above. If it cannot build for wasm32-wasi, get one that can: \
                pip install ziglang";
    run(&mut tool).map_err(|error| error.hint(hint))?;
    Ok(())
}

/// Gives the file that it wrote. Go has its own cache, and gives the same bytes for the same source.
pub fn go(folder: &Path) -> Result<PathBuf> {
    let mut go = find_tool(folder, "go")
        .ok_or_else(|| missing("Go 1.24 or newer", "its installer, from https://go.dev/dl"))?;
    go.env("GOOS", "wasip1").env("GOARCH", "wasm");
    run(go.args([
        "build",
        "-buildmode=c-shared",
        "-trimpath",
        "-buildvcs=false",
        "-ldflags=-s -w",
        "-o",
        OUTPUT,
    ]))?;
    Ok(folder.join(OUTPUT))
}
