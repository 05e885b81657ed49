//! The `thenar` binary, with a data folder of its own.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::rig::{Process, adb_environment, free_port};

pub struct Program {
    pub folder: TempDir,
    pub environment: Vec<(&'static str, String)>,
}

pub struct Ran {
    pub exit: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{}{}", self.out, self.err))
    }
}

/// Splits at spaces, except between single quotes.
fn words(line: &str) -> Vec<String> {
    let joined: String = line
        .split('\'')
        .enumerate()
        .map(|(index, part)| if index % 2 == 1 { part.replace(' ', "\0") } else { part.into() })
        .collect();
    joined.split_whitespace().map(|word| word.replace('\0', " ")).collect()
}

impl Program {
    /// It has no adb, and the virtual phone is its default.
    pub fn new() -> Self {
        let mut program = Self::with_adb(free_port());
        program
            .environment
            .extend([("THENAR_ADB", "/nonexistent".into()), ("ANDROID_SERIAL", "virtual".into())]);
        program
    }

    pub fn with_adb(port: u16) -> Self {
        let (folder, mut environment) = (tempfile::tempdir().unwrap(), adb_environment(port));
        environment.extend([
            ("THENAR_HOME", folder.path().join("home").display().to_string()),
            ("ANDROID_SERIAL", String::new()),
        ]);
        let unset = [
            "THENAR_DRIVER",
            "THENAR_MODEL",
            "THENAR_MODEL_API",
            "THENAR_MODEL_BASE_URL",
            "THENAR_MODEL_API_KEY",
            "ANDROID_HOME",
            "ANDROID_SDK_ROOT",
        ];
        environment.extend(unset.map(|name| (name, String::new())));
        Self { folder, environment }
    }

    pub fn home(&self) -> PathBuf {
        self.folder.path().join("home")
    }

    /// Writes a file in the working folder, where `home/` is the data folder.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.home()).unwrap();
        std::fs::write(self.folder.path().join(name), content).unwrap();
    }

    /// The files in the data folder that hold this text, other than the virtual phone's own state.
    pub fn files_with(&self, text: &str) -> Vec<String> {
        let holds_text = |path: &PathBuf| {
            std::fs::read(path).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(text))
        };
        let paths =
            walkdir::WalkDir::new(self.home()).into_iter().flatten().map(|file| file.into_path());
        let own = paths.filter(|path| !path.ends_with("virtual-phone.json"));
        own.filter(holds_text).map(|path| path.display().to_string()).collect()
    }

    pub fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.home().join("thenar.db")).unwrap()
    }

    /// Any program, in this one's environment.
    pub fn other(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .envs(self.environment.clone())
            .env("THENAR", env!("CARGO_BIN_EXE_thenar"))
            .current_dir(&self.folder)
            .stdin(Stdio::null());
        command
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.other(env!("CARGO_BIN_EXE_thenar"));
        command.args(words(line));
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        let output = self.command(line).output().unwrap();
        let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
        Ran {
            exit: output.status.code().unwrap(),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!(ran.exit, 0, "{line}\n{}{}", ran.out, ran.err);
        ran.out
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.run(&format!("{line} --json")).json()
    }

    /// Starts a server, and gives the last word of its first line, which is its address.
    pub fn listening(&self, line: &str) -> (Process, String) {
        let mut process = Process(self.command(line).stdout(Stdio::piped()).spawn().unwrap());
        let first =
            BufReader::new(process.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        (process, first.rsplit(' ').next().unwrap().into())
    }

    /// Leaves the shop's cart in front on the virtual phone.
    pub fn open_cart(&self) {
        self.ok("run app.open app=Shop from_start=true");
        self.ok("run ui.tap target=Cart");
    }

    pub fn payments(&self) -> u32 {
        let state: Value =
            serde_json::from_slice(&std::fs::read(self.home().join("virtual-phone.json")).unwrap())
                .unwrap();
        state["values"]["payments"].as_str().map_or(0, |count| count.parse().unwrap())
    }
}

pub fn shell(program: &Program, line: &str) -> String {
    let ran = program.other("sh").args(["-ec", line]).output().unwrap();
    assert!(ran.status.success(), "{line}: {}", String::from_utf8_lossy(&ran.stderr));
    String::from_utf8(ran.stdout).unwrap()
}

#[track_caller]
pub fn refused(program: &Program, line: &str, code: &str, words: &str) -> i32 {
    let ran = program.run(line);
    assert!(
        ran.exit != 0 && ran.err.contains(code) && ran.err.contains(words),
        "{line}: {}{}",
        ran.out,
        ran.err
    );
    ran.exit
}

pub fn signal(process: &Process, name: &str) {
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -{name} {}", process.0.id())])
            .status()
            .unwrap()
            .success()
    );
}

/// Waits, on this thread, until `found` gives something.
pub fn eventually<T>(mut found: impl FnMut() -> Option<T>) -> T {
    let pause = || std::thread::sleep(std::time::Duration::from_millis(20));
    (0..3_000).find_map(|_| found().or_else(|| (pause(), None).1)).expect("it never happened")
}
