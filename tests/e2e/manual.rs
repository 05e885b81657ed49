//! The commands in the README and the docs.

use std::path::{Path, PathBuf};

use crate::program::Program;
use crate::rig::root;

fn pages() -> Vec<PathBuf> {
    let docs = root().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    docs.filter(|path| path.extension().is_some_and(|ending| ending == "md"))
        .chain(
            ["README.md", "CONTRIBUTING.md", "SECURITY.md", "llms.txt"]
                .map(|name| root().join(name)),
        )
        .collect()
}

/// The lines of a page's shell blocks.
fn script(page: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(page).unwrap();
    text.split("```sh\n")
        .skip(1)
        .flat_map(|rest| rest.split("```").next().unwrap().lines())
        .map(Into::into)
        .collect()
}

/// Runs a page's shell blocks as they stand, after `before` and without the lines that hold any of
/// `left_out`. `ID` and `TASK_ID` are the last task's.
#[track_caller]
fn follow(page: &str, before: &str, left_out: &[&str]) {
    let program = Program::new();
    let last = r#"$(thenar task list --limit 1 | grep -o '^t_[0-9a-f]*')"#;
    let mut lines = script(&root().join(page));
    lines.retain(|line| !left_out.iter().any(|part| line.contains(part)));
    assert!(lines.iter().any(|line| line.starts_with("thenar ")));
    let lines = lines.join("\n").replace("TASK_ID", last).replace(" ID", &format!(" {last}"));
    let mut shell = program.other("bash");
    shell.env("HOME", program.folder.path()).arg("-c");
    let ran = shell
        .arg(format!("PATH=${{THENAR%/*}}:$PATH; set -ex\n{before}\n{lines}"))
        .output()
        .unwrap();
    assert!(
        ran.status.success(),
        "{}{}",
        String::from_utf8_lossy(&ran.stdout),
        String::from_utf8_lossy(&ran.stderr)
    );
}

#[test]
fn the_readme_works() {
    follow(
        "README.md",
        &format!("cp -r '{}/examples' .", root().display()),
        &["cargo ", "tests/run", "thenar open", "thenar doctor"],
    );
}

#[test]
fn the_tutorial_works() {
    follow("docs/tutorial.md", "", &["adb ", "thenar open"]);
}

#[test]
fn the_agent_skill_is_printed_and_its_examples_work() {
    let file = "host/cli/SKILL.md";
    assert_eq!(
        Program::new().ok("agent-skill"),
        std::fs::read_to_string(root().join(file)).unwrap()
    );
    follow(file, "", &[]);
}

#[test]
fn the_authors_page_works() {
    let before = "mkdir .ssh; ssh-keygen -qt ed25519 -N '' -f .ssh/id_ed25519";
    follow("docs/authoring.md", before, &["skill pack"]);
}

#[test]
fn signing_and_keeping_a_market_work() {
    let before = "mkdir .ssh; ssh-keygen -qt ed25519 -N '' -f .ssh/id_ed25519; thenar skill new mine; cd mine
        cp ~/.ssh/id_ed25519.pub .";
    follow("docs/markets.md", before, &["battery", "example.com", "skill update", "lock"]);
}

#[test]
fn the_shorter_examples_work() {
    follow("docs/skills.md", "thenar run app.open app=Settings", &["settings.toggle"]);
    follow("docs/skills.md", "thenar run settings.navigate path=Display", &["ui.tap"]);
    follow("docs/pixels.md", "", &[]);
    follow("docs/app-tests.md", &format!("cp -r '{}/examples' .", root().display()), &[]);
    follow("docs/tasks.md", "thenar run ui.screenshot", &[]);
    follow("docs/planner.md", "", &["make the text bold", "thenar eval"]);
    follow("docs/workbench.md", "thenar run ui.observe", &["thenar open"]);
    let login = "export SHOP_PASSWORD=correct-horse; thenar run app.open app=Shop; thenar run ui.tap target='Sign in'";
    follow("docs/policy.md", login, &["keyring"]);
}

#[test]
fn every_command_and_option_that_is_named_exists() {
    let (program, mut named) = (Program::new(), std::collections::BTreeSet::new());
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap().replace("```", "");
        let inline = text.split('`').skip(1).step_by(2).map(|span| span.replace('\n', " "));
        for line in inline.chain(script(&page)).filter(|line| line.starts_with("thenar ")) {
            let command = line
                .split(['#', '|', '\\', '&', '"', '\'', '…'])
                .next()
                .unwrap()
                .split(" -- ")
                .next()
                .unwrap();
            named.insert(command["thenar ".len()..].trim().to_owned());
        }
    }
    assert!(named.len() > 50);
    for command in named {
        let ran = program.run(&format!("{command} --help"));
        assert!(
            !ran.err.contains("unexpected") && !ran.err.contains("unrecognized"),
            "{command}\n{}",
            ran.err
        );
    }
}

#[test]
fn every_link_leads_to_a_page_and_a_heading() {
    let anchor = |heading: &str| {
        heading
            .trim_matches(['#', ' '])
            .to_lowercase()
            .replace(' ', "-")
            .replace(['.', ',', '\''], "")
    };
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.starts_with("http")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let file = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has = |text: String| {
                text.lines().any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            let leads = if heading.is_empty() {
                file.exists()
            } else {
                std::fs::read_to_string(&file).is_ok_and(has)
            };
            assert!(leads, "{}: {link}", page.display());
        }
    }
}

#[test]
fn bash_completes_commands_and_options() {
    let complete = r#"source <("$THENAR" completions bash)
        complete_line() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _thenar thenar "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}"; }
        complete_line thenar appr; complete_line thenar skill ins; complete_line thenar run --exp"#;
    let ran = Program::new().other("bash").args(["-c", complete]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&ran.stdout), "approval\ninstall\n--expect\n");
}
