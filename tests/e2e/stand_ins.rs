//! An Android SDK and a scrcpy made of the programs in `tests/stand-ins`, around a real adb.

use std::ops::Deref;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use serde_json::Value;

use crate::program::Program;
use crate::rig::{free_port, root};

/// It destroys its emulators when it is dropped.
pub struct Sdk(pub Program);

impl Sdk {
    /// Only the command-line tools.
    pub fn bare() -> Self {
        let mut program = Program::with_adb(free_port());
        let (sdk, script) = (program.folder.path().join("sdk"), |name| {
            root().join(format!("tests/stand-ins/{name}.py"))
        });
        let tools = sdk.join("cmdline-tools/latest/bin");
        [&tools, &sdk.join("faults")]
            .iter()
            .for_each(|folder| std::fs::create_dir_all(folder).unwrap());
        ["sdkmanager", "avdmanager", "scrcpy"]
            .iter()
            .for_each(|name| symlink(script(name), tools.join(name)).unwrap());
        symlink(env!("CARGO_BIN_EXE_thenar"), sdk.join("thenar")).unwrap();
        program.environment.extend([
            ("ANDROID_HOME", sdk.display().to_string()),
            ("ANDROID_AVD_HOME", sdk.join("avd").display().to_string()),
            ("PATH", format!("{}:{}", tools.display(), std::env::var("PATH").unwrap())),
        ]);
        Self(program)
    }

    pub fn installed() -> Self {
        let sdk = Self::bare();
        sdk.ok("emulator setup --accept-licence");
        sdk
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join("sdk").join(name)
    }

    pub fn fault(&self, name: &str, on: bool) {
        let file = self.file(&format!("faults/{name}"));
        if on { std::fs::write(file, "") } else { std::fs::remove_file(file) }.unwrap();
    }

    /// Makes and starts an emulator, and gives its id.
    pub fn boot(&self, key: &str) -> String {
        self.ok(&format!("emulator create --key {key}"));
        self.ok(&format!("emulator start {key}")).split(' ').next().unwrap().into()
    }

    /// The `pid` and `environment` that this emulator last started with.
    pub fn told(&self, id: &str) -> Value {
        serde_json::from_slice(&std::fs::read(self.file(&format!("{id}.json"))).unwrap()).unwrap()
    }
}

impl Deref for Sdk {
    type Target = Program;

    fn deref(&self) -> &Program {
        &self.0
    }
}

impl Drop for Sdk {
    fn drop(&mut self) {
        for emulator in emulators(self) {
            self.run(&format!("emulator destroy {}", emulator["id"].as_str().unwrap()));
        }
    }
}

pub fn emulators(program: &Program) -> Vec<Value> {
    program.json("emulator list")["emulators"].as_array().cloned().unwrap_or_default()
}

/// The ids of the live processes whose environment mentions this text.
pub fn processes_with(text: &str) -> Vec<String> {
    let has = |entry: &std::fs::DirEntry| {
        std::fs::read(entry.path().join("environ"))
            .is_ok_and(|all| String::from_utf8_lossy(&all).contains(text))
    };
    std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter(has)
        .map(|entry| entry.file_name().into_string().unwrap())
        .collect()
}

pub fn kill(id: impl std::fmt::Display) {
    assert!(
        std::process::Command::new("sh")
            .args(["-c", &format!("kill -KILL {id}")])
            .status()
            .unwrap()
            .success()
    );
}
