//! An engine, a virtual phone, and what lies between them.

use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;
use thenar_core::{Approval, Task};
use thenar_engine::{Approvals, Entry, Loaded, Request};
use thenar_machine::{Machine, Parts};
use thenar_package::Manifest;
use thenar_sandbox::Sandbox;
use thenar_store::Secret;
use thenar_virtual_phone::{Phone, Profile};

/// The first app in `awkward.toml`.
pub const AWKWARD: &str = "org.example.awkward";

pub fn root() -> PathBuf {
    dunce::canonicalize(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")).unwrap()
}

/// Fails unless the file holds `made`. With `THENAR_TEST_UPDATE` set, it writes the file first.
#[track_caller]
pub fn snapshot(file: &str, made: &str) {
    if std::env::var_os("THENAR_TEST_UPDATE").is_some() {
        std::fs::write(root().join(file), made).unwrap();
    }
    let kept = std::fs::read_to_string(root().join(file)).unwrap();
    let first = kept.lines().zip(made.lines()).find(|(kept, made)| kept != made);
    assert!(
        kept == made,
        "{file} differs at {first:?}. If that breaks nobody, run this test with THENAR_TEST_UPDATE=1"
    );
}

fn scratch(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::create_dir_all(&folder).unwrap();
    folder
}

pub fn sandbox() -> Arc<Sandbox> {
    Arc::new(Sandbox::new(scratch("compiled")))
}

/// With the vision model's client, and no planner.
pub fn open_machine(home: &Path) -> Arc<Machine> {
    let parts =
        Parts { locator: Some(Arc::new(thenar_planner::Agent)), ..Parts::with_runtime(sandbox()) };
    Machine::open(home, parts).unwrap()
}

/// The folder that an environment variable names. A test that runs without it fails.
#[track_caller]
pub fn folder_in(variable: &str) -> PathBuf {
    let folder = std::env::var_os(variable)
        .unwrap_or_else(|| panic!("{variable} is not set: use tests/run"));
    root().join(folder)
}

/// A test that calls this is ignored without the feature `test-captures`.
pub fn captures() -> PathBuf {
    folder_in("THENAR_CAPTURES")
}

/// Where `tests/run` put the third-party clients and u2.jar.
pub fn tools() -> PathBuf {
    folder_in("THENAR_TEST_TOOLS")
}

/// A component from `tests/guests`, built from its source.
pub fn guest(name: &str) -> Vec<u8> {
    static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
        let built = Command::new(root().join("tests/guests/build")).output().unwrap();
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
        String::from_utf8(built.stdout).unwrap().trim().into()
    });
    std::fs::read(BUILT.join(format!("{name}.wasm"))).unwrap()
}

/// The package `local/test`, whose skill `local.test` has these lines in its manifest.
pub fn package(wasm: &[u8], lines: &str) -> Vec<u8> {
    // An import must be declared by some skill. The gate must still hold `local.test` to its own.
    let text = format!(
        "[package]\nname = 'local/test'\nversion = '1.0.0'\n[[skill]]\nname = 'local.test'\ndescription = 'A test'\n{lines}\n\
         [[skill]]\nname = 'local.all'\ndescription = 'Holds everything'\napps = ['*']\ncapabilities = {}",
        serde_json::json!(thenar_core::Capability::ALL),
    );
    thenar_package::pack(
        "test.wasm",
        wasm,
        &Manifest::parse("skill.toml", text.as_bytes()).unwrap(),
    )
    .unwrap()
}

pub fn skill(wasm: &[u8], lines: &str) -> Arc<Entry> {
    Loaded::new("test.wasm", package(wasm, lines)).unwrap().skills.remove(0)
}

/// Lines of a manifest. `capabilities` has spaces between its words.
pub fn manifest(capabilities: &str, apps: &str, more: &str) -> String {
    format!(
        "capabilities = {:?}\napps = ['{apps}']\n{more}",
        capabilities.split_whitespace().collect::<Vec<_>>()
    )
}

/// A stranger's skill that does what its input says: see `tests/guests/src/bin/script.rs`.
pub fn script(capabilities: &str, apps: &str, more: &str) -> Arc<Entry> {
    skill(&guest("script"), &manifest(capabilities, apps, more))
}

/// Waits until `found` gives something.
pub async fn until<T>(mut found: impl AsyncFnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = found().await {
            return value;
        }
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// A process that ends with the test.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// Keeps adb, and whatever uses it, to a private server on this port that scans for nothing.
pub fn adb_environment(port: u16) -> Vec<(&'static str, String)> {
    let off = ["ADB_EMU", "ADB_MDNS", "ADB_USB"].map(|name| (name, "0".into()));
    let own = [
        ("ADB_SERVER_SOCKET", format!("tcp:{port}")),
        ("ANDROID_ADB_SERVER_PORT", port.to_string()),
        ("HOME", scratch("adb-home").display().to_string()),
    ];
    off.into_iter().chain(own).collect()
}

/// A real adb server.
pub struct Adb {
    pub port: u16,
    _server: Process,
}

impl Adb {
    pub async fn start() -> Self {
        loop {
            let port = free_port();
            let mut command = Command::new("adb");
            command
                .envs(adb_environment(port))
                .args(["server", "nodaemon"])
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            let mut server = Process(command.spawn().expect("adb is installed"));
            // Another test may have taken the port meanwhile.
            if until(async || {
                server.0.try_wait().unwrap().map(|_| false).or(TcpStream::connect((
                    "127.0.0.1",
                    port,
                ))
                .ok()
                .map(|_| true))
            })
            .await
            {
                return Self { port, _server: server };
            }
        }
    }

    pub async fn run(&self, words: &[&str]) -> std::process::Output {
        tokio::process::Command::new("adb")
            .envs(adb_environment(self.port))
            .args(words)
            .stdin(Stdio::null())
            .output()
            .await
            .unwrap()
    }

    /// Serves the phone as an adbd, connects to it, and gives its serial.
    pub async fn connect(&self, phone: &Phone) -> String {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (serial, phone) = (listener.local_addr().unwrap().to_string(), phone.clone());
        tokio::spawn(async move { phone.serve(listener).await });
        self.run(&["connect", &serial]).await;
        until(async || {
            (self.run(&["-s", &serial, "get-state"]).await.stdout == b"device\n").then_some(())
        })
        .await;
        serial
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Driver {
    /// What the default settings give.
    #[default]
    Helper,
    Resident,
    Stock,
}

impl Driver {
    pub const ALL: [Self; 3] = [Self::Helper, Self::Resident, Self::Stock];

    /// What `config.toml` needs for it.
    pub fn config(self) -> &'static str {
        match self {
            Self::Helper => "",
            Self::Resident => "driver.mode = 'resident'\n",
            Self::Stock => "driver.mode = 'stock'\n",
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Way {
    pub adb: bool,
    pub driver: Driver,
}

impl Way {
    pub const ADB: Self = Self { adb: true, driver: Driver::Helper };
    pub const RESIDENT: Self = Self { adb: false, driver: Driver::Resident };
    pub const STOCK: Self = Self { adb: false, driver: Driver::Stock };
}

pub struct Rig {
    pub machine: Arc<Machine>,
    pub phone: Phone,
    pub device: String,
    pub way: Way,
    pub adb: Option<Adb>,
    pub home: TempDir,
}

/// Runs a test with one driver, in process and through a real adb server.
pub async fn each_transport(driver: Driver, test: impl AsyncFn(&Rig)) {
    for adb in [false, true] {
        println!("{:?}", Way { adb, driver });
        test(&Rig::with(Way { adb, driver }, "").await).await;
    }
}

pub async fn each_way(test: impl AsyncFn(&Rig)) {
    for driver in Driver::ALL {
        each_transport(driver, &test).await;
    }
}

/// Runs a test in process with each driver, on a phone that has the awkward apps.
pub async fn each_driver(profile: Profile, test: impl AsyncFn(&Rig)) {
    for driver in Driver::ALL {
        println!("{} with {driver:?}", profile.name);
        test(&Rig::of(Way { adb: false, driver }, profile).await).await;
    }
}

pub fn profile(name: &str) -> Profile {
    Profile::named(name).unwrap()
}

/// The device that shows a file of `tests/fixtures/cases`.
pub fn case(name: &str) -> String {
    format!("virtual:{}/tests/fixtures/cases/{name}.xml", root().display())
}

impl Rig {
    pub async fn new() -> Self {
        Self::with(Way::default(), "").await
    }

    pub async fn stock() -> Self {
        Self::with(Way::STOCK, "").await
    }

    pub async fn with(way: Way, config: &str) -> Self {
        Self::around(Phone::built_in(), way, config).await
    }

    /// With the awkward apps.
    pub async fn of(way: Way, profile: Profile) -> Self {
        Self::around(Phone::with_apps(profile, include_str!("awkward.toml")).unwrap(), way, "")
            .await
    }

    pub async fn around(phone: Phone, way: Way, config: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        let (mut config, mut device, mut adb) =
            (way.driver.config().to_owned() + config, "test".to_owned(), None);
        if way.adb {
            let server = adb.insert(Adb::start().await);
            device = format!("lab/{}", server.connect(&phone).await);
            config += &format!("\n[adb_servers]\nlab = 'tcp:127.0.0.1:{}'", server.port);
        }
        std::fs::write(home.path().join("config.toml"), config).unwrap();
        let machine = open_machine(home.path());
        machine.devices.attach("test", phone.clone());
        if way.driver == Driver::Resident {
            std::fs::copy(tools().join("u2.jar"), machine.devices.jar_path()).unwrap();
        }
        Self { machine, phone, device, way, adb, home }
    }

    pub fn policy(&self, text: &str) {
        std::fs::write(self.home.path().join("policy.toml"), text).unwrap();
    }

    /// A secret for `ui.type` and the test's own skill.
    pub async fn lend_secret(&self, name: &str, app: &str, value: &str) {
        let skills = vec!["ui.type".into(), "local.test".into()];
        let secret =
            Secret { name: name.into(), app: app.into(), skills, variable: None, has_globs: false };
        self.machine.secrets.lend(&secret, value.into(), "test").await.unwrap();
    }

    /// One that ends at once where policy asks.
    pub fn request(&self, skill: Arc<Entry>, input: Value) -> Request {
        Request {
            device: Some(self.device.clone()),
            approvals: Approvals::Refuse,
            ..Request::new(skill, input, "test")
        }
    }

    pub fn named(&self, skill: &str, input: Value) -> Request {
        self.request(self.machine.catalog.skill(skill).unwrap(), input)
    }

    pub async fn submit(&self, request: Request) -> Task {
        self.machine.tasks.run(request).await.unwrap()
    }

    pub async fn run(&self, skill: &str, input: Value) -> Task {
        self.submit(self.named(skill, input)).await
    }

    pub async fn approved(&self, skill: &str, input: Value) -> Task {
        self.submit(Request { approvals: Approvals::Yes, ..self.named(skill, input) }).await
    }

    pub async fn on(&self, device: &str, skill: &str, input: Value) -> Task {
        self.submit(Request { device: Some(device.into()), ..self.named(skill, input) }).await
    }

    pub async fn tap(&self, target: &str) -> Task {
        self.run("ui.tap", serde_json::json!({"target": target})).await
    }

    pub async fn view(&self) -> String {
        self.run("ui.observe", Value::Null).await.text("view")
    }

    /// Opens an app on its first page and taps each label. The phone's log then starts afresh.
    pub async fn go(&self, app: &str, labels: &[&str]) {
        self.run("app.open", serde_json::json!({"app": app, "from_start": true})).await.ok();
        for label in labels {
            self.tap(label).await.ok();
        }
        self.control("log clear").await;
    }

    /// Starts a task, and gives the approval that it comes to wait for.
    pub async fn waiting(&self, request: Request) -> Approval {
        let id = self
            .machine
            .tasks
            .start(Request { approvals: Approvals::Wait, ..request })
            .await
            .unwrap();
        let task = self.machine.tasks.follow(&id, 0).await.end_or_wait().await.unwrap();
        task.approval.clone().unwrap_or_else(|| panic!("{task:#?}"))
    }

    pub async fn end(&self, id: &str) -> Task {
        self.machine.tasks.follow(id, 0).await.end().await.unwrap()
    }

    /// The task's first artifact, which must be a picture under 1 MB.
    pub fn picture(&self, task: &Task) -> image::RgbImage {
        let bytes = self.machine.store.artifacts.content(&task.artifacts[0]).unwrap();
        assert!(bytes.len() < 1_000_000);
        image::load_from_memory(&bytes).unwrap().into_rgb8()
    }

    /// Runs the phone's `virtual` command.
    pub async fn control(&self, words: &str) -> String {
        self.phone.shell(&format!("virtual {words}")).await.unwrap()
    }

    pub async fn fault(&self, name: &str) {
        self.control(&format!("fault {name} on")).await;
    }

    /// The rest of each line of the phone's log that starts so.
    pub async fn logged(&self, start: &str) -> Vec<String> {
        self.control("log")
            .await
            .lines()
            .filter_map(|line| line.strip_prefix(start))
            .map(|rest| rest.trim().into())
            .collect()
    }

    /// The input that has reached the phone.
    pub async fn events(&self) -> Vec<String> {
        self.logged("event ").await
    }
}

pub trait Told {
    fn ok(&self) -> &Value;
    fn text(&self, key: &str) -> String;
    /// The error's code and outcome.
    fn failure(&self) -> String;
}

impl Told for Task {
    #[track_caller]
    fn ok(&self) -> &Value {
        assert_eq!(self.status, thenar_core::Status::Succeeded, "{self:#?}");
        &self.output
    }

    #[track_caller]
    fn text(&self, key: &str) -> String {
        self.ok()[key].as_str().unwrap().into()
    }

    #[track_caller]
    fn failure(&self) -> String {
        let error = self.error.as_ref().unwrap_or_else(|| panic!("{self:#?}"));
        println!("{error}");
        assert!(!self.verified);
        format!("{} {}", error.code, thenar_core::text::word(error.outcome))
    }
}
