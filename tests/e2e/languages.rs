//! Each language's real toolchain, from an empty folder outside the checkout.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde_json::json;

use crate::program::{Program, refused};
use crate::rig::{captures, root, tools};

/// A program that has every toolchain on its PATH.
pub fn author() -> Program {
    let tools = tools();
    let mut program = Program::new();
    let own = ["bin", "venv/bin", "node_modules/.bin", "../guest-toolchain/bin"]
        .map(|inner| tools.join(inner));
    let path = own
        .into_iter()
        .chain(std::env::split_paths(&std::env::var_os("PATH").unwrap()))
        .collect::<Vec<_>>();
    program.environment.retain(|(name, _)| *name != "HOME");
    program.environment.extend([
        ("PATH", std::env::join_paths(path).unwrap().into_string().unwrap()),
        ("CARGO_TARGET_DIR", format!("{}/authors", env!("CARGO_TARGET_TMPDIR"))),
    ]);
    program
}

pub fn copy(from: &Path, to: &Path) {
    let files = walkdir::WalkDir::new(from)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".thenar");
    for file in files.flatten().filter(|entry| entry.file_type().is_file()) {
        let to = to.join(file.path().strip_prefix(from).unwrap());
        std::fs::create_dir_all(to.parent().unwrap()).unwrap();
        std::fs::copy(file.path(), to).unwrap();
    }
}

/// A copy of `from` whose build and compiled code outlast the run, so that they are made again only
/// after a change.
fn kept(program: &Program, name: &str, from: &Path) -> String {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("kept").join(name);
    let (project, cache, link) =
        (folder.join("project"), folder.join("cache"), program.home().join("cache"));
    copy(from, &project);
    std::fs::create_dir_all(&cache).unwrap();
    std::fs::create_dir_all(program.home()).unwrap();
    let old = |file: &std::fs::DirEntry| {
        file.metadata().unwrap().modified().unwrap().elapsed().unwrap().as_secs() > 7 * 86_400
    };
    cache
        .read_dir()
        .unwrap()
        .flatten()
        .filter(old)
        .for_each(|file| std::fs::remove_file(file.path()).unwrap());
    std::os::unix::fs::symlink(cache, link).unwrap();
    project.display().to_string()
}

/// The files of compiled code, of which each may have several names.
fn compiled(program: &Program) -> BTreeSet<u64> {
    let files = program.home().join("cache").read_dir().unwrap().flatten();
    let code = files.filter(|file| file.path().extension().is_some_and(|kind| kind == "cwasm"));
    code.map(|file| file.metadata().unwrap().ino()).collect()
}

/// The guide's steps, and then the example.
fn from_nothing(language: &str) {
    let program = author();
    program.ok(&format!("skill new 'My Skill' --lang {language}"));
    assert!(program.ok("skill test 'My Skill'").ends_with("2 passed, 0 failed\n"));
    let is_built = program.folder.path().join("My Skill/.thenar/component.wasm").exists();
    assert_eq!(is_built, language == "c");
    assert!(program.ok("skill test 'My Skill' --component").ends_with("2 passed, 0 failed\n"));
    let once = compiled(&program);
    assert_eq!(program.json("run './My Skill' page=Display")["verified"], true);
    program.ok("skill build 'My Skill' -o mine.wasm");
    program.ok("skill install mine.wasm --yes");
    let task = program.json("run local.my_skill");
    assert_eq!(task["verified"], true, "{task}");
    program.ok(&format!("task replay {}", task["id"].as_str().unwrap()));
    assert_eq!(compiled(&program), once, "something was compiled twice");

    let manifest =
        std::fs::read_to_string(program.folder.path().join("My Skill/skill.toml")).unwrap();
    if language != "flow" {
        let ghost = "\n[[skill]]\nname = 'local.ghost'\ndescription = 'It has no function'";
        program.write("My Skill/skill.toml", format!("{manifest}{ghost}"));
        refused(
            &program,
            "skill build 'My Skill'",
            "INVALID_PACKAGE",
            "local.ghost is in skill.toml",
        );
        assert!(!program.folder.path().join("My Skill/my-skill.wasm").exists());
        assert_eq!(compiled(&program), once, "an edit of the manifest compiled something");
        program.write("My Skill/skill.toml", manifest);
    }
    // A WASI 0.1 module for C, and WASI 0.2 components for the other two.
    if ["c", "python", "js"].contains(&language) {
        program.ok("skill pack 'My Skill/.thenar/component.wasm' --manifest 'My Skill/skill.toml' -o packed.wasm");
        assert_eq!(program.json("run packed.wasm")["verified"], true);
    }

    the_example_passes(language);
}

fn the_example_passes(language: &str) {
    let program = author();
    let example = kept(&program, language, &root().join("examples/about-phone"));
    for flag in ["", "--component"] {
        let tested = program.ok(&format!(
            "skill test '{example}/{language}' --suite '{example}/tests.toml' {flag}"
        ));
        assert!(tested.ends_with("4 passed, 0 failed\n"));
    }
}

#[test]
fn go() {
    the_example_passes("go");
}

#[test]
fn rust() {
    from_nothing("rust");
}

#[test]
fn python() {
    from_nothing("python");
}

#[test]
fn js() {
    from_nothing("js");
}

#[test]
fn c() {
    from_nothing("c");
}

#[test]
fn flow() {
    from_nothing("flow");
}

/// The built-in skills do the same for the Rust SDK.
#[test]
fn each_sdk_has_every_function_and_names_the_line_that_failed() {
    for source in ["skill.c", "skill.ts", "skill.py"] {
        let program = author();
        std::fs::create_dir_all(program.folder.path().join("tour/media")).unwrap();
        for file in [source, "skill.toml", "tests.toml", "media/cat.png"] {
            program.write(
                &format!("tour/{file}"),
                std::fs::read(root().join("tests/sdks").join(file)).unwrap(),
            );
        }
        let tour = kept(&program, source, &program.folder.path().join("tour"));
        let run = |skill: &str| program.json(&format!("run '{tour}#local.{skill}'"));
        program.ok(&format!("skill test '{tour}'"));
        program.ok(&format!("skill test '{tour}' --component"));
        let text = std::fs::read_to_string(root().join("tests/sdks").join(source)).unwrap();
        let line = text.lines().position(|line| line.contains("tap(\"Settings\"")).unwrap() + 1;
        program.write("stumble.toml", "[[case]]\nname = 'a'\nskill = 'local.stumble'");
        let from_source = program.run(&format!("skill test '{tour}' --suite stumble.toml")).out;
        for part in [&format!("{source}:{line}"), "line 17 of skill.toml", "about to stumble"] {
            assert!(from_source.contains(part), "{part}: {from_source}");
        }
        let task = run("stumble");
        let error = &task["error"];
        assert!(
            error["details"]["stack"][0].as_str().unwrap().contains(&format!("{source}:{line}")),
            "{task}"
        );
        assert!(error["hint"].as_str().unwrap().contains("line 17 of skill.toml"), "{task}");
        assert_eq!(
            (&error["code"], &task["logs"][0]["message"]),
            (&json!("CAPABILITY_DENIED"), &json!("about to stumble"))
        );

        let task = program.json(&format!("run '{tour}#local.film' --yes"));
        assert_eq!(task["output"]["kept"], true, "{task}");

        let (task, next) = (run("dice"), run("dice"));
        assert!(
            ["random", "time"].iter().all(|key| task["output"][key] != next["output"][key]),
            "{task}"
        );
        assert_eq!(
            program.json(&format!("task replay {}", task["id"].as_str().unwrap()))["output"],
            task["output"]
        );
    }
}

#[test]
fn a_missing_toolchain_names_the_command_that_installs_it() {
    let mut program = Program::new();
    program.environment.push(("PATH", String::new()));
    for (language, command) in
        [("rust", "rustup"), ("python", "pip install"), ("js", "npm install"), ("c", "ziglang")]
    {
        program.ok(&format!("skill new {language} --lang {language}"));
        let ran = program.run(&format!("skill build {language}"));
        assert!(
            ran.exit == 2 && ran.err.contains("TOOLCHAIN_MISSING") && ran.err.contains(command),
            "{}",
            ran.err
        );
    }
    assert!(program.run("skill new rust").err.contains("not an empty folder"));
    program.ok("skill new flow");
    program.ok("skill test flow");
}

#[test]
#[cfg_attr(not(feature = "test-captures"), ignore = "needs THENAR_CAPTURES")]
fn the_k9_example_drives_a_real_crawl() {
    let captures = captures();
    let (example, crawl) =
        (root().join("examples/k9-setup"), captures.join("graphs/k9_to_settings_lock_api25"));
    Program::new().ok(&format!(
        "skill test '{}' --device 'virtual:{}'",
        example.display(),
        crawl.display()
    ));
}
